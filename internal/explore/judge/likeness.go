package judge

import (
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// shardOf shares plans out by what they do, so that shards agree even if one of
// them saw a write that the others did not. Shards count from 1.
func shardOf(p plan.Plan, shards int) int {
	hash := fnv.New32a()
	fmt.Fprint(hash, p.Workload, pattern.Story(p))
	return int(hash.Sum32()>>8)%max(shards, 1) + 1
}

// likeness is equal for plans whose faults meet the same steps, from the same state
// that was reached by as many creations and deletions. Of a pair's first fault,
// only the sort counts: the write that the second waits for shows the state.
func likeness(p plan.Plan, base *baseline.Baseline) string {
	if p.Situation != nil {
		return plan.Key([]*plan.Situation{p.Situation}) + plan.Key(p.Steps)
	}
	faults, rounds := slices.Clone(p.Faults), plan.Rounds(p.Steps)
	first, last := plan.RoundOf(rounds, faults[0].Step), plan.RoundOf(rounds, faults[0].LastStep())
	// What follows the start, or goes back, or is the point of the plan, is a part of it.
	if first == 0 || faults[0].Back > 0 || len(p.Steps) != len(base.Steps) || pattern.IsUpgrade(p) {
		return plan.Key(faults) + plan.Key(p.Steps)
	}
	if len(faults) > 1 {
		faults[0] = plan.Fault{Pattern: faults[0].Pattern, Variant: faults[0].Variant, Actor: faults[0].Actor}
	}
	for i := range faults {
		faults[i].Step, faults[i].Through = 0, 0
	}
	before := sha256.Sum256(history.ValueOf(base.Reference.Steps[first-1]))
	return fmt.Sprintf("%x%s%s", before, plan.Key(faults), plan.Key(p.Steps[rounds[first].First-1:rounds[last].Last()]))
}
