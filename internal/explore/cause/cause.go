// Package cause tells, from a run and its reference, which write did the damage or
// was left out, and puts that into words. It is pure.
//
// What it says of a run depends on no other plan, so shards agree on it.
package cause

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Cause is what lies behind one violation.
type Cause struct {
	// Kind is equal for like damage, whatever the names, the steps and the faults.
	Kind string
	// ByPlace tells that like damage from another place in the program is another
	// finding. Where a program has no stacks, Subject stands for the place.
	ByPlace bool
	Subject string

	// Damaging is the write that did the damage, and Faulted the call that the last fault met.
	Damaging, Faulted *Call
	// Omitted is the write that was left out, as a run of OmittedIn without a fault makes it.
	Omitted   *Call
	OmittedIn *baseline.Baseline
	// Ended is the process that panicked or exited.
	Ended *history.Process
	// At is the end of the round whose state differs, for a check that compares.
	At state.Settled
	// Gravity is that of the gravest difference, and OfExistence tells that an item is missing or extra.
	Gravity     state.Gravity
	OfExistence bool
	// Damaged has the items that differ, whatever the steps call them. The first has the earliest write.
	Damaged []string

	Summary string
	// Differences has the gravest first. Evidence is in that order too.
	Differences []string
	Evidence    []invariants.Evidence
	Story       reports.Story
	Parting     []reports.ComparedRow
}

// Call picks a call of one run in another run of the same plan.
type Call struct {
	Actor string
	// Step is the first of its round, or 0 for the start.
	Step int
	plan.Trigger
	// Fired is how many faults had fired before it.
	Fired int
	// SQL is its statement or, for a commit, the statements by which its transaction wrote.
	SQL string
}

// Of explains a violation or warning of a plan's run. base is what the run was
// compared with, or nil.
func Of(p plan.Plan, run baseline.Run, v invariants.Violation, base *baseline.Baseline) Cause {
	c := Cause{Kind: v.Invariant + " " + v.Damage, Summary: v.Summary}
	if run.History == nil {
		return c
	}
	ours := newTrail(run, p.Steps, len(run.History.Events))
	if found := judgeAgain(run.History, v.Invariant); base != nil && found != nil && len(found.Differences) > 0 {
		c.compare(p, ours, found, v.Invariant, base)
	} else {
		c.readEvidence(ours, v)
	}
	c.Faulted = ours.faulted(p)
	c.Story.SQL = cmp.Or(c.Damaging, c.Omitted, c.Faulted, &Call{}).SQL
	c.Story.Saw, c.Story.Truth, c.Story.Remedy = tell(p, ours, v.Invariant)
	c.Subject = anonymous(c.Subject, p.Steps)
	switch v.Invariant {
	case check.NoPanic{}.Name(): // Its message may name the object.
		c.Kind = anonymous(c.Kind, p.Steps)
	case check.RunsAgree{}.Name():
		c.Story.Otherwise = strings.Replace(c.Story.Otherwise, "without a fault", "in other runs", 1)
	}
	return c
}

// judgeAgain returns the violation of a declared check, with all that a judgement leaves out.
func judgeAgain(h *history.History, name string) *check.Violation {
	kind := check.Zero(name)
	for _, e := range h.Events {
		if kind != nil && e.Check != nil && e.Check.Invariant == name && json.Unmarshal(e.Check.Parameters, kind) == nil {
			found, _ := kind.Check(context.Background(), h) // It has been decided once.
			return found
		}
	}
	return nil
}

// readEvidence is for a check that compares nothing, and so cites the event itself.
func (c *Cause) readEvidence(ours *trail, v invariants.Violation) {
	// For the others, which write is cited last is chance, or is not what went wrong.
	c.ByPlace = slices.Contains([]string{
		check.Always{}.Name(), check.KeepsClaims{}.Name(), check.KeepsGenerated{}.Name(), check.KeepsOthersChanges{}.Name(),
		check.KeepsRestored{}.Name(), check.KeepsOrder{}.Name(), check.SharesFields{}.Name(),
	}, v.Invariant)
	citesNoWrite := slices.Contains([]string{check.Eventually{}.Name(), check.Recovers{}.Name(), check.StepsSucceed{}.Name()}, v.Invariant)
	evidence := slices.Clone(v.Evidence)
	slices.Reverse(evidence)
	if c.ByPlace {
		evidence = evidence[:min(len(evidence), 1)]
	}
	// These cite the write, and may go on with what the pods made of it.
	c.ByPlace = c.ByPlace || slices.Contains([]string{check.GetsHealthy{}.Name(), check.RollsInTurn{}.Name()}, v.Invariant)
	for _, cited := range evidence {
		e := ours.History.Events[cited.Event]
		if e.Process != nil && (v.Invariant == check.NoPanic{}.Name() || v.Invariant == check.KeepsRunning{}.Name()) {
			c.Ended = e.Process
			return
		}
		if op, found := ours.callOf(e); found && !citesNoWrite && ours.Actors.IsWork(*op.Call) {
			c.Damaging = ours.pick(op)
			c.Subject, c.Story.Did = c.Damaging.subject(), "made its "+c.Damaging.String()+", which shows the damage"
			return
		}
	}
	c.ByPlace = false
}

func (c Call) subject() string {
	return strings.Join([]string{c.Actor, c.Store, c.Kind, c.Name}, " ")
}

var numbers = regexp.MustCompile(`\d+`)

// anonymous takes numbers, and the names that the steps chose, out of a text.
func anonymous(text string, steps []plan.Step) string {
	var names []string
	for _, step := range steps {
		for _, target := range step.Targets() {
			names = append(names, target.Name)
		}
		for _, branch := range step.Branches() {
			if branch.HTTP != nil {
				names = append(names, path.Base(branch.HTTP.URL))
			}
			if branch.Exec != nil && len(branch.Exec.Command.Words) > 1 {
				names = append(names, branch.Exec.Command.Words[1:]...)
			}
		}
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	for _, name := range names {
		if name != "" {
			text = regexp.MustCompile(fmt.Sprintf(`([^\pL\pN])%s($|[^\pL\pN])`, regexp.QuoteMeta(strings.ToValidUTF8(name, "")))).ReplaceAllString(text, "$1*$2")
		}
	}
	return numbers.ReplaceAllString(text, "*")
}
