package judge

import (
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// source is the steps of a study, up to the end of a round.
type source struct {
	*study
	round int
}

// studyKind is all but the steps that tells one study from another.
type studyKind struct {
	partial, foreign, probes, madeUp bool
	linger                           ledger.Linger
}

type studyKey struct {
	steps string
	studyKind
}

// sourceOf returns the runs without a fault that show how some steps end.
func (w *workload) sourceOf(steps []plan.Step, kind studyKind) source {
	own := plan.Rounds(w.whole.Steps)
	round := plan.RoundOf(own, len(steps))
	if round >= 0 && kind.linger.For == 0 && (len(steps) == 0 || own[round].Last() == len(steps) && w.j.keyOf(steps) == w.j.keyOf(w.whole.Steps[:len(steps)])) {
		return source{w.own, round}
	}
	s := remember(&w.studies, studyKey{w.j.keyOf(steps), kind}, func() *study {
		p := plan.Plan{Workload: w.whole.Workload, Steps: steps, Partial: kind.partial, Foreign: kind.foreign}
		return w.newStudy(ledger.Request{Plan: p, Probes: kind.probes, MadeUp: kind.madeUp, Linger: kind.linger}, false)
	})
	return source{s, len(plan.Rounds(steps)) - 1}
}

// expectation is where the right states of a plan come from.
type expectation struct {
	steps []plan.Step
	// sources has one for the first rounds. If the plan's pattern expects the states of
	// other steps, there is one more for each further round, with no study if that is not compared.
	sources []source
	// last is what was last made of them.
	last expected
}

// expected is the right states of a plan.
type expected struct {
	// base is nil if one of the lessons has none.
	base      *baseline.Baseline
	exclusive bool
	lessons   []*lesson
}

func (w *workload) expect(p plan.Plan, kind studyKind) *expectation {
	x, bound := &expectation{steps: p.Steps}, pattern.Bind(p)
	if kind.partial, kind.foreign = p.Partial, p.Foreign; bound.Expect == nil {
		x.sources = []source{w.sourceOf(p.Steps, kind)}
		return x
	}
	kind.partial, kind.probes = true, false
	rounds := plan.Rounds(p.Steps)
	first := plan.RoundOf(rounds, bound.From)
	x.sources = []source{w.sourceOf(p.Steps[:rounds[first-1].Last()], kind)}
	for _, round := range rounds[first:] {
		var end source
		if steps := bound.Expect(p.Steps[:round.Last()]); steps != nil {
			end = w.sourceOf(steps, kind)
		}
		x.sources = append(x.sources, end)
	}
	return x
}

// at returns the right states as the runs to at least some depth have them. It reports
// false while such runs are lacking.
func (x *expectation) at(d depth, turn ledger.Turn) (expected, bool) {
	var lessons []*lesson
	isKnown := true
	for _, s := range x.sources {
		if s.study == nil {
			continue
		}
		if s.learn(d, turn) == nil {
			isKnown = false
		} else {
			lessons = append(lessons, s.best())
		}
	}
	if isKnown && !slices.Equal(lessons, x.last.lessons) {
		x.last = x.join(lessons)
	}
	return x.last, isKnown
}

func (x *expectation) join(lessons []*lesson) expected {
	joined := expected{lessons: lessons}
	var ends []*baseline.Baseline
	for _, s := range x.sources {
		var end *baseline.Baseline
		if s.study != nil {
			if lessons[0].base == nil {
				return joined
			}
			end, joined.exclusive, lessons = lessons[0].base.Through(s.round), joined.exclusive || lessons[0].exclusive, lessons[1:]
		}
		ends = append(ends, end)
	}
	if joined.base = ends[0]; len(ends) > 1 {
		joined.base = ends[0].Extend(x.steps, ends[1:])
	}
	return joined
}
