package judge

import (
	"context"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/invariants"
)

// compareRuns makes the checks of a lesson's runs that need the other runs. further
// are the runs that its depth has added.
func (s *study) compareRuns(l *lesson, d depth, further []baseline.Run) {
	isLate := false
	for order, usual := range s.usualRuns(l) {
		for _, e := range l.entries {
			run, counts := l.runs[e]
			if !counts || run.Order != order {
				continue
			}
			in := e.Record.Input
			in.Generated, in.Masks.Names = l.base.Generated, l.base.Reference.Masks.Names
			checks := []check.Check{check.KeepsGenerated{}}
			if s.isOwn() {
				in.Usual = usual.censuses
			}
			if odd := check.Find(context.Background(), check.RunsAgree{}, in, run.History); odd != nil {
				l.disagrees, isLate = true, isLate || comesLater(odd.Differences, run, in.Masks)
				if d == withWitnesses { // Until then, the runs may only have been too quick.
					like := *l.base
					like.Example = usual.run
					checks, e.base = append(checks, check.RunsAgree{}), &like
				}
			}
			s.checkLater(e, run, in, checks)
		}
	}
	if !s.isOwn() || s.workload.isPatient {
		return
	}
	differs := l.disagrees || d == withPatient && slices.ContainsFunc(further, func(run baseline.Run) bool { return !s.lessons[references].base.Reaches(run) })
	hasTimer := false
	for _, run := range l.runs {
		hasTimer = hasTimer || longestPause(run.Actors, run.History.Events[:run.Settled[len(run.Settled)-1].Events]) >= s.workload.pace.Patience/2
	}
	l.isHasty = d > references && s.lessons[d-1].isHasty || isLate || differs && hasTimer
}

// checkLater judges an entry anew, if it breaks any of the checks.
func (s *study) checkLater(e *Entry, run baseline.Run, in check.Input, kinds []check.Check) {
	for _, kind := range kinds {
		if check.Find(context.Background(), kind, in, run.History) == nil {
			continue
		}
		for _, declared := range check.DeclareOne(kind, in) {
			e.Later = append(e.Later, *declared.Check)
		}
	}
	if h, err := ledger.WithChecks(run.History, e.Later); err == nil && len(e.Later) > 0 {
		e.Judgement = invariants.Judge(context.Background(), h)
	}
}

// counted is a run with what it holds after each round.
type counted struct {
	run      baseline.Run
	censuses []check.Census
}

// usualRuns returns, for each order of the steps, a run that ends as most do. Of two
// outcomes that are as common, the one with more to show is taken for the usual.
func (s *study) usualRuns(l *lesson) map[int]counted {
	var all []counted
	texts := map[int][]string{}
	for _, e := range l.entries {
		if run, counts := l.runs[e]; counts {
			run.Masks.Names = l.base.Reference.Masks.Names
			c := counted{run, run.Censuses(run.History)}
			all, texts[run.Order] = append(all, c), append(texts[run.Order], history.ValueOf(c.censuses).String())
		}
	}
	score := func(c counted) []int {
		text, alike, size := history.ValueOf(c.censuses).String(), 0, 0
		for _, other := range texts[c.run.Order] {
			if other == text {
				alike++
			}
		}
		for _, census := range c.censuses {
			size += len(census.Items) + len(census.Ready)
		}
		return []int{alike, size}
	}
	usual := map[int]counted{}
	for _, c := range all {
		if best, known := usual[c.run.Order]; !known || slices.Compare(score(c), score(best)) > 0 {
			usual[c.run.Order] = c
		}
	}
	return usual
}

// comesLater reports whether a run that lacked an item after some step has it in the end.
func comesLater(differences []state.Difference, run baseline.Run, masks state.Masks) bool {
	end := state.Replay(run.Setting, run.History.Events).View(masks)
	return slices.ContainsFunc(differences, func(d state.Difference) bool {
		return d.Got == "0" && slices.ContainsFunc(end.Items, func(item state.Item) bool { return item.Identity == d.Identity })
	})
}

// longestPause returns the longest that all was still, or that nothing changed, before
// the programs or the cluster went on by themselves.
func longestPause(actors traffic.Actors, events []*history.Event) (longest time.Duration) {
	var active, changed time.Duration
	hasBegun := false
	for _, e := range events {
		switch {
		case e.Note != nil && e.Note.Kind == history.Step, e.Call != nil && e.Call.Client == traffic.User:
			active, changed = e.At, e.At
		case e.Call != nil && actors.IsWork(*e.Call):
			if !hasBegun {
				active, changed, hasBegun = e.At, e.At, true
			}
			longest, active = max(longest, e.At-active), e.At
		case e.Change != nil && hasBegun && e.Change.Key != state.HarnessKey && !isBackground(*e.Change):
			longest, active, changed = max(longest, e.At-changed), e.At, e.At
		}
	}
	return longest
}

func isBackground(change history.Change) bool {
	store := model.Of(change.Store)
	resource, _ := store.Item(change.Key)
	return store.IsLock(change.Record) || change.Store == history.Kubernetes && model.IsBackgroundResource(resource)
}
