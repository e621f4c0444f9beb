package explore_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func TestARetryOnAnOldCacheShowsOnlyTheBug(t *testing.T) {
	t.Parallel()
	labtest.NeedServers(t)
	g, dir := NewWithT(t), folderWith(t, "keymaker")
	asking := func(whom string) explore.Result {
		config := filepath.Join(dir, whom+".yaml")
		g.Expect(os.WriteFile(config, []byte(`
operator: {command: [./keymaker, "${NAMESPACE}", `+whom+`]}
patterns: [stale-cache, failed-write]
workloads: [{name: key, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {wanted: "true"}}}]}]
`), 0o600)).To(Succeed())
		return labtest.Must(explore.Run(t.Context(), explore.Options{Config: config, Runtime: "process", Strict: true, Progress: t.Output()}))(t)
	}

	const retried = "key/stale-cache/3"
	sound := asking("server")
	g.Expect(sound).To(explore.FindNothing())
	g.Expect(sound.Scenarios).To(ContainElement(And(HaveField("ID", retried), HaveField("Verdict", invariants.Held), HaveField("Faults.Fired", 2))))

	buggy := asking("cache")
	g.Expect(buggy.Findings).To(ConsistOf(And(
		HaveField("String()", ContainSubstring("Secret web-* should not be there")),
		HaveField("Plans", ConsistOf(retried)), // Neither fault shows it alone.
		HaveField("Reproduced", reports.Reproduced{Runs: 3, Hits: 3}))), buggy.String())
}
