package pattern

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

// With no variant, the actor's API server is killed and started again.
const (
	// lagging moves a running actor to an API server whose cache stands still. laggingStart restarts it on one
	// that stands at an earlier step's delete, and laggingEdit on one that stands at an earlier step's end.
	lagging      = "lagging"
	laggingStart = "start-at-delete"
	laggingEdit  = "start-before-edit"
	noQuorum     = "no-quorum"
	// quorumTime is long enough for etcd to end the API servers' watches, which it does after three election timeouts.
	quorumTime = 4 * time.Second
)

// apiServerFailure restarts the program's API server. It needs `cluster.apiServers: 2`.
//
//   - lagging: The program moves to an API server whose cache stands still.
//   - start-at-delete: It restarts on one whose cache is at an earlier delete.
//   - start-before-edit: It restarts on one whose cache is from before an edit.
//   - no-quorum: etcd loses its quorum under the API servers.
var apiServerFailure = Pattern{
	Name: "apiserver-failure", Variants: []string{lagging, laggingStart, laggingEdit, noQuorum},
	Needs: func(f plan.Fault) string {
		return cmp.Or(needsCallIfAny(f), unless(!startsInThePast(f) || f.Back > 0, "an earlier step to go back to"))
	},
	Lacks: func(_ plan.Fault, c *config.Config) string {
		return unless(c.Cluster != nil && c.Cluster.APIServers == 2, "cluster: {apiServers: 2}")
	},
	Asks:  func(plan.Fault) store.Needs { return store.Needs{Fails: history.Kubernetes} },
	Plans: planAPIServerFailures,
	Describe: func(f plan.Fault) string {
		if startsInThePast(f) {
			return fmt.Sprintf("After step %d, %s restarts on an API server whose cache is still at step %d", f.Step, who(f), f.Back)
		}
		return during(f) + map[string]string{
			"": who(f) + "'s API server restarts", lagging: who(f) + " moves to an API server whose cache lags", noQuorum: "etcd loses its quorum under the API servers",
		}[f.Variant] + asCallComes(f)
	},
	Oracle: func(f plan.Fault) check.Oracle { return check.Oracle{ChurnWarns: f.Variant == laggingEdit} },
	Prepare: func(_ context.Context, s *trial.Stage, f plan.Fault) error {
		switch f.Variant {
		case laggingStart, laggingEdit:
			s.Cluster.HoldSecond()
		case "":
			s.Cluster.MoveToSecond(clientsOf(s, f.ActorName()))
		}
		return nil
	},
	Arm: armAPIServerFailure,
}

func startsInThePast(f plan.Fault) bool { return f.Variant == laggingStart || f.Variant == laggingEdit }

func planAPIServerFailures(p *Proposals) {
	if p.Config.Cluster == nil || p.Config.Cluster.APIServers < 2 {
		return
	}
	rounds := p.rounds()
	p.onStore(rounds, history.Kubernetes, "", noQuorum)
	for i, r := range rounds {
		for _, actor := range p.Config.Actors() {
			isOwn := func(w traffic.Watch) bool { return w.Actor == actor.Name && w.Store == history.Kubernetes }
			if slices.ContainsFunc(r.Heard, isOwn) {
				p.add(plan.Fault{Variant: lagging, Actor: actor.Name, Step: r.First})
			}
			later := slices.IndexFunc(rounds[i:], func(other round) bool { return other.step().Undoes(r.step()) })
			switch {
			case !slices.ContainsFunc(r.StaleLists, isOwn):
				p.prune(1, neverStale)
			case later >= 0:
				p.add(plan.Fault{Variant: laggingStart, Actor: actor.Name, Step: rounds[i+later].First, Back: r.First})
			case i+1 < len(rounds):
				p.add(plan.Fault{Variant: laggingEdit, Actor: actor.Name, Step: rounds[i+1].First, Back: r.First})
			}
		}
	}
}

func armAPIServerFailure(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	clients := clientsOf(s, f.ActorName())
	switch f.Variant {
	case laggingStart, laggingEdit:
		return trial.Armed{Heal: func(ctx context.Context) error { return restartOnLaggingServer(ctx, s, f) }}, nil
	case lagging:
		s.Cluster.HoldSecond()
		expectWatches(s, f.ActorName(), history.Kubernetes)
		lag, err := s.Cluster.MoveToLagging(clients, 0)
		return trial.Armed{Heal: func(ctx context.Context) error {
			defer s.RestartClocks()
			stayBehind := func(ctx context.Context) error { return s.Pass(ctx, s.Times.Patience) }
			return doAll(ctx, stayBehind, s.AwaitIdle, lag.Heal)
		}}, err
	}
	return atCall(ctx, s, f, func(ctx context.Context) (heal, error) {
		if _, err := s.Await(ctx, s.Times.Patience, s.LatestStepEnded); err != nil { // The user is not the one to be struck.
			return nil, err
		}
		if f.Variant == noQuorum {
			fault, err := s.Cluster.LoseQuorum(ctx)
			return lasting(s, f, fault, quorumTime), err
		}
		expectWatches(s, f.ActorName(), history.Kubernetes)
		fault, err := s.Cluster.KillSecond(ctx, clients)
		return lasting(s, f, fault, 0), err
	})
}

// restartOnLaggingServer is time travel by a real API server: of all kinds at once, and with no call rewritten.
func restartOnLaggingServer(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	if err := s.AwaitSettled(ctx); err != nil {
		return err
	}
	revision := pastRevision(s, f.Back, f.Variant == laggingEdit)
	if revision == 0 {
		return trial.Inapplicable("the step to go back to changed nothing")
	}
	var lag *toxics.Fault
	err := killAndRestart(ctx, s, f.ActorName(), func() (err error) {
		if lag, err = s.Cluster.MoveToLagging(clientsOf(s, f.ActorName()), revision); err != nil {
			return err
		}
		return s.Pass(ctx, s.Times.Quiet) // The server takes in what it has been sent.
	})
	if err != nil {
		return err
	}
	defer s.RestartClocks()
	return doAll(ctx, s.AwaitRecovery, s.AwaitIdle, s.AwaitIdle, lag.Heal)
}
