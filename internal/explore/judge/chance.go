package judge

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
)

// momentOf names the call that a plan's only fault waits for, or returns "".
func momentOf(c *candidate) string {
	if !c.isFirstOrder() || c.Situation != nil || c.Faults[0].Call == nil {
		return ""
	}
	f := c.Faults[0]
	return fmt.Sprintln(c.Workload, f.Step, f.Branch, f.Actor, *f.Call)
}

// missedMoments returns a function that reports whether another plan has waited for a plan's call in vain.
func missedMoments(slots []*slot) func(*slot) bool {
	missed := map[string]bool{}
	for _, s := range slots {
		if s.entry.Ended == ledger.Unfired {
			missed[s.worth.moment] = true
		}
	}
	return func(s *slot) bool { return s.worth.moment != "" && missed[s.worth.moment] }
}

// isChance reports whether a fault waits for the last repeat that all references made
// of a write which some of them made more often. The next run may well make it less often.
func isChance(f plan.Fault, base *baseline.Baseline) bool {
	round := plan.RoundOf(base.Rounds, f.Step)
	if f.Call.Occurrence < 2 || f.Branch > 0 || round < 0 || round >= len(base.Traces) {
		return false
	}
	next := baseline.Call{Actor: f.ActorName(), Trigger: *f.Call}
	next.Occurrence++
	return slices.ContainsFunc(base.Traces[round].Seen, next.Is) && !slices.ContainsFunc(base.Traces[round].Writes, next.Is)
}
