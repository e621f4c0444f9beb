package pattern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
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
	// downtime keeps the actor down while the step is taken.
	downtime = "down"
	// reinstalled deletes what the actor made at its start, while it is down.
	reinstalled = "reinstalled"
)

// restart restarts the program when all is quiet. A program with `once` is run a second time.
//
//   - reordered: Its lists then come in reverse.
//   - terminated: It gets SIGTERM while a write is on its way.
//   - down: It is down while the step is taken.
//   - reinstalled: It loses the Secrets and ConfigMaps that it made at its start.
var restart = Pattern{
	Name: "restart", AtStart: true, Variants: []string{reordered, terminated, downtime, reinstalled},
	Needs: func(f plan.Fault) string {
		if f.Variant == terminated {
			return needsCall(f)
		}
		return ""
	},
	Plans: func(p *Proposals) {
		onWrites(terminated)(p)
		if last := plan.LastWish(p.Base.Rounds); last > 0 && slices.ContainsFunc(p.Base.Traces[0].Children, goesWithInstallation) {
			p.addOn(p.through(p.round(last)), plan.Fault{Variant: reinstalled, Step: p.round(last).First})
		}
		for _, actor := range p.Config.Actors() {
			if actor.Once {
				p.add(plan.Fault{Actor: actor.Name})
			}
			for _, r := range p.rounds() {
				p.add(plan.Fault{Actor: actor.Name, Step: r.First})
				if len(r.step().Targets()) > 0 && r.step().Restore == nil && !p.Config.HasWebhooks() {
					p.add(plan.Fault{Variant: downtime, Actor: actor.Name, Step: r.First})
				}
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
		case downtime:
			return during(f) + who(f) + " is down, and starts afterwards"
		case reinstalled:
			return fmt.Sprintf("After step %d, %s is uninstalled, with what it made at its start, and installed again", f.Step, who(f))
		case reordered:
			return fmt.Sprintf("After step %d, %s restarts and gets its lists in reverse order", f.Step, who(f))
		}
		if f.Step == 0 {
			return "At the start, " + who(f) + " is run a second time"
		}
		return fmt.Sprintf("After step %d, %s restarts", f.Step, who(f))
	},
	Oracle: func(f plan.Fault) check.Oracle {
		if f.Variant == reinstalled {
			return check.Oracle{Check: check.EndsAlike{}.Name()}
		}
		return check.Oracle{}
	},
	Arm: armRestart,
}

func armRestart(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	switch f.Variant {
	case terminated:
		return armTermination(s, f), nil
	case downtime:
		start, err := kill(ctx, s, f.ActorName())
		return trial.Armed{Heal: func(ctx context.Context) error { return doAll(ctx, s.AwaitStepsUnderFault, start) }}, err
	}
	release := func() {}
	return trial.Armed{Disarm: func() { release() }, Heal: func(ctx context.Context) error {
		if err := s.AwaitSettled(ctx); err != nil {
			return err
		}
		return killAndRestart(ctx, s, f.ActorName(), func() error {
			switch f.Variant {
			case reordered:
				release = s.Gate.ReverseLists(s.Work(f.ActorName(), toxics.Match{}, nil)).Release
			case reinstalled:
				return uninstall(ctx, s)
			}
			return nil
		})
	}}, nil
}

// goesWithInstallation spots what lies in the namespace of an installation, and is no data of the user's.
func goesWithInstallation(child baseline.Child) bool {
	return child.APIVersion == "v1" && (child.Kind == "Secret" || child.Kind == "ConfigMap")
}

func uninstall(ctx context.Context, s *trial.Stage) error {
	for _, child := range s.MadeAtStart() {
		if !goesWithInstallation(child) {
			continue
		}
		if err := deleteOrEdit(ctx, s, plan.Fault{Object: &child.Target}); err != nil {
			return err
		}
	}
	return nil
}

// killAndRestart calls meanwhile when all of the actor's replicas are down.
func killAndRestart(ctx context.Context, s *trial.Stage, actor string, meanwhile func() error) error {
	start, err := kill(ctx, s, actor)
	if err != nil {
		return err
	}
	return doAll(ctx, func(context.Context) error { return meanwhile() }, start)
}

// kill ends all of the actor's replicas, until start is called.
func kill(ctx context.Context, s *trial.Stage, actor string) (start func(context.Context) error, _ error) {
	var kills []*toxics.Fault
	for _, replica := range s.Replicas(actor) {
		replica.KeptDown.Store(true)
		killed, err := toxics.Kill(ctx, s.Recorder, replica)
		if err != nil {
			return nil, err
		}
		kills = append(kills, killed)
	}
	return func(ctx context.Context) error {
		s.ExpectStart(actor)
		for i, replica := range s.Replicas(actor) {
			if err := trial.IgnoreExit(kills[i].Heal(ctx)); err != nil {
				return err
			}
			replica.KeptDown.Store(false)
		}
		return nil
	}, nil
}

func armTermination(s *trial.Stage, f plan.Fault) trial.Armed {
	planned, trap := s.Position(), s.Gate.Hold(s.Before(f))
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer trap.Release()
		if fired, err := awaitFiring(ctx, s, planned); !fired {
			return err
		}
		held, err := trap.Reached(ctx)
		if err != nil {
			return err
		}
		// An actor that finishes its work before it ends must get its answer.
		defer time.AfterFunc(s.Times.Quiet, trap.Release).Stop()
		ended, err := toxics.Terminate(ctx, s.Recorder, withGrace{s.ReplicaOf(held.Client), s.Times.Deadline})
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
	cancelled := context.Cause(ctx)
	killErr := r.Kill(ctx)
	return cmp.Or(cancelled, killErr)
}
