package judge

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/invariants"
)

// maxSearches is how often a call is looked for, since a run may go another way.
const maxSearches = 3

// explanation is what one run tells of the cause of one damage.
type explanation struct {
	cause.Cause
	// isBlamed tells that a fault of its plan had acted before the damage.
	isBlamed bool
	// end is what the log shows of a program that panicked or exited.
	end locate.Location
	// searches has the runs that look for each call.
	searches map[*cause.Call][]*ledger.Request
}

type causeKey struct {
	record *ledger.Record
	damage Damage
}

// explain reads the run of an entry, which is of its pinned plan.
func (w *workload) explain(e *Entry, d Damage) *explanation {
	return remember(&w.causes, causeKey{e.Record, d}, func() *explanation { return w.explainAnew(e, d) })
}

func (w *workload) explainAnew(e *Entry, d Damage) *explanation {
	v := e.ViolationsOf(d)[0]
	run, ok := w.j.runOf(e.Record)
	if ok {
		run.History, _ = ledger.WithChecks(run.History, e.Later) // The entry was judged by them.
	}
	if run.History == nil {
		return &explanation{Cause: cause.Cause{Summary: v.Summary}}
	}
	x := &explanation{Cause: cause.Of(e.Pinned, run, v, e.base)}
	if x.isBlamed = isBlamed(e.Pinned, run, v, x.Cause); !x.isBlamed && !e.Pinned.IsPlain() {
		x.Cause = cause.Of(plan.Plan{Steps: e.Pinned.Steps}, run, v, e.base)
	}
	if x.Ended != nil {
		x.end = locate.End(e.Record.Dir, *x.Ended)
	}
	return x
}

// isBlamed reports whether a fault had acted before a violation. A check cites each that had fired by then.
func isBlamed(p plan.Plan, run baseline.Run, v invariants.Violation, c cause.Cause) bool {
	last := c.At.Events - 1
	for _, cited := range v.Evidence {
		if f := run.History.Events[cited.Event].Fault; f != nil && f.Phase == history.Fired {
			return !p.IsPlain()
		}
		last = max(last, cited.Event)
	}
	if !pattern.Bind(p).BySteps {
		return false
	}
	before := plan.RoundOf(plan.Rounds(p.Steps), p.FirstStep()) - 1
	return before < len(run.Settled) && last >= run.Settled[before].Events
}

// identify returns the id of an entry's damage, which depends on no other plan, so that
// it is the same in every shard. It reports false while a run to place it is lacking.
func (w *workload) identify(e *Entry, d Damage) (id string, isPlaced bool) {
	x := w.explain(e, d)
	seen, isPlaced := x.end, true
	switch {
	case x.Ended != nil:
	case !x.ByPlace:
		return findingid.New(x.Kind, "any"), true
	case x.Damaging != nil && w.j.stackless[x.Damaging.Actor], x.Omitted != nil && w.j.stackless[x.Omitted.Actor]:
		seen.Reached = true
	case x.Damaging != nil:
		seen, isPlaced = w.locate(e, x, x.Damaging)
	case x.Omitted != nil:
		seen, isPlaced = w.locate(e, x, x.Omitted)
	}
	switch {
	case len(seen.Frames) > 0:
		return findingid.New(x.Kind, seen.Place()), isPlaced
	case seen.Reached && !seen.InDoubt:
		return findingid.New(x.Kind, "about "+x.Subject), isPlaced
	}
	return findingid.New(x.Kind, ""), isPlaced
}

// locate returns what a program shows at one of an explanation's calls, and whether that is final.
func (w *workload) locate(e *Entry, x *explanation, call *cause.Call) (seen locate.Location, isFinal bool) {
	for _, r := range remember(&x.searches, call, func() []*ledger.Request { return w.searchesFor(e, x, call) }) {
		record := w.j.need(r, ledger.Soon)
		if record == nil {
			return seen, false
		}
		if record.Located.Reached {
			seen = record.Located
		}
		if seen.Reached && !seen.InDoubt {
			break
		}
	}
	if seen.Reached && !seen.IsGo {
		seen.InDoubt, w.j.stackless[call.Actor] = false, true
	}
	return seen, true
}

func (w *workload) searchesFor(e *Entry, x *explanation, call *cause.Call) (searches []*ledger.Request) {
	p := e.Pinned
	if call == x.Omitted { // Only a run without a fault makes it.
		p = plan.Plan{Workload: p.Workload, Steps: x.OmittedIn.Steps, Partial: true, Foreign: p.Foreign}
	}
	r := ledger.Request{Why: ledger.Locate, Plan: p, Pace: w.pace, Call: call, ID: p.Workload + "/" + p.Patterns() + "/locate", Exclusive: e.Record.Exclusive}
	if call == x.Omitted {
		r.Base = x.OmittedIn
	} else if !p.IsPlain() {
		r.Base = e.base
	}
	for r.N = range maxSearches {
		searches = append(searches, w.j.keyed(r))
	}
	return searches
}

// Site is a place in a program that has a part in a finding.
type Site struct {
	Title string
	locate.Location
}

// sites returns those that have been found, and whether those are all.
func (w *workload) sites(e *Entry, x *explanation) (sites []Site, all bool) {
	if all = true; len(x.end.Frames) > 0 {
		sites = append(sites, Site{"The panic", x.end})
	}
	titles := []string{"The call that did the damage, ", "The faulted call, ", "The write that was left out, "}
	for i, call := range []*cause.Call{x.Damaging, x.Faulted, x.Omitted} {
		if call != nil {
			seen, isFinal := w.locate(e, x, call)
			sites, all = append(sites, Site{titles[i] + call.String(), seen}), all && isFinal
		}
	}
	return slices.DeleteFunc(sites, func(s Site) bool { return !s.Reached }), all
}
