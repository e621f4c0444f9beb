package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/invariants"
)

// inParallel returns do(0) to do(n-1).
func inParallel[T any](n int, do func(int) T) []T {
	results := make([]T, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { results[i] = do(i) })
	}
	running.Wait()
	return results
}

// stagger starts runs more than a second apart. In step, they would agree on a
// hash of the time, which then would not be learnt as varying.
type stagger struct {
	mu   sync.Mutex
	free time.Time
}

func (s *stagger) next() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn := time.Now()
	if turn.Before(s.free) {
		turn = s.free
	}
	s.free = turn.Add(1200 * time.Millisecond)
	return turn
}

// learn runs the plan's steps without its fault, several times, in folders under
// dir. The baseline is nil if one of the runs did not hold.
func (x *explorer) learn(ctx context.Context, plan config.Plan, settle config.Settle, exclusive bool, dir string) (*baseline, []outcome, error) {
	plan.Fault = config.Fault{Pattern: config.Reference}
	exclusive = exclusive || kubernetes.NeedsExclusive(x.config, plan.Steps)
	wasSerial, apart := x.serial.Load(), &stagger{}
	runs := inParallel(x.config.References, func(i int) outcome {
		n := strconv.Itoa(i + 1)
		return x.try(ctx, attempt{
			id: plan.Workload + "/reference/" + n, dir: filepath.Join(dir, n),
			plan: plan, exclusive: exclusive, settle: settle, skew: i, stagger: apart,
		})
	})
	for _, run := range runs {
		exit, exited := errors.AsType[startError](run.err)
		if exited && exit.portIsTaken() && !wasSerial && x.config.Operator.Replicas == 1 {
			x.goSerial("the operator listens on a fixed port")
			return x.learn(ctx, plan, settle, exclusive, dir)
		}
		if errors.Is(run.err, kubernetes.ErrNotAlone) {
			return x.learn(ctx, plan, settle, true, dir)
		}
	}
	if slices.ContainsFunc(runs, func(run outcome) bool { return run.Verdict != invariants.Held }) {
		return nil, runs, nil
	}
	base := &baseline{rounds: roundsOf(plan.Steps), exclusive: exclusive, settle: settle}
	return base, runs, base.study(runs, ignoreRules(x.config), dir)
}

func (b *baseline) study(runs []outcome, ignore []state.Rule, dir string) error {
	var states [][]*state.Run
	for _, run := range runs {
		states = append(states, run.states)
	}
	b.reference = state.Learn(states, ignore)
	traces := make([][]trace, len(b.rounds))
	for n, run := range runs {
		h, err := history.Load(filepath.Join(dir, strconv.Itoa(n+1), "history.jsonl"))
		if err != nil {
			return err
		}
		stable, from := run.states[len(run.states)-1].Namer(b.reference.Masks), 0
		for i, settled := range run.settled {
			traces[i], from = append(traces[i], traceOf(h, from, settled.Events, b.rounds[i], stable)), settled.Events
		}
	}
	for i := range traces {
		agreed, unsteady := common(traces[i])
		if b.traces = append(b.traces, agreed); i > 0 {
			b.unsteady += unsteady
		}
	}
	return nil
}

// doubts tells the user what weakens the exploration.
func (b *baseline) doubts() []string {
	var doubts []string
	for i, views := range b.reference.Steps {
		if len(views) > 1 {
			if differences := (state.Reference{Steps: [][]state.View{views[:1]}}).StateDiff(0, views[1]); len(differences) > 0 {
				doubts = append(doubts, fmt.Sprintf("the runs without a fault disagree after step %d (%s), so each of their states counts as right",
					b.rounds[i].last(), differences[0]))
				break
			}
		}
	}
	if b.unsteady > 0 {
		doubts = append(doubts, fmt.Sprintf("%d writes came in only some of the runs without a fault, and have no plan", b.unsteady))
	}
	if !slices.ContainsFunc(b.traces[1:], func(t trace) bool { return len(t.writes) > 0 }) {
		doubts = append(doubts, "the operator wrote nothing in any step; check the steps, and the operator's log")
	}
	return doubts
}

// control runs the first steps without a fault once more, waiting a whole deadline
// at each. It reports whether the reference was hasty: whether the operator may
// act on a timer that the reference did not wait for. If the reference did wait,
// and the control still differs, entries with the same damage prove nothing.
func (x *explorer) control(ctx context.Context, plan config.Plan, base *baseline) (hasty bool, run outcome) {
	settle := base.settle
	settle.Patience, plan.Fault = max(settle.Patience, settle.Deadline), config.Fault{Pattern: config.Reference}
	run = x.try(ctx, attempt{id: plan.Workload + "/reference/control", dir: x.scratchDir(), plan: plan, base: base, exclusive: base.exclusive, settle: settle})
	return len(run.differences) > 0 && settle != base.settle, run
}

// discount takes back the findings that a run without a fault shows too.
func discount(entries []*entry, control outcome) {
	for _, e := range entries {
		if e.isViolated() && len(control.differences) > 0 && e.damage() == control.damage() {
			e.Verdict, e.Violations = invariants.Inconclusive, nil
			e.Reason = fmt.Sprintf("a run without a fault differs from the reference in the same way (%s); "+
				"raise references, or add it to ignore", control.differences[0])
		}
	}
}
