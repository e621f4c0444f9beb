// Package search runs an exploration: it learns each workload's baseline, orders
// and shares out the plans, runs them, and has what they show confirmed.
package search

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
)

// Options configure a search.
type Options struct {
	Patterns []pattern.Pattern
	// Out keeps the histories. Scratch is for the runs that only confirm.
	Out, Scratch string
	// Shard, from 1 to Shards, picks a share of the plans.
	Shard, Shards int
	// Budget bounds all but the workloads' runs without a fault. Zero is no limit.
	Budget   time.Duration
	Progress io.Writer
	// Confirmed, if set, is called for each finding and level as soon as it is confirmed,
	// and what it returns goes to Progress. It is called again, unheard, if a smaller
	// plan then takes the entry's folder.
	Confirmed func(triage.Finding) string
}

// Report is what a search gave.
type Report struct {
	Entries []*triage.Entry
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int
	// Coverage tells what was left uncompared, Notes what weakened the search, and
	// Problems why it proves too little to pass.
	Coverage, Notes, Problems []string
}

// Search is one exploration or replay.
type Search struct {
	config   *config.Config
	runner   *trial.Runner
	options  Options
	progress *progress
	began    time.Time
	dirs     atomic.Int64

	// tried has the state and the faults of each plan that has been queued.
	tried sync.Map
	// stackless has the actors that print no stacks.
	stackless sync.Map
}

// New starts the budget's clock.
func New(c *config.Config, runner *trial.Runner, options Options) *Search {
	s := &Search{config: c, runner: runner, options: options, progress: &progress{out: options.Progress}, began: time.Now()}
	if options.Progress == nil {
		s.progress.out = io.Discard
	}
	if at := slices.IndexFunc(c.Services, config.Service.HasFixedPort); at >= 0 {
		s.progress.say("the service %s has a fixed port, so plans run one at a time; to run them side by side, give it ${PORT_1}", c.Services[at].Name)
	} else if runner.IsSerial() {
		s.saySerial("the operator has fixed ports")
	}
	if reason := runner.WhyLoopback(); reason != nil {
		s.progress.say("pods and Services have loopback addresses, which may reach this machine's listeners and cannot be endpoints (%v); "+
			"container: true avoids that, and cluster.network: host accepts it", reason)
	}
	if len(c.LeftOut) > 0 {
		s.progress.say("left out of the manifests: %s", trimBrackets(fmt.Sprintf("%q", c.LeftOut)))
	}
	return s
}

func trimBrackets(list string) string { return list[1 : len(list)-1] }

func (s *Search) saySerial(reason string) {
	s.progress.say("%s, so plans run one at a time; to run them side by side, give it ${PORT_1} and so on, or set container: true", reason)
}

// Explore tries the plans of every workload.
func (s *Search) Explore(ctx context.Context) Report {
	workloads := triage.InParallel(len(s.config.Workloads), func(i int) *workload {
		return s.learnWorkload(ctx, plan.Plan{Workload: s.config.Workloads[i].Name, Steps: s.config.Workloads[i].Steps}, s.config.Settle)
	})
	// Which of two equal plans runs must not depend on timing.
	for _, w := range workloads {
		w.propose()
	}
	workloads = triage.InParallel(len(workloads), func(i int) *workload { return s.finish(ctx, workloads[i]) })
	report := s.report(workloads)
	// A run without a fault that is listed for its warning is no plan.
	plans := slices.DeleteFunc(slices.Clone(report.Entries), func(e *triage.Entry) bool { return len(e.Plan.Faults) == 0 && e.Verdict == invariants.Held })
	report.Problems = Problems(plans, s.config.MaxSkipped, s.options.Shards > 1)
	s.audit(workloads, &report)
	return report
}

// finish runs a workload's plans, and does it all again if its times turn out to be
// too short. That ends, since the deadline is raised only once, and the patience only to it.
func (s *Search) finish(ctx context.Context, w *workload) *workload {
	for hasty, isHasty := w.runPlans(ctx); isHasty; hasty, isHasty = w.runPlans(ctx) {
		w = s.startOver(ctx, w, hasty)
		w.propose()
	}
	return w
}

func (s *Search) startOver(ctx context.Context, w *workload, hasty hastyError) *workload {
	s.progress.forget(w.whole.Workload)
	s.progress.say("%s: %s; set that to save the time", w.whole.Workload, hasty)
	for _, e := range w.entries {
		if e.Dir != "" {
			_ = trial.Discard(e.Dir) // What stays is overwritten, or only takes up room.
		}
	}
	for _, key := range w.triedKeys {
		s.tried.Delete(key)
	}
	return s.learnWorkload(ctx, w.whole, hasty.times)
}

