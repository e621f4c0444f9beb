package explore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
)

func exploreScale(t *testing.T, subject string) explore.Result {
	labtest.NeedServers(t)
	g := NewWithT(t)
	cache, err := binaries.OpenCache(t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	operators, err := filepath.Abs("../fixtures/operators")
	g.Expect(err).NotTo(HaveOccurred())
	binary, err := cache.BuildLocal(t.Context(), "scale", operators, "./scale", binaries.Native())
	g.Expect(err).NotTo(HaveOccurred())

	config := filepath.Join(t.TempDir(), "racelab.yaml")
	g.Expect(os.WriteFile(config, fmt.Appendf(nil, `
operator: {command: [%q, --subject, %s]}
manifests: [%q]
workloads:
  - name: scale-down
    steps:
      - apply: {apiVersion: racelab.example/v1, kind: Cluster, metadata: {name: demo}, spec: {datacenters: [a, b, c]}}
      - patch: {apiVersion: racelab.example/v1, kind: Cluster, name: demo, merge: {spec: {datacenters: [a, b]}}}
      - patch: {apiVersion: racelab.example/v1, kind: Cluster, name: demo, merge: {spec: {datacenters: [a]}}}
`, binary, subject, filepath.Join(operators, "scale", "crd.yaml")), 0o600)).To(Succeed())
	result, err := explore.Run(t.Context(), explore.Options{Config: config, Runtime: "process", Patterns: []string{"coalesce"}, Progress: t.Output()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Log(result)
	return result
}

func TestTheScaleRaceIsFoundFromItsWorkloadAlone(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(exploreScale(t, "restore-old").Findings).To(ContainElement(And(
		HaveField("Plans", ContainElement("scale-down/coalesce/2")),
		HaveField("String()", ContainSubstring(`spec.datacenters[] = "a", "b", "c" instead of "a"`)))))
	g.Expect(exploreScale(t, "step-from-actual")).To(explore.FindNothing())
}
