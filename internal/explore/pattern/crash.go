package pattern

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

// acknowledged kills a service that has answered a request, before the first write that this leads to.
const acknowledged = "acknowledged"

// crash kills the program once a write has committed, before the reply, and restarts it. One that holds a Lease stays down until its standby has taken over.
//
//   - acknowledged: A service is killed after it has answered a step, before the write that follows.
var crash = Pattern{
	Name: "crash", AtStart: true, Variants: []string{acknowledged}, Needs: needsCall,
	Plans: func(p *Proposals) {
		onWrites("")(p)
		for _, r := range p.rounds() {
			if len(r.Writes) > 0 && !r.Writes[0].BlocksStep && r.step().IsRequest() && p.actor(r.Writes[0].Actor).ReadyPort != "" {
				f := onCall(r, r.Writes[0])
				f.Variant = acknowledged
				p.add(f)
			}
		}
	},
	Describe: func(f plan.Fault) string {
		if f.Variant == acknowledged {
			return during(f) + fmt.Sprintf("%s is killed after the step has its answer and before its %s, and restarts", who(f), f.Call)
		}
		return during(f) + fmt.Sprintf("%s is killed once its %s has committed, and restarts", who(f), f.Call)
	},
	Arm: func(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		if f.Variant == acknowledged {
			return atCall(ctx, s, f, func(ctx context.Context) (heal, error) { return nil, killOnceAnswered(ctx, s, f) })
		}
		if len(s.Replicas(f.ActorName())) > 1 && f.Step > 0 && s.LeaseOf(f.ActorName()).Store == history.Kubernetes {
			return armAmongReplicas(s, f), nil
		}
		return trial.Armed{Disarm: s.Gate.KillCallerAfter(s.After(f), func(client string) toxics.Killable { return s.ReplicaOf(client) }).Release}, nil
	},
}

// armAmongReplicas keeps a leader from racing its standby for the Lease, since who wins is chance, and a plan must replay.
func armAmongReplicas(s *trial.Stage, f plan.Fault) trial.Armed {
	var mu sync.Mutex
	var victim *trial.Replica
	isAwaited := true
	trap := s.Gate.KillCallerAfter(s.After(f), func(client string) toxics.Killable {
		mu.Lock()
		defer mu.Unlock()
		victim = s.ReplicaOf(client)
		victim.KeptDown.Store(isAwaited)
		return victim
	})
	struck := func() *trial.Replica {
		mu.Lock()
		defer mu.Unlock()
		return victim
	}
	letRestart := func() {
		mu.Lock()
		defer mu.Unlock()
		if isAwaited = false; victim != nil {
			victim.KeptDown.Store(false)
		}
	}
	return trial.Armed{Disarm: trap.Release, Heal: func(ctx context.Context) error {
		defer letRestart()
		if came, err := awaitCause(ctx, s, func() bool { return struck() != nil }); err != nil || !came {
			return err
		}
		if leader, elects := s.Tracker.Leader(f.ActorName()); !elects || leader != struck().Name() {
			return nil
		}
		s.ExpectStart(f.ActorName())
		return awaitSuccessor(ctx, s, f.ActorName(), struck())
	}}
}

func killOnceAnswered(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	if answered, err := s.Await(ctx, s.Times.Deadline, s.LatestStepEnded); err != nil || !answered {
		return cmp.Or(err, trial.Inapplicable("the step waits for that write"))
	}
	start, err := kill(ctx, s, f.ActorName())
	if err != nil {
		return err
	}
	// The gate drops the held write once it has noticed that its client is gone.
	_, err = s.Await(ctx, s.Times.Deadline, s.Cached(func() bool { return !hasOpenCall(s) }))
	startErr := start(ctx)
	return cmp.Or(err, startErr)
}
