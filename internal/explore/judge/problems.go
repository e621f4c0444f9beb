package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

const idle = "the operator wrote nothing in any step; check the steps, and the operator's log"

// problems tells why the runs prove too little to pass, if they do. A stuck operator comes first.
func (j *Judge) problems(workloads []*workload) (problems []reports.Problem) {
	var lines []string
	var all []*Entry
	for _, w := range workloads {
		if w.obstacle != nil {
			problems = append(problems, *w.obstacle)
		}
		if all = append(all, w.entries...); w.replay == nil {
			continue
		}
		for _, line := range j.shortfalls(w.entries, w.isOpen && !w.replay.IsPlain()) {
			if len(workloads) > 1 {
				line = w.replay.Place.File + ": " + line
			}
			lines = append(lines, line)
		}
	}
	if j.policy.Replays == nil {
		lines = j.shortfalls(all, slices.ContainsFunc(workloads, func(w *workload) bool { return w.isOpen }))
		if !slices.ContainsFunc(workloads, func(w *workload) bool { return !w.isIdle() }) {
			lines = append(lines, idle)
		}
		problems = append(problems, gaps(workloads)...)
	}
	for _, w := range workloads {
		lines = append(lines, j.unsearched(w)...)
	}
	for _, line := range append(lines, j.auditConditions().problems...) {
		problems = append(problems, reports.Problem{Summary: line})
	}
	return problems
}

// isIdle reports whether the runs without a fault have shown that no actor writes.
func (w *workload) isIdle() bool {
	l := w.own.lessons[references]
	return l != nil && l.base != nil && !l.base.Wrote() && (w.config().Cluster != nil || !l.base.Serves())
}

// unsearched tells of a workload whose runs break off without a fault. To accept that finding leaves nothing shown.
func (j *Judge) unsearched(w *workload) []string {
	l := w.own.lessons[references]
	if l == nil || l.base != nil || l.obstacle().Verdict != invariants.Violated {
		return nil
	}
	for _, e := range w.entries {
		for _, d := range e.damages {
			if id, _ := w.identify(e, d); d.isError() && j.known(id, d.Level) == nil {
				return nil // The finding says so.
			}
		}
	}
	return []string{fmt.Sprintf("%s: its steps do not run their course without a fault, so no plan could be tried: %s", w.whole.Workload, l.obstacle().Violations[0].Summary)}
}

// smallestSample is how many plans of a cut search it takes to tell the share among all.
const smallestSample = 30

// shortfalls tells how entries fall short. expectsPlans tells that some should have been judged.
func (j *Judge) shortfalls(entries []*Entry, expectsPlans bool) (lines []string) {
	var judged, unfired, inapplicable, cut int
	byReason := map[string][]string{}
	for _, e := range entries {
		switch {
		case e.Suspicion != "":
			lines = append(lines, fmt.Sprintf("%s: the search ended before it could tell whether this needs the fault: %s", e.ID, e.Suspicion))
		case e.IsPending():
			cut++
		case e.Verdict == invariants.Error || e.Verdict == invariants.Inconclusive || e.IsPlain() && !e.IsJudged():
			reason := string(e.Verdict) + ": " + e.Reason
			byReason[reason] = append(byReason[reason], e.ID)
		case e.IsPlain():
		case e.IsJudged():
			judged++
		case len(e.Plan.Faults) > 1 || e.IsOnGenerated() || e.Foreign || e.Ended == ledger.Refused: // No more was expected of these.
		case e.Ended == ledger.Unfired:
			unfired++
		default:
			inapplicable++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		lines = append(lines, shorten.List(byReason[reason], 3)+": "+reason)
	}
	tells := func(sample int) bool { return cut == 0 || sample >= smallestSample }
	switch most := j.policy.Config.MaxSkipped; {
	case tells(judged+unfired) && float64(unfired) > most*float64(judged+unfired):
		lines = append(lines, fmt.Sprintf("the fault never fired in %d of %d plans, which is more than maxSkipped (%g) allows", unfired, judged+unfired, most))
	case tells(judged+inapplicable) && inapplicable > judged:
		lines = append(lines, fmt.Sprintf("%d of %d plans could not take their steps", inapplicable, judged+inapplicable))
	case expectsPlans && judged == 0 && len(lines) == 0 && (j.policy.Shards < 2 || cut > 0):
		lines = append(lines, "no plan ran, so nothing was shown")
	}
	return lines
}
