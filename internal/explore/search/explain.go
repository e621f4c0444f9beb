package search

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/reports"
)

// maxSearches is how often a call is looked for, since a run may go another way.
const maxSearches = 3

// causeOf reads the entry's history, which is of the given plan.
func (w *workload) causeOf(ctx context.Context, e *triage.Entry, p plan.Plan, damage triage.Damage) cause.Cause {
	var base *baseline.Baseline
	if len(p.Faults) > 0 {
		l, _ := w.baselineFor(ctx, p, false)
		base = l.Baseline
	}
	return cause.Of(context.WithoutCancel(ctx), p, e.Run, e.ViolationsOf(damage)[0], base)
}

// identify gives each of the entry's damages its id. That depends on no other
// plan, so that it is the same in every shard.
func (w *workload) identify(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	e.Explanations = map[triage.Damage]*triage.Explanation{}
	for _, damage := range damages {
		c := w.causeOf(ctx, e, e.Plan, damage)
		e.Explanations[damage] = &triage.Explanation{ID: findingid.New(c.Kind, w.placeOf(ctx, e, c)), Cause: c}
	}
}

// placeOf returns what tells a cause from others of its kind, or "" if that could not be found out.
func (w *workload) placeOf(ctx context.Context, e *triage.Entry, c cause.Cause) string {
	var seen locate.Location
	depth := 1
	switch {
	case c.Ended != "":
		seen = locate.End(e.Run.History, e.Dir, c.Ended)
	case !c.ByPlace:
		return "any"
	case c.Damaging != nil && w.search.lacksStacks(c.Damaging.Actor), c.Omitted != nil && w.search.lacksStacks(c.Omitted.Actor):
		seen.Reached = true
	case c.Damaging != nil:
		seen = w.locate(ctx, e.Plan, *c.Damaging)
	case c.Omitted != nil:
		// What leaves a write out is rather the caller of the function that makes it.
		seen, depth = w.locateOmitted(ctx, c), 2
	}
	switch {
	case len(seen.Frames) > 0:
		return seen.Place(depth)
	case seen.Reached && !seen.InDoubt:
		return "about " + c.Subject
	}
	return ""
}

func (s *Search) lacksStacks(actor string) bool {
	_, lacks := s.stackless.Load(actor)
	return lacks
}

// locate runs a plan up to a call, at most once for each plan and call. Those runs are never judged.
func (w *workload) locate(ctx context.Context, p plan.Plan, call cause.Call) locate.Location {
	once, _ := w.locations.LoadOrStore(fmt.Sprintf("%s %s %#v", plan.Key(p.Steps), plan.Key(p.Faults), call), sync.OnceValue(func() (seen locate.Location) {
		for try := 0; try < maxSearches && ctx.Err() == nil && (!seen.Reached || seen.InDoubt); try++ {
			if again := w.locateOnce(ctx, p, call); again.Reached {
				seen = again
			}
		}
		if seen.Reached && !seen.IsGo {
			seen.InDoubt = false
			w.search.stackless.Store(call.Actor, true)
		}
		return seen
	}))
	look, _ := once.(func() locate.Location)
	return look()
}

func (w *workload) locateOnce(ctx context.Context, p plan.Plan, call cause.Call) locate.Location {
	base := learnt{exclusive: w.exclusive}
	if w.base != nil {
		base, _ = w.baselineFor(ctx, p, false)
	}
	dir, bound := w.search.scratchDir(), pattern.Bind(p)
	defer os.RemoveAll(dir)
	return locate.Call(call, dir, func(hold trial.Fault) {
		w.search.runner.Run(ctx, trial.Attempt{
			ID: p.Workload + "/" + p.Patterns() + "/locate", Dir: dir, Plan: p, Faults: append([]trial.Fault{hold}, bound.Faults...),
			Base: base.Baseline, Oracle: bound.Oracle, Times: w.times, Exclusive: base.exclusive, Urgent: true,
		})
	})
}

func (w *workload) locateOmitted(ctx context.Context, c cause.Cause) locate.Location {
	return w.locate(ctx, plan.Plan{Workload: w.whole.Workload, Steps: c.OmittedIn.Steps, Partial: true}, *c.Omitted)
}

// siteSearch is how to find one site.
type siteSearch struct {
	title string
	look  func(context.Context) locate.Location
}

// prepareSites reads the entry's folder now, since shrinking may replace it, and
// returns what finds the lines.
func (w *workload) prepareSites(e *triage.Entry, c cause.Cause) func(context.Context) []reports.Site {
	var searches []siteSearch
	atCall := func(title string, call *cause.Call) {
		if call != nil {
			searches = append(searches, siteSearch{title + call.String(), func(ctx context.Context) locate.Location { return w.locate(ctx, e.Plan, *call) }})
		}
	}
	if c.Ended != "" {
		if end := locate.End(e.Run.History, e.Dir, c.Ended); len(end.Frames) > 0 {
			searches = append(searches, siteSearch{"The panic", func(context.Context) locate.Location { return end }})
		}
	}
	atCall("The call that did the damage, ", c.Damaging)
	atCall("The faulted call, ", c.Faulted)
	if c.Omitted != nil {
		searches = append(searches, siteSearch{"The write that was left out, " + c.Omitted.String(), func(ctx context.Context) locate.Location { return w.locateOmitted(ctx, c) }})
	}
	return func(ctx context.Context) (sites []reports.Site) {
		for i, seen := range triage.InParallel(len(searches), func(i int) locate.Location { return searches[i].look(ctx) }) {
			site := locate.Site(searches[i].title, seen, filepath.Dir(w.search.config.Path))
			if seen.Reached && !slices.ContainsFunc(sites, func(other reports.Site) bool { return locate.IsSame(site, other) }) {
				sites = append(sites, site)
			}
		}
		return sites
	}
}

// explain is for an entry that is neither shrunk nor repeated.
func (w *workload) explain(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	w.identify(ctx, e, damages)
	for _, x := range e.Explanations {
		x.Sites = w.prepareSites(e, x.Cause)(ctx)
	}
}

// explainUnfaulted is for a run without a fault, which its twins have confirmed.
func (w *workload) explainUnfaulted(ctx context.Context, e *triage.Entry, damages []triage.Damage) {
	w.explain(ctx, e, damages)
	for _, damage := range damages {
		w.search.announce(e, damage)
	}
}

// explainReference does nothing the second time, as when a replay goes on to explore.
func (w *workload) explainReference(ctx context.Context) {
	if w.reference.Explanations == nil {
		w.explainUnfaulted(ctx, w.reference, triage.Damages(w.reference.Judgement))
	}
}

// announce tells the user of a finding at once, unless it has been told.
func (s *Search) announce(e *triage.Entry, damage triage.Damage) (isNews bool) {
	if isNews = s.options.Confirmed != nil && s.progress.isNews(e.Explanations[damage].ID, damage.Level); isNews {
		s.progress.say("%s", s.options.Confirmed(triage.Finding{Damage: damage, Entries: []*triage.Entry{e}}))
	}
	return isNews
}
