package pattern

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// ProposeInRecovery lists the plans that add a second fault to one that held: on
// each write that only the recovery from the first made, as its run shows.
func ProposeInRecovery(patterns []Pattern, base *baseline.Baseline, first Candidate, run baseline.Run) []Candidate {
	if first.Situation != nil || first.IsOnGenerated() {
		return nil
	}
	f, bound := first.Faults[0], Bind(first.Plan)
	round := plan.RoundOf(base.Rounds, f.Step)
	if len(first.Faults) > 1 || len(first.Steps) != len(base.Steps) || f.Through+f.Branch > 0 || round < 1 || bound.Oracle.Check != "" ||
		f.Pattern == podDisruption.Name {
		return nil
	}
	stable := state.Replay(run.Setting, run.History.Events).Namer(base.Reference.Masks)
	writes := baseline.CallsIn(run.History, check.Stretch{From: run.Settled[round].Began, To: run.Settled[round].Events}, run.Actors, stable).Writes
	writes = slices.DeleteFunc(writes, func(write baseline.Call) bool { return slices.ContainsFunc(base.Traces[round].Seen, write.Is) })
	// How often a recovery repeats a write is chance, so the first stands for all.
	repeated := map[baseline.Request]bool{}
	writes = slices.DeleteFunc(writes, func(write baseline.Call) bool {
		defer func() { repeated[write.Request()] = true }()
		return repeated[write.Request()]
	})
	number, _ := strconv.Atoi(path.Base(first.ID))
	var pairs []Candidate
	for _, second := range patterns {
		if !slices.Contains([]string{crash.Name, lostReply.Name, failedWrite.Name}, second.Name) {
			continue
		}
		// A pair's number starts with that of its first plan, so that shards cannot collide.
		for i, write := range writes[:min(len(writes), 99)] {
			pair := Candidate{Plan: first.Plan, Order: 1_000_000 + first.Order, IsSampled: first.IsSampled}
			pair.Faults = []plan.Fault{f, {Pattern: second.Name, Step: f.Step, Call: &write.Trigger}}
			if write.Actor != traffic.Operator {
				pair.Faults[1].Actor = write.Actor
			}
			pair.ID = fmt.Sprintf("%s/%s/%d", pair.Workload, pair.Patterns(), 100*number+i+1)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
