package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// runOnce runs the actors that have once, each to its end. Replicas take turns, unless a fault holds the first.
func (s *Stage) runOnce(ctx context.Context) error {
	for _, actor := range s.config.Actors() {
		if !actor.Once {
			continue
		}
		replicas := s.Replicas(actor.Name)
		for _, r := range replicas {
			if err := s.startFirst(ctx, r); err != nil {
				return err
			}
			if err := s.awaitEnd(ctx, r, func() bool { return r.isDone || s.isHeld() }); err != nil {
				return err
			}
		}
		if err := s.healEarly(ctx, actor.Name); err != nil {
			return err
		}
		for _, r := range replicas {
			if err := s.awaitEnd(ctx, r, func() bool { return r.isDone }); err != nil {
				return err
			}
		}
	}
	return nil
}

// mostFurtherWaits outlasts the reruns that keeps-running allows.
const mostFurtherWaits = 4

func (s *Stage) awaitEnd(ctx context.Context, r *Replica, isOver func() bool) error {
	limit := s.Times.Timeout
	lacks := func() error {
		if isOver() {
			return nil
		}
		return errors.New("it has once, and has not ended")
	}
	since := len(s.Tracker.Events)
	running, err := s.awaitStart(ctx, r, limit, lacks)
	for range mostFurtherWaits { // The limit is for one run of the program, and not for all that it takes.
		if running == nil || err != nil || !s.FiredSince(0) || !slices.ContainsFunc(s.Tracker.Events[since:], func(e *history.Event) bool { return e.Process != nil && e.Process.Name == r.Name() }) {
			break
		}
		since = len(s.Tracker.Events)
		running, err = s.awaitStart(ctx, r, limit, lacks)
	}
	switch {
	case err != nil || running == nil:
		return err
	case s.FiredSince(0):
		s.input.Finished = true // So much of the run is over as keeps-running needs to know.
		return errStopped
	}
	return neverReadyError{stuckError{fmt.Errorf("%s has once, and did not end within %s (settle.timeout); its last output:\n%s", r.Name(), limit, r.LogTail())}}
}

// healEarly lets the faults on an actor run their course, since no other starts before it has ended.
func (s *Stage) healEarly(ctx context.Context, actor string) error {
	for i, fault := range s.armed {
		if fault.actor == actor && fault.Heal != nil {
			s.armed[i].Heal = nil
			if err := fault.Heal(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// isHeld reports whether a fault keeps a call or its reply back.
func (s *Stage) isHeld() bool {
	return s.anyFault(func(span history.FaultSpan) bool {
		return span.Fired != nil && span.Ended == nil && strings.HasPrefix(span.Planned.Fault.Kind, "hold")
	})
}

// isStruck reports whether a fault on an actor has fired.
func (s *Stage) isStruck(actor string) bool {
	return slices.ContainsFunc(s.armed, func(fault armedFault) bool { return fault.actor == actor }) && s.FiredSince(0)
}
