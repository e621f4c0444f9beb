package explore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/invariants"
)

// tick is how often silence is measured. No event announces it.
const tick = 10 * time.Millisecond

// await looks after the operator until done holds, or the limit has passed.
func (t *trial) await(ctx context.Context, limit time.Duration, done func() bool) (held bool, err error) {
	ticker, end := time.NewTicker(tick), time.Now().Add(limit)
	defer ticker.Stop()
	for {
		if err := t.tend(ctx); err != nil {
			return false, err
		}
		if held = done(); held || time.Now().After(end) {
			return held, nil
		}
		asleep := time.Now()
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-ticker.C:
		}
		// If the harness was kept from running, so was the operator, and its
		// silence meanwhile means nothing.
		if lost := time.Since(asleep) - tick; lost > tick {
			end = end.Add(lost)
			t.monitor.discount(lost)
		}
	}
}

// tend reads the history, and restarts a replica that has ended, as a kubelet would.
func (t *trial) tend(ctx context.Context) error {
	down := slices.DeleteFunc(slices.Clone(t.replicas), func(r *replica) bool { return r.held.Load() || r.Running() })
	for _, e := range t.monitor.catchUp(t.Recorder) {
		if e.Call != nil && t.visit != nil && t.visit.Strayed(*e.Call) && t.base == nil {
			return kubernetes.ErrNotAlone
		}
		if e.Process != nil && e.Process.State == history.Exited {
			if err := t.judgeExit(ctx, *e.Process); err != nil {
				return err
			}
		}
	}
	if t.visit != nil && t.visit.Err() != nil {
		return t.visit.Err()
	}
	for _, operator := range down {
		if len(t.replicas) == 1 || operator.Name() == t.monitor.leader {
			t.expectStart()
		}
		// An exit during the start is in the history, and is judged from there.
		if err := operator.Start(ctx); err != nil && (operator.Running() || ctx.Err() != nil || !isExit(err)) {
			return err
		}
	}
	return nil
}

func (t *trial) judgeExit(ctx context.Context, exit history.Process) error {
	var violation *invariants.Violation
	t.Recorder.View(func(h *history.History) { violation, _ = keepsRunning.Check(ctx, h) })
	switch {
	case violation == nil:
		return nil
	case len(t.settled) == 0:
		return startError{exit}
	}
	return errExited
}

// expectStart makes the next settling wait until the operator has started as it
// did in the reference.
func (t *trial) expectStart() {
	t.comeback = &comeback{since: t.position(), leader: true}
	if t.base != nil {
		t.comeback.watches, t.comeback.call = t.base.traces[0].watching, len(t.base.traces[0].stores) > 0
	}
}

// expectWatches makes it wait until these have been opened again.
func (t *trial) expectWatches(watches []watched) {
	t.comeback = &comeback{since: t.position(), watches: watches}
}

// position is that of the next event.
func (t *trial) position() (n int) {
	t.Recorder.View(func(h *history.History) { n = len(h.Events) })
	return n
}

// awaitComeback gives up silently: the comparison then tells what was lost.
func (t *trial) awaitComeback(ctx context.Context) error {
	if t.comeback == nil {
		return nil
	}
	_, err := t.await(ctx, t.settle.Timeout, func() bool { return t.monitor.isBack(*t.comeback) })
	t.comeback = nil
	t.monitor.stir()
	return err
}

// rest waits until done holds, with the operator up and watching. If the stores
// never stop changing, it returns errRestless.
func (t *trial) rest(ctx context.Context, done func() bool) error {
	for {
		if err := t.awaitComeback(ctx); err != nil {
			return err
		}
		// A burst of writes that began at once has lasted Timeout by then.
		rested, err := t.await(ctx, t.settle.Timeout+t.settle.Patience, func() bool { return t.comeback != nil || done() })
		switch {
		case err != nil:
			return err
		case !rested && t.monitor.unchangedFor(t.settle.Patience):
			return nil // It writes on a slow timer, and so never quite rests.
		case !rested:
			return errRestless
		case t.comeback == nil:
			return nil
		}
	}
}

// lull waits until the operator has done all that it can while a fault holds.
// One that polls is never quiet, and one that is kept in the dark may go in
// circles, so it is bounded.
func (t *trial) lull(ctx context.Context, a *action) error {
	if _, err := t.await(ctx, t.settle.Patience, a.ended); err != nil {
		return err
	}
	t.monitor.stir()
	_, err := t.await(ctx, max(t.settle.Deadline, t.settle.Patience), func() bool {
		return t.monitor.quietFor(t.settle.Quiet) || t.monitor.unchangedFor(t.settle.Patience)
	})
	return err
}

// settleReference has nothing to compare with, so it is patient. An operator
// that polls is never quiet; then the stores alone decide.
func (t *trial) settleReference(ctx context.Context, i int) error {
	m, s := t.monitor, t.settle
	return t.rest(ctx, func() bool {
		return m.unchangedFor(s.Patience) && m.quietFor(min(s.Patience, 2*s.Quiet)) && t.reachedGoals(i) || m.unchangedFor(max(s.Deadline, s.Patience))
	})
}

// settlePlan goes on as soon as the operator is quiet and the state is right. A
// wrong state gets until the deadline to heal, and counts only once the observers
// have caught up.
func (t *trial) settlePlan(ctx context.Context, i int, quiet time.Duration) error {
	m, s := t.monitor, t.settle
	var matches bool
	var compared int
	settled := func() bool {
		if !m.quietFor(quiet) && !m.unchangedFor(s.Patience) {
			return false
		}
		if compared < len(m.events) {
			compared = len(m.events)
			matches = len(t.base.reference.StateDiff(i, m.run.View(t.base.reference.Masks))) == 0 && t.reachedGoals(i)
		}
		return matches || m.quietFor(s.Patience) && m.unchangedFor(s.Deadline) || m.quietFor(0) && m.unchangedFor(2*s.Deadline)
	}
	for range 3 {
		if err := t.rest(ctx, settled); err != nil || matches {
			return err
		}
		if err := t.sync(ctx); err != nil || m.unchangedFor(s.Patience) {
			return err
		}
	}
	return nil
}

// sync brings the monitor up to all that the stores have committed.
func (t *trial) sync(ctx context.Context) error {
	if t.visit != nil {
		if err := t.visit.Sync(ctx); err != nil {
			return err
		}
	}
	if err := t.Sync(ctx); err != nil {
		return err
	}
	return t.tend(ctx)
}

// reachedGoals reports whether the user's eventually invariants hold, if round i
// is the last.
func (t *trial) reachedGoals(i int) bool {
	for _, invariant := range t.config.Invariants {
		if invariant.Eventually == "" || i < len(t.rounds)-1 {
			continue
		}
		condition, _ := state.Compile(t.user.Expand(string(invariant.Eventually))) // It compiled when it was read.
		if holds, _ := condition.Holds(t.monitor.run); !holds {
			return false
		}
	}
	return true
}

// awaitFirstCall is for a fault-free run, which cannot know yet what the operator
// will watch.
func (t *trial) awaitFirstCall(ctx context.Context) error {
	limit := t.settle.Timeout
	if t.visit == nil {
		limit = t.settle.Deadline // A service may have no call to make until it is asked.
	}
	called, err := t.await(ctx, limit, func() bool { return t.monitor.calledAt > 0 || t.visit == nil && t.config.Operator.ReadyPort != "" })
	if err == nil && !called && t.visit != nil {
		return fmt.Errorf("the operator made no call to any store within %s (settle.timeout); does it read KUBECONFIG? Its last output:\n%s",
			limit, t.replicas[0].LogTail())
	}
	return err
}