// Replay runs plans, whose workloads must differ in name. If a plan's trigger is
// gone, as after a fix, it explores the plan's patterns on the plan's steps instead.
func (s *Search) Replay(ctx context.Context, plans ...plan.Plan) Report {
	all := Report{Pruned: map[string]int{}}
	for i, report := range triage.InParallel(len(plans), func(i int) Report {
		// What one plan has tried says nothing of another.
		own := &Search{config: s.config, runner: s.runner, options: s.options, progress: s.progress, began: s.began}
		own.options.Scratch = s.scratchDir()
		report := own.replay(ctx, plans[i])
		report.Problems = Problems(report.Entries, s.config.MaxSkipped, s.options.Shards > 1)
		return report
	}) {
		for reason, n := range report.Pruned {
			all.Pruned[reason] += n
		}
		for _, problem := range report.Problems {
			if len(plans) > 1 {
				problem = plans[i].Place.File + ": " + problem
			}
			all.Problems = append(all.Problems, problem)
		}
		all.Entries, all.Notes = append(all.Entries, report.Entries...), append(all.Notes, report.Notes...)
		all.Coverage = append(all.Coverage, slices.DeleteFunc(report.Coverage, func(line string) bool { return slices.Contains(all.Coverage, line) })...)
	}
	return all
}

func (s *Search) replay(ctx context.Context, p plan.Plan) Report {
	whole := p
	if whole.Faults = nil; pattern.Bind(p).Expect != nil {
		whole.Steps, whole.Partial = p.Steps[:pattern.Bind(p).From-1], true
	}
	w := s.learnWorkload(ctx, whole, s.config.Settle)
	if w.explainReference(ctx); len(p.Faults) == 0 || w.base == nil {
		w.keepReference()
		return s.report([]*workload{w})
	}
	e, hasty, isHasty := w.replay(ctx, p)
	for isHasty && w.base != nil {
		w = s.startOver(ctx, w, hasty)
		if w.explainReference(ctx); w.base != nil {
			e, hasty, isHasty = w.replay(ctx, p)
		}
	}
	if w.base == nil || e.Reason == "" || e.Err != nil || e.DiffersAt >= 0 || len(whole.Steps) < len(p.Steps) {
		return s.report([]*workload{w})
	}
	s.progress.forget(p.Workload)
	_ = trial.Discard(e.Dir)
	w.entries = slices.DeleteFunc(w.entries, func(other *triage.Entry) bool { return other == e })
	s.options.Patterns = slices.DeleteFunc(pattern.All(), func(other pattern.Pattern) bool {
		return !slices.ContainsFunc(p.Faults, func(f plan.Fault) bool { return f.Pattern == other.Name })
	})
	w.propose()
	report := s.report([]*workload{s.finish(ctx, w)})
	report.Notes = append(report.Notes, fmt.Sprintf("%s: the plan no longer applies (%s), so every %s plan of its steps was tried", p.Workload, e.Reason, p.Patterns()))
	return report
}

func (s *Search) report(workloads []*workload) Report {
	report := Report{Pruned: map[string]int{}}
	for _, w := range workloads {
		slices.SortStableFunc(w.entries, func(a, b *triage.Entry) int { return a.Order - b.Order })
		report.Entries = append(report.Entries, w.entries...)
		for _, reason := range slices.Sorted(maps.Keys(w.pruned)) {
			report.Pruned[reason] += w.pruned[reason]
		}
		for _, line := range w.coverage {
			report.Coverage = append(report.Coverage, w.whole.Workload+": "+line)
		}
		for _, line := range w.notes {
			report.Notes = append(report.Notes, w.whole.Workload+": "+line)
		}
	}
	report.Coverage = append(report.Coverage, s.uncompared(workloads)...)
	return report
}

func (s *Search) scratchDir() string {
	return filepath.Join(s.options.Scratch, strconv.FormatInt(s.dirs.Add(1), 10))
}

// withinBudget returns a context that ends with the budget.
func (s *Search) withinBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.options.Budget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, s.began.Add(s.options.Budget), trial.ErrBudget)
}

// hasTimeFor reports whether the budget leaves so much, or a third of it if that is less.
func (s *Search) hasTimeFor(d time.Duration) bool {
	return s.options.Budget == 0 || time.Since(s.began)+min(d, s.options.Budget/3) < s.options.Budget
}
