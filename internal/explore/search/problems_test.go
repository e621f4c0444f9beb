package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
)

func ended(count int, verdict invariants.Verdict, reason string) (entries []*triage.Entry) {
	for i := range count {
		e := &triage.Entry{}
		e.ID, e.Verdict, e.Reason = fmt.Sprint("p", i+1), verdict, reason
		entries = append(entries, e)
	}
	return entries
}

func TestWhatProvesTooLittleIsNoPass(t *testing.T) {
	held := func(count int) []*triage.Entry { return ended(count, invariants.Held, "") }
	skips := func(count int, reason string) []*triage.Entry { return ended(count, invariants.Skipped, reason) }
	pair, invalid := skips(1, trial.NeverFired), skips(2, "a finalizer holds it")
	pair[0].Plan.Faults, invalid[0].Invalid, invalid[1].Invalid = make([]plan.Fault, 2), "yes", "yes"
	for _, c := range []struct {
		entries []*triage.Entry
		isShard bool
		want    string
	}{
		{slices.Concat(held(9), skips(1, trial.NeverFired)), false, ""},
		{slices.Concat(held(8), skips(1, trial.NeverFired)), false, "the fault never fired in 1 of 9 plans, which is more than maxSkipped (0.1) allows"},
		{slices.Concat(held(2), skips(2, "step 1 failed")), false, ""},
		{slices.Concat(held(2), skips(3, "step 1 failed")), false, "3 of 5 plans could not take their steps"},
		{slices.Concat(held(1), pair, invalid, skips(9, trial.Refused), skips(9, trial.ErrBudget.Error())), false, ""},
		{slices.Concat(held(9), ended(5, invariants.Error, "no disk")), false, "p1, p2, p3 and 2 more: error: no disk"},
		{ended(1, invariants.Inconclusive, "cut off"), false, "p1: inconclusive: cut off"},
		{nil, false, "no plan ran, so nothing was shown"},
		{nil, true, ""},
		{skips(1, trial.ErrBudget.Error()), true, "no plan ran, so nothing was shown"},
	} {
		NewWithT(t).Expect(strings.Join(Problems(c.entries, 0.1, c.isShard), "\n")).To(Equal(c.want))
	}
}

// audited returns the report on a config whose workloads each make one object.
func audited(keys, client string, objects ...string) Report {
	c, _ := exploretest.Config(keys, exploretest.ApplyDemo)
	var workloads []*workload
	for _, object := range objects {
		write := func(s *exploretest.Script) {
			s.Step()
			s.Put(client, object, "spec: {size: 1}")
		}
		s := exploretest.New(1)
		write(s)
		reference := &triage.Entry{Outcome: trial.Outcome{Run: s.Run(), Kinds: []string{"Cache", "Pod", "Job"}}}
		workloads = append(workloads, &workload{whole: plan.Plan{Workload: object}, base: exploretest.Learn(nil, write), reference: reference})
	}
	var report Report
	(&Search{config: c}).audit(workloads, &report)
	return report
}

func TestAnInvariantThatSaysNothingIsReported(t *testing.T) {
	for condition, want := range map[string]Report{
		"object.Pod.a.spec.size == 1": {}, // One workload makes it good.
		"objects.all(o, o.kind != 'Pods' || false)": {
			Problems: []string{`racelab.yaml:1: "it" names the kind Pods, which the cluster does not serve; did you mean "Pod"?`}},
		"objects.all(o, o.spec.sise == 1)":                       {Problems: []string{`racelab.yaml:1: "it" could never be evaluated: no such key: sise`}},
		"objects.filter(o, o.kind == 'Job').all(o, o.spec.done)": {Notes: []string{`racelab.yaml:1: "it" was only ever true of an empty list`}},
		"!objects.exists(o, o.kind == 'Job')":                    {Notes: []string{`racelab.yaml:1: "it" never met an object of the kind Job`}},
	} {
		report := audited(fmt.Sprintf("invariants: [{name: it, always: %q}]", condition), exploretest.Operator, "Cache a", "Pod a")
		NewWithT(t).Expect(report).To(Equal(want), condition)
	}
}

func TestAnOperatorThatWroteNothingIsNoPass(t *testing.T) {
	NewWithT(t).Expect(audited("", exploretest.User, "Cache a", "Pod a").Problems).To(ConsistOf(HavePrefix("the operator wrote nothing")))
}
