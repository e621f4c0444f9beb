package explore

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// survey is what exploring one workload gave.
type survey struct {
	entries []*entry
	pruned  map[string]int
	notes   []string
}

func (x *explorer) explore(ctx context.Context, workload config.Workload) survey {
	whole := config.Plan{Workload: workload.Name, Steps: workload.Steps}
	for settle := x.config.Settle; ; settle.Patience = settle.Deadline {
		base, failure := x.baselineOf(ctx, whole, settle)
		if base == nil {
			return survey{entries: []*entry{failure}}
		}
		plans := enumerate(x.config, workload, base)
		s := survey{pruned: plans.pruned}
		for _, plan := range plans.plans {
			if x.isMine(plan) {
				s.entries = append(s.entries, &entry{candidate: plan})
			}
		}
		for _, doubt := range base.doubts() {
			s.notes = append(s.notes, workload.Name+": "+doubt)
		}
		x.runPlans(ctx, s.entries, base)
		if x.confirmUnlessHasty(ctx, s.entries, whole, base) {
			return s
		}
		x.progress.forget(s.entries)
		x.progress.say("%s: the operator acts on a timer, so it is explored again with settle.patience: %s; set that to save the time", workload.Name, settle.Deadline)
	}
}

// baselineOf returns either the baseline, or the entry of a fault-free run that
// did not hold.
func (x *explorer) baselineOf(ctx context.Context, plan config.Plan, settle config.Settle) (*baseline, *entry) {
	x.progress.say("%s: %d runs without a fault", plan.Workload, x.config.References)
	base, runs, err := x.learn(ctx, plan, settle, false, filepath.Join(x.out, plan.Workload, string(config.Reference)))
	if base != nil && err == nil {
		return base, nil
	}
	plan.Fault = config.Fault{Pattern: config.Reference}
	at := slices.IndexFunc(runs, outcome.isViolated)
	if at < 0 {
		at = max(0, slices.IndexFunc(runs, func(run outcome) bool { return run.Verdict != invariants.Held }))
	}
	failure := &entry{
		candidate: candidate{Plan: plan, id: fmt.Sprintf("%s/%s/%d", plan.Workload, config.Reference, at+1)},
		outcome:   runs[at], pinned: plan, ran: runs[at].seconds > 0,
		reproduced: reports.Reproduced{Runs: len(runs), Hits: len(slices.DeleteFunc(slices.Clone(runs), func(run outcome) bool { return !run.isViolated() }))},
	}
	if err != nil {
		failure.Judgement = invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
	}
	return nil, failure
}

// isMine shares plans out by what they do, so that shards agree even if one of
// them saw a write that the others did not.
func (x *explorer) isMine(plan candidate) bool {
	if x.options.Shards <= 1 {
		return true
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, plan.Workload, plan.Fault)
	return int(hash.Sum32()>>8)%x.options.Shards == x.options.Shard-1
}

// runPlans takes the patterns in turn, so that a budget cuts each of them alike.
func (x *explorer) runPlans(ctx context.Context, entries []*entry, base *baseline) {
	number := func(e *entry) int {
		n, _ := strconv.Atoi(filepath.Base(e.id))
		return n
	}
	x.progress.add(len(entries))
	var group errgroup.Group
	switch {
	case x.serial.Load():
		group.SetLimit(1)
	case base.exclusive:
		group.SetLimit(x.clusters.Exclusive())
	default:
		group.SetLimit(cap(x.lanes))
	}
	for _, e := range slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int { return cmp.Compare(number(a), number(b)) }) {
		group.Go(func() error {
			switch {
			case e.invalid != "":
				e.Judgement = invariants.Judgement{Verdict: invariants.Skipped, Reason: e.invalid}
			case ctx.Err() != nil:
				e.Judgement = invariants.Judgement{Verdict: invariants.Error, Reason: "interrupted before it ran"}
			case x.overBudget():
				e.cut, e.Judgement = true, invariants.Judgement{Verdict: invariants.Skipped, Reason: "the budget ran out"}
			default:
				e.outcome = x.try(ctx, attempt{id: e.id, dir: filepath.Join(x.out, e.id), plan: e.Plan, base: base, exclusive: base.exclusive, settle: base.settle})
				e.ran = e.seconds > 0
			}
			x.progress.finished(e)
			return nil
		})
	}
	_ = group.Wait() // Each entry has its own verdict.
}

// confirmUnlessHasty reports false if the reference turns out to be premature.
func (x *explorer) confirmUnlessHasty(ctx context.Context, entries []*entry, whole config.Plan, base *baseline) bool {
	steps := -1
	for _, e := range entries {
		if e.isViolated() && len(e.differences) > 0 {
			steps = max(steps, e.settled[len(e.settled)-1].Step)
		}
	}
	if groups := byDamage(entries); len(groups) > 0 {
		x.progress.say("%s: replaying and shortening what was found", whole.Workload)
	}
	confirming, stop := context.WithCancel(ctx)
	defer stop()
	var confirmed sync.WaitGroup
	confirmed.Go(func() { x.confirm(confirming, entries, base) })
	var hasty bool
	var control outcome
	if steps >= 0 {
		if hasty, control = x.control(ctx, config.Plan{Workload: whole.Workload, Steps: whole.Steps[:steps]}, base); hasty {
			stop()
		}
	}
	if confirmed.Wait(); !hasty {
		discount(entries, control)
	}
	return !hasty
}

// replay runs one plan. If its trigger is gone, as after a fix, it explores the
// plan's pattern on the plan's steps instead.
func (x *explorer) replay(ctx context.Context, plan config.Plan) survey {
	for settle := x.config.Settle; ; settle.Patience = settle.Deadline {
		base, failure := x.baselineOf(ctx, plan, settle)
		if base == nil {
			return survey{entries: []*entry{failure}}
		}
		e := &entry{candidate: candidate{Plan: plan, id: fmt.Sprintf("%s/%s/1", plan.Workload, plan.Fault.Pattern)}, pinned: plan}
		if plan.Fault.Pattern == config.Reference { // It has just been run.
			e.Judgement, e.ran = invariants.Judgement{Verdict: invariants.Held}, true
			return survey{entries: []*entry{e}}
		}
		x.runPlans(ctx, []*entry{e}, base)
		e.reproduced = reports.Reproduced{Runs: 1, Hits: 1}
		if e.Verdict == invariants.Skipped {
			x.progress.forget([]*entry{e})
			x.config.Patterns, x.config.Settle = []config.Pattern{plan.Fault.Pattern}, settle
			s := x.explore(ctx, config.Workload{Name: plan.Workload, Steps: plan.Steps})
			s.notes = append(s.notes, fmt.Sprintf("the plan no longer applies (%s), so every %s plan of its steps was tried", e.Reason, plan.Fault.Pattern))
			return s
		}
		if len(e.differences) == 0 {
			return survey{entries: []*entry{e}}
		}
		if hasty, control := x.control(ctx, plan, base); !hasty {
			discount([]*entry{e}, control)
			return survey{entries: []*entry{e}}
		}
		x.progress.forget([]*entry{e})
	}
}
