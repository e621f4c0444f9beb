package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
)

// Upgraded returns the replicas of the actors that have a previous release.
func (s *Stage) Upgraded() []*Replica {
	return slices.DeleteFunc(slices.Clone(s.replicas), func(r *Replica) bool { return r.actor.Previous == nil })
}

// RunPrevious makes the actors start as their previous release. No state before
// the given step is compared, since the reference is of the new one.
func (s *Stage) RunPrevious(ctx context.Context, step int) error {
	if len(s.Upgraded()) == 0 {
		return s.config.Operator.Place.Errorf("the plan is an upgrade, which needs previous: {command: [...]}")
	}
	s.input.ComparedFrom, s.previous = plan.RoundOf(s.Rounds, step), true
	return s.useRelease(ctx, config.Actor.AsPrevious)
}

// RunCurrent makes the replicas, which are down, start as the new release.
func (s *Stage) RunCurrent(ctx context.Context) error {
	if err := s.sync(ctx); err != nil {
		return err
	}
	s.forgivePrevious(ctx)
	s.Step("the new release takes over")
	s.input.Upgrade, s.previous = &check.Upgrade{Began: s.Position(), Round: s.Round}, false
	for _, r := range s.Upgraded() {
		s.ExpectStart(r.actor.Name)
	}
	return s.useRelease(ctx, func(actor config.Actor) config.Actor { return actor })
}

func (s *Stage) useRelease(ctx context.Context, release func(config.Actor) config.Actor) error {
	for _, r := range s.Upgraded() {
		if r.pod != nil {
			r.pod.release = release(r.actor)
			continue
		}
		program, err := s.describe(r.Name(), &Replica{actor: release(r.actor), variables: r.variables})
		if err != nil {
			return err
		}
		if err := backstage.Of(r.Server).UseWith(ctx, program.Program, program.Args, program.Env); err != nil {
			return r.actor.Previous.Place.Errorf("%w", err)
		}
	}
	return nil
}

// forgivePrevious turns off, for this run, the checks that the previous release has
// broken already. Its bugs are past mending, and the new one must not get the blame.
func (s *Stage) forgivePrevious(ctx context.Context) {
	s.recordPanics()
	levels := check.Levels{}
	maps.Copy(levels, s.input.Levels)
	in := s.input
	in.Reference = nil
	in.Settled = append(slices.Clip(in.Settled), s.moment())
	for _, name := range check.Names() {
		if found := s.violation(ctx, check.Zero(name), in); found != nil {
			levels[name] = check.Off
			s.Recorder.Note(history.Observation, fmt.Sprintf("The previous release breaks %s, which this run therefore does not check: %s", name, found.Summary))
		}
	}
	s.input.Levels = levels
}

// excusePrevious returns how a run ends that has met err.
func (s *Stage) excusePrevious(err error) error {
	if !s.previous {
		return err
	}
	if exit, exited := errors.AsType[StartError](err); exited {
		place := s.Upgraded()[0].actor.Previous.Place
		return place.Errorf("the previous release of %s would not start: it exited with status %d. Its last output:\n%s", exit.Name, exit.Status, exit.Log)
	}
	if _, failed := errors.AsType[stepError](err); failed || errors.Is(err, errStopped) || errors.Is(err, errRestless) {
		return Inapplicable("the previous release does not get through the steps\n%w", err)
	}
	return err
}
