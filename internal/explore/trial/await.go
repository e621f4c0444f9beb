package trial

import (
	"context"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
)

// tick is how often silence is measured. No event announces it.
const tick = 10 * time.Millisecond

// Await looks after the actors until done holds, or the limit has passed. It
// cannot be a library's poll, since time that the machine stole must not count.
func (s *Stage) Await(ctx context.Context, limit time.Duration, done func() bool) (held bool, err error) {
	ticker, end := time.NewTicker(tick), time.Now().Add(limit)
	defer ticker.Stop()
	for {
		if err := s.supervise(ctx); err != nil {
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
		// If the harness was kept from running, so were the actors, and their
		// silence meanwhile means nothing.
		if lost := time.Since(asleep) - tick; lost > tick {
			end = end.Add(lost)
			s.Tracker.Discount(lost)
		}
	}
}

// AwaitAtMost is Await for a caller that goes on either way.
func (s *Stage) AwaitAtMost(ctx context.Context, limit time.Duration, done func(settle.Status) bool) error {
	_, err := s.Await(ctx, limit, func() bool { return done(s.Status()) })
	return err
}

// Pass lets time pass.
func (s *Stage) Pass(ctx context.Context, d time.Duration) error {
	return s.AwaitAtMost(ctx, d, func(settle.Status) bool { return false })
}

// Status tells how the run stands.
func (s *Stage) Status() settle.Status { return s.Tracker.Status(time.Now()) }

// RestartClocks is for when the actors have been given cause to act.
func (s *Stage) RestartClocks() { s.Tracker.Restart(time.Now()) }

// AwaitIdle waits until the actors have done all that they can while a fault
// holds. One that is kept from seeing may go in circles, so it is bounded.
func (s *Stage) AwaitIdle(ctx context.Context) error {
	if _, err := s.Await(ctx, s.Times.Patience, s.LatestStepEnded); err != nil {
		return err
	}
	s.RestartClocks()
	return s.AwaitAtMost(ctx, s.Times.Patient().Patience, func(status settle.Status) bool { return s.Times.Idle(status, s.Times.Quiet) })
}

// AwaitSettled waits until the round's steps have ended and the state is right,
// for a fault that acts after that.
func (s *Stage) AwaitSettled(ctx context.Context) error {
	if err := s.AwaitSteps(ctx); err != nil {
		return err
	}
	if err := s.takeWaits(ctx); err != nil {
		return err
	}
	return s.Settle(ctx, s.Times.Quiet)
}

func (s *Stage) settleRound(ctx context.Context) error {
	if !s.isCompared() {
		return s.settleUncompared(ctx)
	}
	quiet := s.Times.Quiet
	isSituated := s.attempt.Plan.Situation != nil && s.Round >= s.attempt.Oracle.Round
	if s.Round > 0 && !s.faulted.Load() && !isSituated && !s.attempt.Why.HasNoFault() {
		quiet /= 4 // Until the fault, the run only repeats the reference.
	}
	return s.Settle(ctx, quiet)
}

// awaitRest waits until done holds, with the actors up and watching.
func (s *Stage) awaitRest(ctx context.Context, done func(settle.Status) bool) error {
	if s.input.RealPods != nil {
		return s.awaitHealthyRest(ctx, done)
	}
	for {
		if err := s.AwaitRecovery(ctx); err != nil {
			return err
		}
		// A burst of writes that began at once has lasted Timeout by then.
		hasRested := func() bool { return len(s.recovering) > 0 || len(s.orphans) == 0 && done(s.Status()) }
		rested, err := s.Await(ctx, s.Times.Longest(), hasRested)
		if !rested && err == nil {
			err = s.outwaitLease(ctx, hasRested)
			rested = hasRested()
		}
		switch {
		case err != nil:
			return err
		case !rested && s.Status().Unchanged >= s.Times.Patience:
			return nil // It writes on a slow timer, and so never quite rests.
		case !rested:
			return errRestless
		case len(s.recovering) == 0:
			return nil
		}
	}
}

// Cached returns a function that asks again only when the history has grown.
func (s *Stage) Cached(ask func() bool) func() bool {
	return cachedUntil(func() int { return len(s.Tracker.Events) }, ask)
}

// cachedByState is for a question about the stores alone, which no read can affect.
func (s *Stage) cachedByState(ask func() bool) func() bool {
	return cachedUntil(func() int { return s.Tracker.Changes }, ask)
}

func cachedUntil[T any](count func() int, ask func() T) func() T {
	var answer T
	seen := -1
	return func() T {
		if seen < count() {
			seen, answer = count(), ask()
		}
		return answer
	}
}

func (s *Stage) settleUncompared(ctx context.Context) error {
	finished := s.Cached(func() bool {
		// What would be a warning now gets the whole deadline to go away.
		in := s.inputIfSettled()
		in.Reference, in.Finished = nil, true
		now := check.Input{Run: check.Run{Setting: in.Setting, Actors: in.Actors, Masks: in.Masks, Settled: []state.Settled{s.moment()}}, Levels: in.Levels}
		return s.reachedGoals() && s.violation(ctx, check.HonestStatus{}, now) == nil &&
			(s.Round < len(s.Rounds)-1 || s.violation(ctx, check.CleansUp{}, in) == nil)
	})
	return s.awaitRest(ctx, func(status settle.Status) bool {
		s.followAside(status)
		return s.Times.Uncompared(status, finished)
	})
}

// Settle goes on as soon as the actors have been quiet for the given time and the
// state is right. A wrong state counts only once the observers have caught up.
func (s *Stage) Settle(ctx context.Context, quiet time.Duration) error {
	if !s.isCompared() {
		return s.settleUncompared(ctx)
	}
	standing := cachedUntil(func() int { return s.Tracker.Changes }, func() settle.Standing { return s.standing(ctx) })
	var phase settle.Phase
	settled := func(status settle.Status) bool {
		needed := quiet
		if s.restarted {
			needed = 2 * s.Times.Quiet // A fresh actor pauses between its watches and its work.
		}
		phase = s.Times.Compared(status, needed, standing)
		if phase == settle.Waiting {
			s.signWaiting()
			if status.QuietFor(s.Times.Patience) && standing() != settle.IsRight {
				s.signDoubt(ctx)
			}
		}
		return phase == settle.Right || phase == settle.Wrong
	}
	for range 3 {
		if err := s.awaitRest(ctx, settled); err != nil || phase == settle.Right {
			return err
		}
		if err := s.sync(ctx); err != nil || s.Status().Stalled() >= s.Times.Patience {
			return err
		}
	}
	return nil
}

// standing compares the state with the right ones of the round.
func (s *Stage) standing(ctx context.Context) settle.Standing {
	if oracle := s.input.Oracle; oracle.IsPartial() && s.Round >= oracle.Round {
		now := s.inputIfSettled()
		now.ComparedFrom = s.Round
		if s.violation(ctx, check.Zero(oracle.Check), now) != nil {
			return settle.IsWrong
		}
		return settle.IsRight
	}
	reference := s.input.Reference
	differences := slices.DeleteFunc(reference.StateDiff(s.Round, s.Tracker.Run.View(reference.Masks)), state.Difference.IsOfAttempts)
	isInStatus := !slices.ContainsFunc(differences, func(d state.Difference) bool { return !d.IsInStatus() })
	switch {
	case len(differences) == 0 && s.reachedGoals():
		return settle.IsRight
	case len(differences) > 0 && isInStatus && s.input.Oracle.Check == "" && s.FiredSince(0):
		return settle.IsWrongInStatus
	}
	return settle.IsWrong
}

// CatchUp is for after a change that the actors may ignore: until the tracker has
// seen it, the state looks right.
func (s *Stage) CatchUp(ctx context.Context) error {
	defer s.RestartClocks()
	return s.sync(ctx)
}

// sync brings the tracker up to all that the stores have committed.
func (s *Stage) sync(ctx context.Context) error {
	for _, session := range s.sessions {
		if err := session.Sync(ctx); err != nil {
			return err
		}
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	return s.supervise(ctx)
}

// reachedGoals reports whether the user's eventually invariants hold, if this round is the last.
func (s *Stage) reachedGoals() bool {
	return s.Round < len(s.Rounds)-1 || !slices.ContainsFunc(s.input.Eventually, func(goal check.Eventually) bool {
		condition, err := state.Compile(goal.CEL)
		if err != nil { // The check reports it.
			return false
		}
		holds, _ := condition.Holds(s.Tracker.Run)
		return !holds
	})
}

// awaitDeletions gives a finalizer that works on a slow timer the whole timeout,
// before its object is called stuck.
func (s *Stage) awaitDeletions(ctx context.Context) error {
	done := s.Cached(func() bool {
		found := s.violation(ctx, check.CleansUp{}, s.input)
		return found == nil || found.Warning
	})
	if done() {
		return nil
	}
	if err := s.awaitMending(ctx, s.Times.Timeout, done); err != nil {
		return err
	}
	return s.AwaitIdle(ctx)
}
