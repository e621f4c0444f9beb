package pattern

import (
	"context"
	"time"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
)

// partition cuts the link to a store for `settle.patience`, and then closes its connections.
var partition = Pattern{
	Name: "partition", Plans: onLinks, Needs: needsStore,
	Describe: func(f plan.Fault) string { return during(f) + who(f) + " is cut off from " + f.Store },
	Arm: func(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return cutFor(ctx, s, f, s.Times.Patience)
	},
}

// onLinks proposes one fault for each link that is used in a step.
func onLinks(p *Proposals) {
	for _, r := range p.rounds() {
		p.prune(len(p.Config.Actors())*len(trial.StoreNames(p.Config))-len(r.Links), "the link was idle in the step")
		for _, link := range r.Links {
			p.add(plan.Fault{Actor: link.Actor, Step: r.First, Store: link.Store})
		}
	}
}

// cutFor lasts a fixed time, since a cut link shows the gate nothing. A replica
// that gives up meanwhile is restarted afterwards.
func cutFor(ctx context.Context, s *trial.Stage, f plan.Fault, d time.Duration) (trial.Armed, error) {
	actor := f.ActorName()
	cut, err := s.Network.Cut(ctx, s.Link(actor, f.Store))
	return trial.Armed{Heal: func(ctx context.Context) error {
		defer s.DelayRestarts(actor)()
		if err := s.Pass(ctx, d); err != nil {
			return err
		}
		expectWatches(s, actor, f.Store)
		defer s.RestartClocks()
		return cut.Heal(ctx)
	}}, err
}
