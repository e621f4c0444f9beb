package judge

import (
	"cmp"
	"slices"

	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
)

// anticipate asks for the runs that would confirm the workload's first suspicion, so that they
// are made while the witnesses are heard. It reads none of them. If the suspicion becomes
// a finding, that asks for the same runs.
func (w *workload) anticipate() {
	// Later suspicions wait for fewer witnesses, and tend to repeat the first.
	if len(w.suspects) == 0 || w.own.lessons[withWitnesses] != nil {
		return
	}
	e := slices.MinFunc(w.suspects, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.damages[0].Level, b.damages[0].Level), a.Record.Number-b.Record.Number)
	})
	for _, r := range remember(&w.anticipated, e.Record, func() []*ledger.Request { return w.runsToConfirm(e) }) {
		if w.j.ledger.Get(r.Key) == nil {
			w.j.ask(r, ledger.Soon)
		}
	}
}

// runsToConfirm remembers no explanation, since the witnesses may yet change that.
func (w *workload) runsToConfirm(e *Entry) []*ledger.Request {
	x := w.explainAnew(e, e.damages[0])
	reached := w.newConfirmation(e, x).reached
	runs := slices.Clone(reached.runs[1:])
	for _, r := range runs {
		r.Base, r.Exclusive = e.base.Through(len(plan.Rounds(reached.plan.Steps))-1), e.Record.Exclusive
	}
	for _, call := range []*cause.Call{x.Damaging, x.Faulted, x.Omitted} {
		if call != nil {
			runs = append(runs, w.searchesFor(e, x, call)[0])
		}
	}
	return runs
}
