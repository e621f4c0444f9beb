package judge

import (
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/reports"
)

// Replays is how often a finding is run again.
const Replays = 3

// confirmation is the runs that repeat and shrink the plan of one run.
type confirmation struct {
	workload *workload
	entry    *Entry
	// want is what a run must show to count.
	want []Damage
	// reached is the plan up to its damage.
	reached *variant
	// smaller has the variants of it that have been thought of.
	smaller map[variantKey]*variant
	random  map[*ledger.Record]string
}

// variant is a plan with the runs that may be made of it. The first only tries it out.
type variant struct {
	plan    plan.Plan
	expects *expectation
	runs    []*ledger.Request
}

// confirmationOf returns that of an entry's run, which all its damages share.
func (w *workload) confirmationOf(e *Entry, x *explanation) *confirmation {
	return remember(&w.confirmations, e.Record, func() *confirmation { return w.newConfirmation(e, x) })
}

func (w *workload) newConfirmation(e *Entry, x *explanation) *confirmation {
	c := &confirmation{workload: w, entry: new(*e), want: e.damages}
	c.reached = c.variantOf(c.upToDamage(x), false)
	return c
}

func (c *confirmation) variantOf(p plan.Plan, madeUp bool) *variant {
	w := c.workload
	return &variant{plan: p, expects: w.expect(p, studyKind{probes: c.wants(check.Recovers{}), madeUp: madeUp}), runs: w.replaysOf(p, c.entry.ID, madeUp)}
}

// replaysOf returns the runs of a variant of a scenario's plan.
func (w *workload) replaysOf(p plan.Plan, id string, madeUp bool) (runs []*ledger.Request) {
	pace := w.pace
	pace.Lenient = false // The scenario's own run has waited longer, in vain.
	for n := range Replays + 1 {
		runs = append(runs, w.j.keyed(ledger.Request{Why: ledger.Replay, Plan: p, Pace: pace, N: n, ID: id, MadeUp: madeUp}))
	}
	return runs
}

func (c *confirmation) wants(kind check.Check) bool {
	return slices.ContainsFunc(c.want, func(d Damage) bool { return d.Check == kind.Name() })
}

func (c *confirmation) shows(record *ledger.Record) bool {
	return len(without(c.want, damagesOf(record.Judgement))) == 0
}

// upToDamage drops the steps that the run never reached, and faults that had no part in it.
func (c *confirmation) upToDamage(x *explanation) plan.Plan {
	p, in := c.entry.Plan, c.entry.Record.Input
	last := len(in.Settled) // It ended within this round, or at the end of the one before.
	if last > 0 && in.Settled[last-1].Began == in.Began {
		last--
	}
	if !x.isBlamed {
		p = p.Plain()
	}
	if c.wants(check.Eventually{}) {
		return p
	}
	return upTo(p, last)
}

// upTo drops the steps after a round, but for those in which the plan acts.
func upTo(p plan.Plan, round int) plan.Plan {
	rounds, last := plan.Rounds(p.Steps), max(round, 1)
	if p.Situation != nil {
		last = max(last, plan.RoundOf(rounds, p.Situation.Step))
	}
	for _, f := range p.Faults {
		last = max(last, plan.RoundOf(rounds, f.LastStep()))
	}
	if last < len(rounds)-1 {
		p.Steps, p.Partial = p.Steps[:rounds[last].Last()], true
	}
	return p
}

// run returns the records that there are of some of a variant's runs, and whether no more are to come.
func (c *confirmation) run(v *variant, requests []*ledger.Request) (records []*ledger.Record, all bool) {
	x := expected{base: c.entry.base, exclusive: c.entry.Record.Exclusive}
	if v == c.reached && x.base != nil {
		x.base = x.base.Through(len(plan.Rounds(v.plan.Steps)) - 1)
	} else if own, isKnown := v.expects.at(references, ledger.Soon); isKnown && own.base != nil {
		x = own
	} else {
		return nil, isKnown
	}
	for _, r := range requests {
		r.Base, r.Exclusive = x.base, x.exclusive
	}
	return c.workload.j.needAll(requests, ledger.Soon)
}

// replay returns the replays of a variant that show the damage, and those that do not.
func (c *confirmation) replay(v *variant) (hits, misses []*ledger.Record, all bool) {
	records, all := c.run(v, v.runs[1:])
	for _, record := range records {
		if c.shows(record) {
			hits = append(hits, record)
		} else if record.Ended != ledger.Cut {
			misses = append(misses, record)
		}
	}
	return hits, misses, all
}

// pin gives the entry the smallest plan that shows its damage every time, or else its own.
// A run of a smaller plan then stands for it, so that the history and the plan agree. It
// reports whether its own plan has been replayed.
func (c *confirmation) pin(e *Entry, shrinks bool) (isReplayed bool) {
	hits, misses, isReplayed := c.replay(c.reached)
	e.Pinned, e.Reproduced = c.reached.plan, reports.Reproduced{Runs: len(hits) + len(misses), Hits: len(hits)}
	if len(misses) > 0 {
		e.Random = remember(&c.random, misses[0], func() string { return whatDiffers(c.entry.Record, misses[0]) })
	}
	if !shrinks {
		return isReplayed
	}
	small, isKnown := c.shrink(c.reached)
	if !isKnown || small == c.reached {
		return isReplayed
	}
	if hits, _, _ = c.replay(small); len(hits) == Replays {
		e.Record, e.Ended, e.Judgement, e.base = hits[0], hits[0].Ended, hits[0].Judgement, small.expects.last.base
		e.Pinned, e.Reproduced, e.Random = small.plan, reports.Reproduced{Runs: Replays, Hits: Replays}, ""
	}
	return isReplayed
}
