package trial

import (
	"context"
	"errors"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// probe takes one more step after the last. A run without a fault finds out whether
// the actors answer it. A plan does so if no step has shown that they still serve.
func (s *Stage) probe(ctx context.Context) error {
	probe, limit := &baseline.Probe{Writes: true}, s.Times.Patience
	if base := s.attempt.Base; base != nil {
		if probe, limit = base.Probe, s.Times.Timeout; probe == nil || s.hasServedSinceFaults() {
			return nil
		}
	} else if step, exists := baseline.ProbeStep(s.attempt.Plan.Steps); exists && s.attempt.Probes {
		probe.Step = step
	} else {
		return nil
	}
	if s.input.Levels[check.Recovers{}.Name()] == check.Off {
		return nil
	}
	// Most checks see only what comes before the probe.
	if s.attempt.Base == nil {
		if err := s.sync(ctx); err != nil {
			return err
		}
	}
	s.input.Probe = &check.Probe{Text: probe.Step.String(), Began: s.Position(), Writes: probe.Writes}
	s.begin(ctx, 0, probe.Step)
	err := s.AwaitSteps(ctx)
	if err == nil && probe.Writes {
		_, err = s.Await(ctx, limit, s.Cached(func() (wrote bool) {
			s.Recorder.View(func(h *history.History) { _, wrote = s.input.Probe.Outcome(h, s.input.Actors) })
			return wrote
		}))
	}
	if _, failed := errors.AsType[stepError](err); failed || errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// hasServedSinceFaults reports whether there was no fault, or each actor that was
// struck has written something in a step that began after the last.
func (s *Stage) hasServedSinceFaults() bool {
	lastFault := 0
	for _, e := range s.Tracker.Events {
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			lastFault = e.Seq
		}
	}
	at := slices.IndexFunc(s.input.Settled, func(round state.Settled) bool { return round.Began > lastFault })
	if lastFault == 0 || at < 0 {
		return lastFault == 0
	}
	return !slices.ContainsFunc(s.attempt.Faults, func(fault Fault) bool { return !s.hasWritten(fault.Spec().ActorName(), s.input.Settled[at].Began) })
}

func (s *Stage) hasWritten(actor string, since int) bool {
	return slices.ContainsFunc(s.Tracker.Events[since:], func(e *history.Event) bool {
		if e.Return == nil || !traffic.Changed(*e.Return) {
			return false
		}
		call := *s.Tracker.Events[e.Return.Call].Call
		return s.input.Actors.IsWork(call) && s.input.Actors.Of(call.Client) == actor
	})
}
