package pattern

import (
	"cmp"
	"context"
	"fmt"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

// acknowledged kills a service that has answered a request, before the first write that this leads to.
const acknowledged = "acknowledged"

// crash kills the program once a write has committed, before the reply, and restarts it.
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
		return trial.Armed{Disarm: s.Gate.KillCallerAfter(s.After(f), func(client string) toxics.Killable { return s.ReplicaOf(client) }).Release}, nil
	},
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
