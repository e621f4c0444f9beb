package search

import (
	"fmt"
	"io"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

func idsOf(candidates []pattern.Candidate) (ids []string) {
	for _, c := range candidates {
		ids = append(ids, c.ID)
	}
	return ids
}

func TestUnlikePlansComeFirst(t *testing.T) {
	on := func(id, name, kind string) pattern.Candidate {
		return pattern.Candidate{ID: id, Plan: plan.Plan{Faults: []plan.Fault{{Pattern: name, Call: &plan.Trigger{Verb: "create", Kind: kind, Name: id}}}}}
	}
	NewWithT(t).Expect(idsOf(Order([]pattern.Candidate{
		on("crash pod 1", "crash", "pods"), on("crash pod 2", "crash", "pods"), on("crash pod 3", "crash", "pods"), on("crash secret", "crash", "secrets"),
		on("lose pod 1", "lost-reply", "pods"), on("lose pod 2", "lost-reply", "pods"), on("outage", "outage", "pods"),
	}))).To(Equal([]string{"crash pod 1", "lose pod 1", "outage", "crash secret", "lose pod 2", "crash pod 2", "crash pod 3"}))
}

func searchOf(options Options) *Search {
	return &Search{options: options, progress: &progress{out: io.Discard}}
}

// proposed returns a workload with its queue. In each step the operator gives each child the step's size.
func proposed(s *Search, name string, children []string, sizes ...int) *workload {
	var steps []string
	for _, size := range sizes {
		steps = append(steps, fmt.Sprintf("exec: [./resize, '%d']", size))
	}
	c, whole := exploretest.Config("", steps...)
	s.config, whole.Workload = c, name
	w := &workload{search: s, whole: whole, base: exploretest.Learn(whole.Steps, func(run *exploretest.Script) {
		for _, size := range sizes {
			run.Step()
			for _, child := range children {
				run.Put(exploretest.Operator, "ConfigMap "+child, fmt.Sprint("size: ", size))
			}
		}
	})}
	w.propose()
	return w
}

func (w *workload) stories() (stories []string) {
	for _, e := range w.queue {
		stories = append(stories, pattern.Story(e.Plan))
	}
	return stories
}

func TestShardsShareThePlansOut(t *testing.T) {
	g, children := NewWithT(t), []string{"a", "b", "c", "d"}
	of := func(shard, shards int, children []string) []string {
		return proposed(searchOf(Options{Patterns: pattern.All(), Shard: shard, Shards: shards}), "w", children, 1, 2, 3).stories()
	}
	all := of(0, 0, children)
	g.Expect(len(all)).To(BeNumerically(">", 60))
	for shards := 2; shards <= 4; shards++ {
		var joined []string
		for shard := 1; shard <= shards; shard++ {
			share := of(shard, shards, children)
			g.Expect(len(share)).To(BeNumerically("~", len(all)/shards, len(all)/shards/2), "shard %d of %d", shard, shards)
			joined = append(joined, share...)
		}
		g.Expect(joined).To(ConsistOf(all), "each plan is in one of %d shards", shards)
	}
	g.Expect(of(1, 2, append([]string{"0"}, children...))).To(ContainElements(of(1, 2, children)), "a further write moves no plan")
}

func TestAPlanWithTheStateAndFaultOfAnotherIsSkipped(t *testing.T) {
	const reason = "another plan has the same state and fault"
	g, s := NewWithT(t), searchOf(Options{Patterns: pattern.All()[:1]})
	steps := func(w *workload) (steps []int) {
		for _, e := range w.queue {
			steps = append(steps, e.Plan.Faults[0].Step)
		}
		return steps
	}
	first := proposed(s, "first", []string{"a"}, 1, 2, 1, 2)
	g.Expect(steps(first)).To(Equal([]int{1, 2, 3}), "step 4 is step 2 again")
	g.Expect(first.pruned).To(HaveKeyWithValue(reason, 1))

	second := proposed(s, "second", []string{"a"}, 1, 3, 2)
	g.Expect(steps(second)).To(Equal([]int{2, 3}), "step 2 is a new step from a known state, and step 3 a known step from a new one")
	g.Expect(second.pruned).To(HaveKeyWithValue(reason, 1))
}
