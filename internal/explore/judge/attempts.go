package judge

import (
	"cmp"
	"context"
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/invariants"
)

// maxAttempts bounds the runs of a plan that each show only chance.
const maxAttempts = 3

// candidate is a plan, with the runs that it takes to judge it.
type candidate struct {
	pattern.Candidate
	workload *workload
	// likeness is equal for plans that cannot differ.
	likeness string
	isOurs   bool
	worth    worth
	// nth counts those of its sort that were proposed before it.
	nth int
	// sample, if set, is tried in its place.
	sample *candidate

	expects  *expectation
	attempts []*ledger.Request
	ways     []otherWay
	// witnessed has all the right states, once the witnesses have been heard.
	witnessed *baseline.Baseline
	// revised has, for a run, the comparisons of which the witnesses change the result.
	revised map[*ledger.Record][]Damage
	// pairs add a fault to a run that held.
	pairs map[*ledger.Record][]*candidate
}

const brokenSteps = "its steps break a check without any fault"

// judge returns the plan's entry, and asks for the next run that it lacks.
func (c *candidate) judge() *Entry {
	w := c.workload
	if c.Invalid != "" {
		return unjudged(&c.Candidate, ledger.Refused, invariants.Skipped, c.Invalid)
	}
	if c.sample != nil {
		if e := c.judgeSample(); e != nil {
			return e
		}
	}
	x, isKnown := c.expectation().at(references, ledger.InTurn)
	if !isKnown {
		return pending(&c.Candidate)
	}
	if !c.IsSampled { // The user has made no claim about a sample.
		w.listOthers(c, x.lessons)
	}
	if x.base == nil {
		return c.blocked(x.lessons)
	}
	for n, turn := 0, ledger.InTurn; ; n, turn = n+1, ledger.Soon {
		if n == len(c.attempts) {
			c.attempts = append(c.attempts, c.attempt(n))
		}
		c.attempts[n].Base, c.attempts[n].Exclusive = x.base, x.exclusive
		record := w.j.need(c.attempts[n], turn)
		if record == nil {
			return pending(&c.Candidate)
		}
		if e, stands := c.weigh(record, x.lessons); stands {
			return e
		} else if n+1 == maxAttempts {
			return unjudged(&c.Candidate, ledger.Inapplicable, invariants.Skipped, "each of its runs ended in another state that needs no fault")
		}
		x.base = c.witnessed
	}
}

func (c *candidate) expectation() *expectation {
	if c.expects == nil {
		c.expects = c.workload.expect(c.Plan, studyKind{madeUp: c.isMadeUp(), probes: c.IsSampled})
	}
	return c.expects
}

func (c *candidate) attempt(n int) *ledger.Request {
	w := c.workload
	return w.j.keyed(ledger.Request{Why: ledger.Fault, Plan: c.Plan, Pace: w.pace, N: n, ID: c.ID, AtHome: n == 0, MadeUp: c.isMadeUp()})
}

func (c *candidate) isMadeUp() bool { return c.Situation != nil || c.IsOnGenerated() || c.IsSampled }

// blocked returns the entry of a plan whose steps have no baseline.
func (c *candidate) blocked(lessons []*lesson) *Entry {
	obstacle := lessons[slices.IndexFunc(lessons, func(l *lesson) bool { return l.base == nil })].obstacle()
	if obstacle.Verdict == invariants.Violated {
		return unjudged(&c.Candidate, ledger.Inapplicable, invariants.Skipped, brokenSteps)
	}
	return unjudged(&c.Candidate, obstacle.Ended, obstacle.Verdict, obstacle.Reason)
}

