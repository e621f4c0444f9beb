package triage

import (
	"context"
	"slices"
	"sync"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// Replays is how often a finding is run again.
const Replays = 3

// Run is a run that only serves to confirm.
type Run struct {
	trial.Outcome
	Dir string
}

// Confirmer shrinks and replays the plan of an entry.
type Confirmer struct {
	// Run runs a plan, with the baseline of its own steps.
	Run func(context.Context, plan.Plan) Run
	// Want is what a run must show to count.
	Want []Damage
	// Hurry skips the shrinking.
	Hurry bool
	// Replayed, if set, is called once the entry's own plan is pinned, while the shrinking goes on.
	Replayed func()
}

func (c Confirmer) shows(run Run) bool {
	found := Damages(run.Judgement)
	return !slices.ContainsFunc(c.Want, func(want Damage) bool { return !slices.Contains(found, want) })
}

// Confirm pins the smallest plan that shows the entry's damage every time, or else
// the entry's own. If that plan's steps have other numbers, one of its runs
// takes the place of the entry's, so that the history and the plan agree.
func (c Confirmer) Confirm(ctx context.Context, e *Entry) error {
	reached := c.upToDamage(e)
	var small plan.Plan
	var hits []Run
	var shrinking sync.WaitGroup
	if !c.Hurry {
		shrinking.Go(func() {
			var isSmaller bool
			if small, isSmaller = c.shrink(ctx, reached); isSmaller {
				hits, _ = c.replay(ctx, small)
			}
		})
	}
	own, misses := c.replay(ctx, reached)
	if e.Pinned, e.Reproduced = reached, (reports.Reproduced{Runs: len(own) + len(misses), Hits: len(own)}); len(misses) > 0 {
		e.Random = whatDiffers(e.Outcome, misses[0].Outcome)
	}
	if c.Replayed != nil {
		c.Replayed()
	}
	if shrinking.Wait(); len(hits) < Replays {
		return nil
	}
	e.Pinned, e.Reproduced, e.Outcome, e.Random = small, reports.Reproduced{Runs: Replays, Hits: Replays}, hits[0].Outcome, ""
	return trial.Replace(e.Dir, hits[0].Dir)
}

func (c Confirmer) needsTheEnd() bool {
	return slices.ContainsFunc(c.Want, func(d Damage) bool { return d.Check == invariants.Eventually{}.Name() })
}

// upToDamage drops the steps that the run never reached.
func (c Confirmer) upToDamage(e *Entry) plan.Plan {
	p, rounds := e.Plan, plan.Rounds(e.Steps)
	last := len(e.Run.Settled) // It ended within this round, or at the end of the one before.
	if e.DiffersAt == last-1 {
		last--
	}
	for _, f := range p.Faults {
		last = max(last, plan.RoundOf(rounds, f.LastStep()), 1)
	}
	if last < len(rounds)-1 && !c.needsTheEnd() {
		p.Steps, p.Partial = p.Steps[:rounds[last].Last()], true
	}
	return p
}

func (c Confirmer) replay(ctx context.Context, p plan.Plan) (hits, misses []Run) {
	for _, run := range InParallel(Replays, func(int) Run { return c.Run(ctx, p) }) {
		if c.shows(run) {
			hits = append(hits, run)
		} else if ctx.Err() == nil { // One that was cut short is none.
			misses = append(misses, run)
		}
	}
	return hits, misses
}

// InParallel returns do(0) to do(n-1).
func InParallel[T any](n int, do func(int) T) []T {
	results := make([]T, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { results[i] = do(i) })
	}
	running.Wait()
	return results
}
