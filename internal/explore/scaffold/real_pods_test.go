package scaffold

import (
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

	g.Expect(p.explain(outcome{result: neverStarted, log: "error: lookup svc.cloud.test: no"})).NotTo(proposes)
	g.Expect(p.explain(outcome{result: neverStarted, failedCalls: failed("eviction")})).NotTo(proposes)
}
