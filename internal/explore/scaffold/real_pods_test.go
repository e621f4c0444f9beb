package scaffold

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestRealPodsAreProposedForACallToAPod(t *testing.T) {
	g, p := NewWithT(t), &project{programs: []program{{}}}
	failed := func(subresource string) []history.Operation {
		return []history.Operation{{Call: &history.Call{Verb: "create", Kind: "pods", Subresource: subresource}, Result: &history.Return{Error: "500"}}}
	}
	proposes := ContainSubstring("cluster: {pods: real}")
	for _, log := range []string{"error: dial tcp 198.18.4.7:5432: connect", "error: lookup db-0.db.lab-ab3defgh.svc on 127.0.0.1:53: no", "error: lookup db.lab-ab3defgh: no"} {
		g.Expect(p.explain(outcome{result: neverStarted, log: log})).To(proposes, log)
	}
	g.Expect(p.explain(outcome{result: neverStarted, failedCalls: failed("exec")})).To(proposes)
	w := &workload{main: madeUp("ConfigMap", "db", "", nil)}
	g.Expect(p.explain(outcome{workload: w, result: stuck, mayExec: true})).To(proposes)

	g.Expect(p.explain(outcome{workload: w, result: stuck})).NotTo(proposes)
	g.Expect(p.explain(outcome{workload: w, result: stuck, mayExec: true, log: "error: lookup api.cloud.test: no"})).NotTo(proposes)
	g.Expect(p.explain(outcome{result: neverStarted, log: "error: lookup svc.cloud.test: no"})).NotTo(proposes)
	g.Expect(p.explain(outcome{result: neverStarted, failedCalls: failed("eviction")})).NotTo(proposes)
}

func TestAnOperatorThatMayExecIsStuckIfItRepeatsAnErrorAndMakesNoPod(t *testing.T) {
	g, failing := NewWithT(t), strings.Repeat("ERROR no such architecture\nINFO trying\n", 9)
	judged := func(o outcome) result {
		o.suspectWithoutPods()
		return o.result
	}
	g.Expect(judged(outcome{log: failing, mayExec: true})).To(Equal(stuck))

	g.Expect(judged(outcome{log: failing})).To(Equal(actedOn))
	g.Expect(judged(outcome{log: failing, mayExec: true, images: []string{"db:1"}})).To(Equal(actedOn))
	g.Expect(judged(outcome{log: "ERROR once\n", mayExec: true})).To(Equal(actedOn))
}

func TestRealPodsGetThePlainestSampleOfTheMainKind(t *testing.T) {
	g := NewWithT(t)
	of := func(kind, name, file string) *workload {
		s := madeUp(kind, name, "", nil)
		s.file, s.subjects = file, s.objects
		return &workload{main: s}
	}
	tried, plain := of("ConfigMap", "with-backups", "examples/a.yaml"), of("ConfigMap", "plain", "examples/b.yaml")
	candidates := []*workload{tried, of("Secret", "s", "examples/c.yaml"), plain, of("ConfigMap", "m", "")}
	g.Expect(plainest(tried, candidates)).To(BeIdenticalTo(plain))

	s := sieve{candidates: candidates}
	s.note(outcome{workload: candidates[1], result: stuck, cause: cause{"it dials", runContainers}})
	g.Expect(s.needsPods()).To(BeFalse(), "that kind is not what the project is about")
	s.note(outcome{workload: tried, result: stuck, cause: cause{"it dials", runContainers}})
	g.Expect(s.needsPods()).To(BeTrue())
	s.note(outcome{workload: plain})
	g.Expect(s.needsPods()).To(BeFalse(), "another sample works without them")
}