// weigh returns the entry of a run, or reports that all it shows needs no fault.
func (c *candidate) weigh(record *ledger.Record, lessons []*lesson) (_ *Entry, stands bool) {
	e, w := entryOf(&c.Candidate, record), c.workload
	e.base = c.expects.last.base
	own := without(damagesOf(e.Judgement), w.unfaulted)
	for _, l := range lessons {
		if len(own) > 0 {
			own = without(own, l.damages())
		}
	}
	if len(own) == 0 {
		return e, true
	}
	if !c.hearWitnesses(record, slices.ContainsFunc(own, Damage.isComparison)) {
		// A witness cannot touch what binds in any run.
		e.damages = leading(without(own, without(own, bindingDamages(c.attempts[0], e.Judgement))))
		if len(e.damages) > 0 {
			return e, true
		}
		suspect := pending(&c.Candidate)
		suspect.Suspicion, e.damages = e.ViolationsOf(own[0])[0].Summary, leading(own)
		w.suspects = append(w.suspects, e)
		return suspect, true
	}
	e.base = cmp.Or(c.witnessed, e.base)
	left := without(own, remember(&c.revised, record, func() []Damage { return c.revise(e, own) }))
	if len(left) < len(own) && !slices.ContainsFunc(left, func(d Damage) bool { return d.isError() && !d.isComparison() }) {
		return nil, false
	}
	e.damages = leading(left)
	return e, true
}

// hearWitnesses reports whether their runs are there, and asks for them if not.
func (c *candidate) hearWitnesses(record *ledger.Record, compares bool) bool {
	w := c.workload
	if own := w.own.learn(withWitnesses, ledger.Always); own == nil || own.isHasty {
		return false
	}
	if !compares || c.witnessed != nil {
		return true
	}
	if c.ways == nil {
		c.ways = append(append([]otherWay{}, w.otherWays(c.Plan, c.expects.last.base)...), w.lingering(c.Plan, record)...)
	}
	x, isHeard := c.expects.at(withWitnesses, ledger.Always)
	for _, way := range c.ways {
		isHeard = way.hear() && isHeard
	}
	if !isHeard {
		return false
	}
	c.witnessed = x.base
	for _, way := range c.ways {
		c.witnessed = way.admit(c.witnessed)
	}
	return true
}

// revise returns the comparisons among the damages that turn out otherwise once the
// witnesses count, or that show only a value which differed before any fault.
func (c *candidate) revise(e *Entry, damages []Damage) []Damage {
	if !slices.ContainsFunc(damages, Damage.isComparison) {
		return nil
	}
	run, ok := c.workload.j.runOf(e.Record)
	if !ok {
		return nil
	}
	in := e.Record.Input
	in.Reference = &c.witnessed.Reference
	return slices.DeleteFunc(slices.Clone(damages), func(d Damage) bool {
		if !d.isComparison() {
			return true
		}
		found := check.Find(context.Background(), check.Zero(d.Check), in, run.History)
		if found == nil || found.Damage != d.What {
			return false
		}
		why := c.workload.explain(e, d)
		return why.isBlamed || why.OfExistence
	})
}

// followUps returns the plans that add a fault to a run that showed nothing.
func (c *candidate) followUps(e *Entry) []*candidate {
	if e.Record == nil || e.Ended != ledger.Finished || !e.IsJudged() || slices.ContainsFunc(e.damages, Damage.isError) || c.Situation != nil && len(e.damages) > 0 {
		return nil
	}
	w := c.workload
	return remember(&c.pairs, e.Record, func() []*candidate {
		run, ok := w.j.runOf(e.Record)
		own, generated := w.own.lessons[references].base, e.base
		switch {
		case !ok || c.Situation != nil && e.Record.Input.Oracle.RestartsAfter > 0: // What a timer does has no fixed step.
			return nil
		case c.Situation == nil:
			return w.candidatesOf(pattern.ProposeInRecovery(w.patterns.Patterns, own, *e.Candidate, run), false)
		case pattern.Bind(c.Plan).Expect != nil: // Those were other steps.
			generated = baseline.Learn(c.Steps, []baseline.Run{run}, e.base.Reference.Masks)
		}
		return w.candidatesOf(pattern.ProposeOnGenerated(w.patterns, w.config(), own, generated, c.Candidate), false)
	})
}
