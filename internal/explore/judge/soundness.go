package judge

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/reports"
)

// isSound reports whether the states of the workload's references may stand as right:
// the programs got somewhere, and the user has accepted each error. It reports false
// too while a run that would tell is lacking.
func (w *workload) isSound() bool {
	return w.errorsAreAccepted() && w.getsSomewhere()
}

func (w *workload) errorsAreAccepted() bool {
	inReferences := w.own.lessons[references].damages()
	for _, e := range w.entries {
		for _, d := range e.damages {
			if !d.isError() || !slices.Contains(inReferences, d) {
				continue
			}
			if id, isPlaced := w.identify(e, d); !isPlaced {
				return false
			} else if w.j.known(id, d.Level) == nil {
				w.notes = append(w.notes, fmt.Sprintf("no plan was tried, since %s has an error without any fault; fix it, or accept it under known", e.ID))
				return false
			}
		}
	}
	return true
}

func (w *workload) getsSomewhere() bool {
	stall, isKnown := w.stall()
	level := w.config().Checks[check.MakesProgress]
	switch {
	case !isKnown:
		return false
	case len(stall) > 0 && level == history.LevelWarning:
		for _, evidence := range stall {
			w.notes = append(w.notes, "the operator may be stuck without any fault: "+evidence)
		}
	case len(stall) > 0:
		w.obstacle = &reports.Problem{
			Summary:  fmt.Sprintf("%s: the operator is stuck without any fault, so no plan was tried: %s", w.whole.Workload, stall[0]),
			Evidence: stall[1:],
			Remedy: fmt.Sprintf("Its log is in %s. If that is how the workload should end, set checks: {%s: warning}.",
				w.own.requests[references][0].ID, check.MakesProgress),
		}
		return false
	}
	return true
}

// stall returns the evidence that each reference ends stuck, and the patient witness too.
func (w *workload) stall() (evidence []string, isKnown bool) {
	if w.config().Checks[check.MakesProgress] == check.Off {
		return nil, true
	}
	for _, d := range []depth{references, withPatient} {
		l := w.own.learn(d, ledger.Always)
		if l == nil || l.isHasty {
			return nil, false
		}
		for _, e := range l.entries {
			if _, counts := l.runs[e]; !counts {
				continue
			}
			if evidence = remember(&w.stalls, e.Record, func() []string { return w.stallOf(l, e) }); len(evidence) == 0 {
				return nil, true
			}
		}
	}
	return evidence, true
}

// stallOf looks at the last step that asks for something. An earlier one may lack what a later one brings.
func (w *workload) stallOf(l *lesson, e *Entry) []string {
	failsPods := slices.ContainsFunc(w.whole.Steps, func(step plan.Step) bool {
		return slices.ContainsFunc(step.Branches(), func(branch plan.Step) bool { return branch.Finish != nil && branch.Finish.Phase == "Failed" })
	})
	in := e.Record.Input
	in.Masks.Names = l.base.Reference.Masks.Names
	return check.Stall(in, l.runs[e].History, plan.LastWish(plan.Rounds(w.whole.Steps)), failsPods)
}
