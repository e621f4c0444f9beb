package ledger

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
)

// Purpose is why a run is made.
type Purpose string

// The purposes.
const (
	// Reference is a run without a fault, from which a baseline is learnt.
	Reference Purpose = "reference"
	// Patient is a witness that waits a whole deadline at each step.
	Patient Purpose = "patient"
	// Witness is one more run without a fault. It goes on as soon as its state is a known one.
	Witness Purpose = "witness"
	// Fault is a run of a plan.
	Fault Purpose = "fault"
	// Replay is a run of a finding's plan, or of a part of it.
	Replay Purpose = "replay"
	// Locate is a run that ends at a call, to find its line. It is never judged.
	Locate Purpose = "locate"
	// Screen is a run that ends at a vary step, to ask the API server which edits are valid. It is never judged either.
	Screen Purpose = "screen"
)

// LeavesHistory reports whether such a run is kept, and judged.
func (p Purpose) LeavesHistory() bool { return p != Locate && p != Screen }

// HasNoFault reports whether such a run tells what is right, and so is compared with nothing.
func (p Purpose) HasNoFault() bool { return p == Reference || p == Patient || p == Witness }

// Turn is when a run is due.
type Turn int

// The turns.
const (
	// InTurn waits for a free lane, behind the runs that were asked for before it.
	InTurn Turn = iota
	// Meanwhile does too, and lets the references that wait for no lane start up first. No budget cuts it.
	Meanwhile
	// Soon waits for no lane.
	Soon
	// Always waits for no lane, and no budget cuts it.
	Always
)

// IsUrgent reports whether such a run waits for no lane.
func (t Turn) IsUrgent() bool { return t >= Soon }

// IsBudgeted reports whether the budget may cut such a run.
func (t Turn) IsBudgeted() bool { return t == InTurn || t == Soon }

// Signs are how a run tells of itself before it has ended. It calls them on its own goroutine, and each may be nil.
type Signs struct {
	// Waits tells that it does little but wait from now on.
	Waits func()
	// Doubts tells that the programs rest in a wrong state, which has yet to outlast its deadline. If it does, the run ends with that round.
	Doubts func(round int)
}

// Linger is a further wait at the end of a round. The zero value is none.
type Linger struct {
	Round int
	For   time.Duration
}

// Request is one run to make.
type Request struct {
	// Key is a hash of the fields down to Call. [Request.Keyed] sets it.
	Key  string
	Why  Purpose
	Plan plan.Plan
	Pace settle.Times
	// N tells apart the runs that are otherwise alike.
	N int
	// Probes tells a run without a fault to try one more step after the last.
	Probes bool
	// Linger makes a run without a fault stay in one round.
	Linger Linger
	// Call is the one to locate.
	Call *cause.Call

	// ID names the scenario that the run is for. If AtHome is set, the run is made in that one's folder.
	ID     string
	AtHome bool
	Turn   Turn
	// IsNeeded tells that a search cannot pass without such a run, however little time is left.
	IsNeeded bool
	// Base has the states that are known to be right, or is nil.
	Base *baseline.Baseline
	// Exclusive asks for a control plane to itself.
	Exclusive bool
	// Skew differs between the runs of a baseline. Order picks a serial order of the steps.
	Skew, Order int
	// MadeUp tells that steps were added, dropped or moved. They may fail, and the user's conditions may not be meant for them.
	MadeUp bool
}

// HasOwnSteps reports whether the steps are as the user gave them, in a workload or in a plan.
func (r Request) HasOwnSteps() bool { return !r.Plan.Partial || r.AtHome && r.Why.HasNoFault() }

// Keyed returns the request with its key, given [plan.Key] of its steps.
func (r Request) Keyed(steps string) *Request {
	hash := sha256.New()
	fmt.Fprintln(hash, r.Why, r.Plan.Workload, steps, plan.Key(r.Plan.Faults), r.Plan.Partial, r.Pace, r.N, r.Probes, r.Linger)
	if r.Plan.Situation != nil || r.Plan.Foreign {
		fmt.Fprintln(hash, plan.Key([]*plan.Situation{r.Plan.Situation}), r.Plan.Foreign)
	}
	if r.Call != nil {
		fmt.Fprintf(hash, "%#v", *r.Call)
	}
	if r.Why == Replay { // Its history may come to stand for the scenario.
		fmt.Fprint(hash, r.ID)
	}
	r.Key = fmt.Sprintf("%.10x", hash.Sum(nil))
	return &r
}
