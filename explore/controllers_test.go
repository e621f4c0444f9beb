package explore_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
)

func TestOnlyTheControllersThatTheConfigListsRun(t *testing.T) {
	t.Parallel()
	labtest.NeedServers(t)
	g, dir := NewWithT(t), folderWith(t, "deployer")
	exploreWith := func(controller string) explore.Result {
		config := filepath.Join(dir, controller+".yaml")
		g.Expect(os.WriteFile(config, []byte(`
operator: {command: [./deployer, "${NAMESPACE}"]}
cluster: {controllers: [`+controller+`]}
patterns: [crash, pod-disruption]
references: 2
settle: {patience: 1s, deadline: 3s}
workloads: [{name: deploy, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}}}]}]
invariants: [{name: two pods are ready, eventually: object.Deployment.web.status.readyReplicas == 2}]
`), 0o600)).To(Succeed())
		result, err := explore.Run(t.Context(), explore.Options{Config: config, Runtime: "process", Progress: t.Output()})
		g.Expect(err).NotTo(HaveOccurred())
		return result
	}

	held := func(id string) OmegaMatcher { return And(HaveField("ID", id), HaveField("Verdict", invariants.Held)) }
	listed := exploreWith("deployment")
	g.Expect(listed).To(explore.FindNothing())
	g.Expect(listed.Scenarios).To(ContainElement(held("deploy/crash/1")))
	g.Expect(listed.Scenarios).To(ContainElements(
		held("deploy/pod-disruption/1"), held("deploy/pod-disruption/2"), held("deploy/pod-disruption/3"), held("deploy/pod-disruption/4"), held("deploy/pod-disruption/5")))
	g.Expect(listed.Findings).To(BeEmpty(), "not even a warning")
	unlisted := exploreWith("job")
	g.Expect(unlisted.Findings).To(ContainElement(HaveField("String()", ContainSubstring("two pods are ready"))), unlisted.String())
}
