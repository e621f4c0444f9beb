package pattern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const (
	// reordered gives the restarted actor its lists in reverse.
	reordered = "reordered"
	// terminated sends SIGTERM while a write is on its way.
	terminated = "terminated"
)

var restart = Pattern{
	Name: "restart", Variants: []string{reordered, terminated},
	Needs: func(f plan.Fault) string {
		if f.Variant == terminated {
			return needsCall(f)
		}
		return ""
	},
	Plans: func(p *Proposals) {
		onWrites(terminated)(p)
		for _, actor := range p.Config.Actors() {
			for _, r := range p.rounds() {
				p.add(plan.Fault{Actor: actor.Name, Step: r.First})
				if slices.ContainsFunc(p.Base.Traces[0].Watching, func(w traffic.Watch) bool { return w.Actor == actor.Name && slices.Contains(r.Several, w.Kind) }) {
					p.add(plan.Fault{Variant: reordered, Actor: actor.Name, Step: r.First})
				} else if p.Config.Cluster != nil {
					p.prune(1, "no list has two items to reorder")
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		switch f.Variant {
		case terminated:
			return during(f) + fmt.Sprintf("%s gets SIGTERM while its %s is on its way, and restarts", who(f), f.Call)
		case reordered:
			return fmt.Sprintf("After step %d, %s restarts and gets its lists in reverse order", f.Step, who(f))
		}
		return fmt.Sprintf("After step %d, %s restarts", f.Step, who(f))
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		if f.Variant == terminated {
			return armTermination(s, f), nil
		}
		release := func() {}
		return trial.Armed{Disarm: func() { release() }, Heal: func(ctx context.Context) error {
			if err := s.AwaitSettled(ctx); err != nil {
				return err
			}
			return killAndRestart(ctx, s, f.ActorName(), func() {
				if f.Variant == reordered {
					release = s.Gate.ReverseLists(s.Work(f.ActorName(), toxics.Match{}, nil)).Release
				}
			})
		}}, nil
	},
}

// killAndRestart calls meanwhile when all of the actor's replicas are down.
func killAndRestart(ctx context.Context, s *trial.Stage, actor string, meanwhile func()) error {
	var kills []*toxics.Fault
	for _, replica := range s.Replicas(actor) {
		killed, err := toxics.Kill(ctx, s.Recorder, replica)
		if err != nil {
			return err
		}
		kills = append(kills, killed)
	}
	meanwhile()
	s.ExpectStart(actor)
	for _, killed := range kills {
		if err := trial.IgnoreExit(killed.Heal(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func armTermination(s *trial.Stage, f plan.Fault) trial.Armed {
	planned, victim := s.Position(), s.Leader(f.ActorName())
	trap := s.Gate.Hold(s.Before(f))
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer trap.Release()
		if fired, err := awaitFiring(ctx, s, planned); !fired {
			return err
		}
		// An actor that finishes its work before it ends must get its answer.
		defer time.AfterFunc(s.Times.Quiet, trap.Release).Stop()
		ended, err := toxics.Terminate(ctx, s.Recorder, withGrace{victim, s.Times.Deadline})
		if err != nil {
			return err
		}
		s.ExpectStart(f.ActorName())
		return trial.IgnoreExit(ended.Heal(ctx))
	}}
}

// withGrace kills a replica that outlasts its grace period, as a kubelet does.
type withGrace struct {
	*trial.Replica
	period time.Duration
}

func (r withGrace) Stop(ctx context.Context) error {
	graceful, cancel := context.WithTimeout(ctx, r.period)
	defer cancel()
	if err := r.Replica.Stop(graceful); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return cmp.Or(context.Cause(ctx), r.Kill(ctx))
}
