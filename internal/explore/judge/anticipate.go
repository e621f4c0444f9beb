package judge

import (
	"cmp"
	"slices"

	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
)

// mostForeseen bounds what a workload spends on doubts that pass, as they do with an operator that heals slowly.
const mostForeseen = 3

// Foresee returns the runs that a plan's run will call for, if its wrong state lasts and it ends with a round:
// the witnesses and the replays. They can be made while it waits for its deadline. It follows one doubt at a time,
// until the workload has shown some damage.
func (j *Judge) Foresee(doubted ledger.Request, round int) (runs []*ledger.Request) {
	w := j.current[slices.IndexFunc(j.current, func(w *workload) bool { return w.whole.Workload == doubted.Plan.Workload })]
	isOpen := func(key string) bool { return j.ledger.Get(key) == nil }
	isDamaged := len(w.suspects) > 0 || slices.ContainsFunc(w.entries, func(e *Entry) bool { return len(e.damages) > 0 })
	if isDamaged || len(w.foreseen) == mostForeseen || slices.ContainsFunc(w.foreseen, isOpen) || w.replay != nil || w.pace != doubted.Pace {
		return nil
	}
	w.foreseen = append(w.foreseen, doubted.Key)
	w.own.prepare(withWitnesses)
	p := upTo(doubted.Plan, round)
	for _, r := range w.replaysOf(p, doubted.ID, false)[1:] {
		r.Base, r.Exclusive = doubted.Base.Through(len(plan.Rounds(p.Steps))-1), doubted.Exclusive
		runs = append(runs, r)
	}
	runs = append(runs, w.own.requests[withWitnesses]...)
	for _, r := range runs {
		r.Turn = max(r.Turn, ledger.Soon)
	}
	return slices.DeleteFunc(runs, func(r *ledger.Request) bool { return !isOpen(r.Key) })
}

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
