package pattern

import (
	"context"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store"
)

// With no variant, the server is restarted.
const (
	backendEnded = "backend-ended"
	replicaLags  = "replica-lags"
	promotion    = "failover"
)

// postgresFailure restarts Postgres cleanly.
//
//   - backend-ended: The program's sessions are ended.
//   - replica-lags: The replica stands still.
//   - failover: The replica is promoted. The old address refuses writes for a while.
var postgresFailure = Pattern{
	Name: "postgres-failure", AtStart: true, Variants: []string{backendEnded, replicaLags, promotion}, Needs: needsCallIfAny,
	Lacks: func(f plan.Fault, c *config.Config) string {
		if c.Postgres == nil {
			return "Postgres"
		}
		return unless(c.Postgres.Replicas > 0 || f.Variant == "" || f.Variant == backendEnded, "postgres: {replicas: 1}")
	},
	Asks: func(f plan.Fault) store.Needs {
		if f.Variant == backendEnded {
			return store.Needs{}
		}
		return store.Needs{Fails: history.Postgres}
	},
	Plans: planPostgresFailures,
	Describe: func(f plan.Fault) string {
		return throughout(f) + map[string]string{
			"": "Postgres restarts", backendEnded: who(f) + "'s sessions in Postgres are ended",
			replicaLags: "the replica of Postgres lags", promotion: "Postgres fails over to its replica",
		}[f.Variant] + asCallComes(f)
	},
	Arm: func(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		if f.Variant != replicaLags {
			return atCall(ctx, s, f, func(ctx context.Context) (heal, error) { return strikePostgres(ctx, s, f) })
		}
		lag, err := s.Postgres().LagReplica(ctx)
		if err != nil {
			return trial.Armed{}, err
		}
		return whileLagging(s, lag, func(call history.Call) bool { return call.MayBeStale && call.Store == history.Postgres }, func() {}), nil
	},
}

func planPostgresFailures(p *Proposals) {
	if p.Config.Postgres == nil {
		return
	}
	for _, r := range p.withStart() {
		for _, write := range r.Writes {
			if f := onCall(r, write); write.Store == history.Postgres {
				f.Variant = backendEnded
				p.add(f)
			}
		}
		for _, link := range r.Links { // An idle session may hold a lock, or listen.
			if link.Store == history.Postgres && r.index > 0 {
				p.add(plan.Fault{Variant: backendEnded, Actor: link.Actor, Step: r.First})
			}
		}
	}
	p.onStore(p.withStart(), history.Postgres, "")
	if p.Config.Postgres.Replicas > 0 {
		p.onStore(p.withStart(), history.Postgres, promotion)
		p.onStaleReads(history.Postgres, func(baseline.Call) plan.Fault { return plan.Fault{Variant: replicaLags} })
	}
}

func strikePostgres(ctx context.Context, s *trial.Stage, f plan.Fault) (heal, error) {
	strike := s.Postgres().Restart
	switch f.Variant {
	case backendEnded:
		return nil, s.Postgres().EndBackends(ctx, clientsOf(s, f.ActorName())...)
	case promotion:
		strike = s.Postgres().FailOver
	}
	fault, err := strike(ctx)
	return lasting(s, f, fault, s.Times.Patience), err
}
