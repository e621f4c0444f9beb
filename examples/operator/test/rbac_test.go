package test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/reports"
)

func TestAVerbThatOnlyAFaultNeedsIsFoundMissing(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-rbac.yaml", controller.RBAC)
	result := p.explore(only("create", "failed-write"))
	p.Expect(result.Problems).To(BeEmpty())
	p.Expect(result.Findings).To(ConsistOf(And(
		HaveField("Check", "authorized"),
		HaveField("Summary", ContainSubstring("may not patch caches.demo.example.com/status")),
		HaveField("Plans", HaveEach(HavePrefix("create/failed-write/"))))))
	p.Expect(result.Coverage.Lines(reports.Listed)).To(ContainElement(MatchRegexp(`unused in every run: .*; delete, [^;]* on secrets`)))
	p.racelab(1, "check", filepath.Join(result.Findings[0].Dir, "history.jsonl"))
	p.use("racelab-rbac.yaml", "").racelab(0, "replay", filepath.Join(result.Findings[0].Dir, "plan.yaml"))
}
