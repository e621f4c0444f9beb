package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
)

// candidate is a plan with its place in the results.
type candidate struct {
	config.Plan
	id string
	// order is its place among all the plans of its workload, in any shard.
	order int
	// invalid says why the fault would change what the workload means.
	invalid string
}

// enumeration lists the plans of one workload.
type enumeration struct {
	config   *config.Config
	workload config.Workload
	base     *baseline

	plans []candidate
	// pruned counts the plans that cannot differ, by reason.
	pruned map[string]int
}

func enumerate(c *config.Config, workload config.Workload, base *baseline) *enumeration {
	e := &enumeration{config: c, workload: workload, base: base, pruned: map[string]int{}}
	for i := 1; i < len(base.rounds); i++ {
		e.onWrites(i)
		e.onWatches(i)
		e.onLinks(i)
		e.coalesce(i)
		e.timeTravel(i)
		if c.Operator.Replicas == 2 {
			e.add(config.Fault{Pattern: config.Failover, Step: base.rounds[i].number}, "")
			e.add(config.Fault{Pattern: config.Failover, Step: base.rounds[i].number, Pause: true}, "")
		}
	}
	// Numbers must not depend on timing, or shards would disagree.
	slices.SortStableFunc(e.plans, func(a, b candidate) int {
		rank := func(c candidate) int { return slices.Index(config.Patterns(), c.Fault.Pattern) }
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Fault.Step, b.Fault.Step), cmp.Compare(a.Fault.String(), b.Fault.String()))
	})
	counts := map[config.Pattern]int{}
	for i := range e.plans {
		pattern := e.plans[i].Fault.Pattern
		counts[pattern]++
		e.plans[i].order = i
		e.plans[i].id = fmt.Sprintf("%s/%s/%d", workload.Name, pattern, counts[pattern])
	}
	return e
}

func (e *enumeration) add(fault config.Fault, invalid string) {
	if slices.Contains(e.config.Patterns, fault.Pattern) {
		e.plans = append(e.plans, candidate{Plan: config.Plan{Workload: e.workload.Name, Fault: fault, Steps: e.workload.Steps}, invalid: invalid})
	}
}

func (e *enumeration) prune(pattern config.Pattern, count int, reason string) {
	if count > 0 && slices.Contains(e.config.Patterns, pattern) {
		e.pruned[reason] += count
	}
}

func (e *enumeration) onWrites(i int) {
	t, step := e.base.traces[i], e.base.rounds[i].number
	for _, pattern := range []config.Pattern{config.Crash, config.LostReply, config.FailedWrite} {
		e.prune(pattern, t.idle, "the write changed nothing")
		for _, w := range t.writes {
			e.add(config.Fault{Pattern: pattern, Step: step, Write: &w.Trigger, Conflict: pattern == config.FailedWrite && w.conditional}, "")
		}
	}
}

func (e *enumeration) onWatches(i int) {
	t := e.base.traces[i]
	e.prune(config.StaleCache, len(t.watching)-len(t.heard), "the watch had no event in the step")
	for _, w := range t.heard {
		e.add(config.Fault{Pattern: config.StaleCache, Step: e.base.rounds[i].number, Store: w.store, Kind: w.kind}, "")
	}
}

func (e *enumeration) onLinks(i int) {
	for _, store := range storesOf(e.config) {
		for _, pattern := range []config.Pattern{config.Partition, config.Latency} {
			if slices.Contains(e.base.traces[i].stores, store) {
				e.add(config.Fault{Pattern: pattern, Step: e.base.rounds[i].number, Store: store}, "")
			} else {
				e.prune(pattern, 1, "the link was idle in the step")
			}
		}
	}
}

func storesOf(c *config.Config) []string {
	var stores []string
	if c.Cluster != nil {
		stores = append(stores, history.Kubernetes)
	}
	if c.Postgres != nil {
		stores = append(stores, history.Postgres)
	}
	if c.Etcd != nil {
		stores = append(stores, history.Etcd)
	}
	return stores
}

func (e *enumeration) coalesce(i int) {
	if i+1 == len(e.base.rounds) {
		return
	}
	first, second := e.base.rounds[i], e.base.rounds[i+1]
	fault := config.Fault{Pattern: config.Coalesce, Step: first.number}
	switch {
	case len(first.steps) > 1 || second.steps[0].Finish != nil:
		e.prune(config.Coalesce, 1, "the second step waits for the operator")
	case len(e.base.traces[i].heard) == 0 || len(e.base.traces[i+1].heard) == 0:
		e.prune(config.Coalesce, 1, "the watch had no event in the step")
	case e.base.traces[i].finalized && undoes(second, first):
		e.add(fault, fmt.Sprintf("a finalizer holds %s, so it cannot be made again before the operator has seen its deletion", first.steps[0].Delete))
	default:
		e.add(fault, "")
	}
}

// undoes reports whether later applies the object that earlier deletes.
func undoes(later, earlier round) bool {
	deleted := earlier.steps[0].Delete
	return deleted != nil && later.steps[0].Apply != nil && slices.ContainsFunc(later.steps[0].Targets(), func(t config.Target) bool {
		return t.Kind == deleted.Kind && t.Namespace == deleted.Namespace && t.Name == deleted.Name
	})
}

func (e *enumeration) timeTravel(i int) {
	back, t := e.base.rounds[i], e.base.traces[i]
	later := slices.IndexFunc(e.base.rounds[i:], func(r round) bool { return undoes(r, back) })
	switch {
	case later < 0:
	case slices.Contains(t.staleLists, t.deleted):
		e.add(config.Fault{Pattern: config.TimeTravel, Step: e.base.rounds[i+later].number, Back: back.number, Kind: t.deleted}, "")
	default:
		e.prune(config.TimeTravel, 1, "the operator never lists with resourceVersion=0, so it cannot be shown the past")
	}
}
