package judge_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/reports"
)

// resizer gives each child the size that the step names.
func resizer(children []string, sizes ...int) *fakerun.Runner {
	var steps []string
	for _, size := range sizes {
		steps = append(steps, fmt.Sprintf("exec: [./resize, '%d']", size))
	}
	return runner("maxSkipped: 1", func(s *fakerun.Step) {
		for _, child := range children {
			s.Make(child, "size: "+s.Exec.Command.Words[1])
		}
	}, steps...)
}

func TestShardsShareThePlansOut(t *testing.T) {
	g, children := NewWithT(t), []string{"ConfigMap a", "ConfigMap b", "ConfigMap c", "ConfigMap d"}
	of := func(shard, shards int, children []string) (stories []string) {
		r := resizer(children, 1, 2, 3)
		policy := r.Policy("crash", "lost-reply", "failed-write", "outage")
		policy.Shard, policy.Shards = shard, shards
		for _, e := range exploreBy(t, r, policy).Entries {
			stories = append(stories, pattern.Story(e.Plan))
		}
		return stories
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
	g.Expect(of(1, 2, append([]string{"ConfigMap 0"}, children...))).To(ContainElements(of(1, 2, children)), "a further write moves no plan")
}

func TestAPlanWithTheStateAndFaultOfAnotherIsPruned(t *testing.T) {
	g, r := NewWithT(t), resizer([]string{"ConfigMap a"}, 1, 2, 1, 2)
	r.Config.Workloads = append(r.Config.Workloads, config.Workload{Name: "second", Steps: resizer(nil, 1, 3, 2).Config.Workloads[0].Steps})
	x, steps := explore(t, r, "crash"), map[string][]int{}
	for _, e := range x.Entries {
		steps[e.Workload] = append(steps[e.Workload], e.Plan.Faults[0].Step)
	}
	g.Expect(steps["w"]).To(Equal([]int{2, 3}), "the smaller workload has step 1, and step 4 is step 2 again")
	g.Expect(steps["second"]).To(Equal([]int{1, 2, 3}), "step 2 is a new step from a known state, and step 3 a known step from a new one")
	g.Expect(x.Coverage.Pruned).To(HaveKeyWithValue("another plan has the same state and fault", 2))
}

func TestASecondFaultFallsOnWhatOnlyTheRecoveryWrote(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		if s.Make("Secret auth", "") {
			s.Put(operator, "Secret auth", "repaired: 1")
			s.Put(operator, "Secret auth", "")
		}
	}), "crash")
	NewWithT(t).Expect(x.verdicts()).To(And(HaveKey("w/crash/1"), HaveKey("w/crash+crash/101"), HaveLen(2)))
}

func TestCoverageCountsOnlyWhatWasJudged(t *testing.T) {
	x := explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
		s.Make("Secret auth", "")
		s.Put(operator, "Service members", "") // No fault on it ever fires.
	}), "crash")
	NewWithT(t).Expect(x.Coverage.OneFault).To(Equal(reports.Share{Judged: 1, Proposed: 2}))
}

func TestWhatProvesTooLittleIsAProblem(t *testing.T) {
	unfired := func(plans int) func(*fakerun.Step) {
		return func(s *fakerun.Step) {
			s.Put(operator, "Service members", "")
			for i := range plans - 1 {
				s.Make(fmt.Sprintf("Secret %c", 'a'+i), "")
			}
		}
	}
	g := NewWithT(t)
	g.Expect(explore(t, runner("", unfired(10)), "crash").Problems).To(BeEmpty())
	g.Expect(explore(t, runner("", unfired(9)), "crash").Problems).To(ConsistOf(saying("the fault never fired in 1 of 9 plans, which is more than maxSkipped (0.1) allows")))
	g.Expect(explore(t, runner("", provision(false)), "failover").Problems).To(ConsistOf(saying("no plan ran")))
	g.Expect(explore(t, runner("", func(s *fakerun.Step) { s.Fire() }), "restart").Problems).To(ConsistOf(saying("the operator wrote nothing")))

	empty := runner("", provision(false))
	policy := empty.Policy("failover")
	policy.Shard, policy.Shards = 1, 2
	g.Expect(exploreBy(t, empty, policy).Problems).To(BeEmpty(), "another shard may have the plans")
}

func TestASuspicionThatNoWitnessHasBeenAskedAboutIsAProblem(t *testing.T) {
	g, r, runs := NewWithT(t), runner("", provision(true)), &ledger.Ledger{}
	j := judge.New(r.Policy("crash"), runs)
	for {
		report, lacks, err := j.Judge()
		g.Expect(err).NotTo(HaveOccurred())
		if lacks[0].Why == ledger.Witness {
			g.Expect(report.Findings).To(BeEmpty())
			g.Expect(report.Problems).To(ConsistOf(And(saying("before it could tell whether this needs the fault"), saying("Service members is missing"))))
			return
		}
		g.Expect(runs.Add(t.Context(), *lacks[0], "", r.Run(t.Context(), *lacks[0], "", ledger.Signs{}))).To(Succeed())
	}
}

func TestAnInvariantThatSaysNothingIsReported(t *testing.T) {
	type said struct{ problem, note string }
	for condition, want := range map[string]said{
		"objects.all(o, o.spec.size == 1)":                       {},
		"objects.all(o, o.kind != 'Pods' || false)":              {problem: `racelab.yaml:1: "it" names the kind Pods, which the cluster does not serve; did you mean "Pod"?`},
		"objects.all(o, o.spec.sise == 1)":                       {problem: `racelab.yaml:1: "it" could never be evaluated: no such key: sise`},
		"objects.filter(o, o.kind == 'Job').all(o, o.spec.done)": {note: `racelab.yaml:1: "it" was only ever true of an empty list`},
		"!objects.exists(o, o.kind == 'Job')":                    {note: `racelab.yaml:1: "it" never met an object of the kind Job`},
	} {
		x := explore(t, runner(fmt.Sprintf("invariants: [{name: it, always: %q}]", condition), func(s *fakerun.Step) {
			s.Make("Pod a", "spec: {size: 1}")
		}, exploretest.ApplyDemo), "crash")
		var got said
		for _, p := range x.Problems {
			got.problem += p.Summary
		}
		for _, note := range x.Coverage.Notes {
			got.note += note
		}
		NewWithT(t).Expect(got).To(Equal(want), condition)
	}
}

func TestCoverageCountsTheFieldsOfTheEditsThatWereJudged(t *testing.T) {
	g, r := NewWithT(t), runner("", provision(false), exploretest.ApplyDemo, "{vary: {"+exploretest.Demo+", edits: 2}}")
	runs := &ledger.Ledger{}
	j := judge.New(r.Policy("vary"), runs)
	for len(r.Made(ledger.Fault)) == 0 {
		_, lacks, err := j.Judge()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(runs.Add(t.Context(), *lacks[0], "", r.Run(t.Context(), *lacks[0], "", ledger.Signs{}))).To(Succeed())
	}
	_, _, _ = j.Judge()
	g.Expect(j.Coverage().Lines(1)).To(ContainElement("w: 1 edits of Cache demo cover 1 of its 2 fields (50%)"))
	r.Supply(j, runs)
	g.Expect(j.Coverage().Lines(1)).To(ContainElement("w: 2 edits of Cache demo cover 2 of its 2 fields (100%)"))
}
