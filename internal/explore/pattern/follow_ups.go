package pattern

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// ProposeOnGenerated lists the plans with a fault on the steps of a generated workload that held. own is the
// baseline of the user's workload, and generated that of these steps. Steps that make the actors
// write no more than one of the user's does have had their faults.
func ProposeOnGenerated(picked Selection, c *config.Config, own, generated *baseline.Baseline, held Candidate) (plans []Candidate) {
	faults := picked.Only(crash.Name, lostReply.Name, failedWrite.Name, staleCache.Name, slowPods.Name)
	if held.Situation.Name == overlappedRequests.Name {
		faults = All().Only(overtake.Name)
	}
	p := &Proposals{Config: c, Whole: held.Plain(), Base: generated}
	p.Propose(faults)
	number, _ := strconv.Atoi(path.Base(held.ID))
	for _, next := range p.Candidates {
		f := next.Faults[0]
		writes := writesIn(generated, f.Step)
		isKnown := f.Branch == 0 && slices.ContainsFunc(own.Rounds[1:], func(r plan.Round) bool { return sets.New(writesIn(own, r.First)...).HasAll(writes...) })
		if isKnown || !isWorthTrying(next, held) || len(plans) == 99 {
			continue
		}
		if f.Branch == 0 {
			f.Step, f.Through = 0, min(f.Through, 1)
		}
		next.Likeness, next.Order = fmt.Sprint(writes)+plan.Key([]plan.Fault{f}), 1_000_000+held.Order
		// Its number starts with that of its workload, so that shards cannot collide.
		next.ID = fmt.Sprintf("%s/%s+%s/%d", held.Workload, held.Situation.Name, f.Pattern, 100*number+len(plans)+1)
		plans = append(plans, next)
	}
	return plans
}

func isWorthTrying(c, held Candidate) bool {
	f := c.Faults[0]
	switch {
	case f.Step < held.Situation.Step || f.Actor == traffic.User || c.Invalid != "":
		return false
	case f.Pattern == overtake.Name:
		return f.Branch > 0
	case f.Call != nil && f.Call.Occurrence > 1: // One run does not tell which repeats are chance.
		return false
	case c.Steps[f.Step-1].Restore != nil: // It restarts the actors, which ends any other fault.
		return f.Call != nil
	}
	return true
}

// writesIn returns the sorts of write that the actors make in a round.
func writesIn(b *baseline.Baseline, step int) (writes []string) {
	for _, write := range b.Traces[plan.RoundOf(b.Rounds, step)].Writes {
		writes = append(writes, fmt.Sprintln(write.Actor, write.Store, write.Verb, write.Kind, write.Subresource))
	}
	slices.Sort(writes)
	return slices.Compact(writes)
}
