package judge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/reports"
)

// isFirstOrder reports whether the plan has one fault or one situation, and so waits for no other's run.
func (c *candidate) isFirstOrder() bool {
	return !c.IsOnGenerated() && len(c.Faults) < 2
}

// shown has the workloads and the patterns that have had a plan.
type shown struct{ workloads, patterns map[string]bool }

// shownBy counts a plan that has been judged, or that only waits for witnesses.
func shownBy(slots []*slot) shown {
	all := shown{map[string]bool{}, map[string]bool{}}
	for _, s := range slots {
		if s.entry.IsJudged() || s.entry.Suspicion != "" {
			all.add(s)
		}
	}
	return all
}

// add reports whether the plan is the first of its workload or of its pattern.
func (all shown) add(s *slot) (isFirst bool) {
	isFirst = !all.workloads[s.Workload] || !all.patterns[s.worth.pattern]
	all.workloads[s.Workload], all.patterns[s.worth.pattern] = true, true
	return isFirst
}

// gaps tells of the workloads and the patterns that have plans left, and have had none judged.
// A search that has judged none at all has another problem.
func gaps(workloads []*workload) []reports.Problem {
	var slots []*slot
	for _, w := range workloads {
		slots = append(slots, w.slots...)
	}
	all := shownBy(slots)
	if len(all.workloads) == 0 {
		return nil
	}
	var names, patterns []string
	for _, w := range workloads {
		isLeft := slices.ContainsFunc(w.slots, func(s *slot) bool { return s.entry.IsPending() }) || w.own.best() == nil || w.isOpen && w.proposed == nil
		if isLeft && !all.workloads[w.whole.Workload] {
			names = append(names, w.whole.Workload)
		}
	}
	for _, s := range slots {
		if s.entry.IsPending() && s.isFirstOrder() && !all.patterns[s.worth.pattern] && !slices.Contains(patterns, s.worth.pattern) {
			patterns = append(patterns, s.worth.pattern)
		}
	}
	parts := slices.Concat(named("workload", names), named("pattern", patterns))
	if len(parts) == 0 {
		return nil
	}
	return []reports.Problem{{
		Summary: "the search ended before any plan was judged of " + strings.Join(parts, ", or of "),
		Remedy:  "Raise the budget, go on with --resume, or leave those out with --workload or --pattern.",
	}}
}

func named(noun string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	if len(names) > 1 {
		noun += "s"
	}
	return []string{"the " + noun + " " + shorten.List(names, 6)}
}

// leftOf expects a plan to take as long for its effort as those have that ran: of its
// pattern, or else of any. Before the first, it goes by a reference.
func leftOf(workloads []*workload) (left reports.Left) {
	type sum struct{ seconds, effort float64 }
	var all, reference sum
	ran, pending := map[string]sum{}, map[string]float64{}
	for _, w := range workloads {
		if l := w.own.lessons[references]; l != nil {
			reference = sum{reference.seconds + l.entries[0].Record.Seconds, reference.effort + 1}
		}
		for _, e := range w.entries {
			switch name, effort := e.Patterns(), pattern.Effort(e.Plan); {
			case e.IsPlain():
			case e.IsPending():
				left.Plans++
				pending[name] += effort
			case e.Record != nil:
				ran[name] = sum{ran[name].seconds + e.Record.Seconds, ran[name].effort + effort}
				all = sum{all.seconds + e.Record.Seconds, all.effort + effort}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		if like := cmp.Or(ran[name], all, reference); like.effort > 0 {
			left.Seconds += pending[name] * like.seconds / like.effort
		}
	}
	return left
}
