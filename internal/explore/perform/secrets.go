package perform

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/trial"
)

// acquaintance is how well this process knows the values that a workload's programs put
// into Secrets. Two runs without a fault show which recur, and those are never stored.
type acquaintance struct {
	references atomic.Int32
	renewal    sync.Once
}

// meetSecrets makes two such runs and throws them away, if a search that was resumed has
// made none. Otherwise a plan could leave a copy of a value in plain text.
func (r *Runner) meetSecrets(ctx context.Context, a trial.Attempt) {
	known, _ := r.acquaintances.LoadOrStore(a.Plan.Workload, &acquaintance{})
	met, _ := known.(*acquaintance)
	if a.Why == ledger.Reference {
		met.references.Add(1)
	}
	at := slices.IndexFunc(r.config.Workloads, func(w config.Workload) bool { return w.Name == a.Plan.Workload })
	if a.Base == nil || met.references.Load() >= 2 || at < 0 || !hasSecrets(a.Base.Reference) {
		return
	}
	met.renewal.Do(func() {
		var running sync.WaitGroup
		for n := range 2 {
			dir := a.Dir + "-" + strconv.Itoa(n)
			p := plan.Plan{Workload: a.Plan.Workload, Steps: r.config.Workloads[at].Steps}
			running.Go(func() {
				r.try(ctx, trial.Attempt{Dir: dir, Request: ledger.Request{Why: ledger.Reference, ID: a.ID, Plan: p, Pace: a.Pace, Turn: ledger.Soon, Exclusive: a.Exclusive}})
				_ = ledger.Discard(dir) // What stays only takes up room.
			})
		}
		running.Wait()
	})
}

func hasSecrets(reference state.Reference) bool {
	return slices.ContainsFunc(slices.Concat(reference.Steps...), func(view state.View) bool {
		return slices.ContainsFunc(view.Churn, func(c state.Churn) bool { return c.Kind == "Secret" })
	})
}
