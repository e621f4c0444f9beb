package scaffold

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
)

func TestAnInstallationIsFoundInEachLayout(t *testing.T) {
	t.Setenv("RACELAB_HELM_BINARY", "./no-helm")
	shipped, demo := deploymentOf("real", "image: pools")+accountOf("real"), deploymentOf("demo", "image: nginx")
	for want, files := range map[string]map[string]string{
		"manifests/cluster-install": {
			"manifests/a-demo.yaml": queueCRDs + demo, "manifests/base/all.yaml": queueCRDs + shipped, "manifests/base/kustomization.yaml": "resources: [all.yaml]",
			"manifests/cluster-install/kustomization.yaml": "resources: [../base]", "manifests/a-namespace-install/kustomization.yaml": "resources: [../base]",
		},
		"config/plain": {
			"config/extra/kustomization.yaml": "resources: [../plain, more.yaml]", "config/extra/more.yaml": demo,
			"config/plain/kustomization.yaml": "resources: [all.yaml]", "config/plain/all.yaml": queueCRDs + shipped,
			"charts/pools/Chart.yaml": "name: pools",
		},
		"operator/config/default":                {"operator/config/default/kustomization.yaml": "resources: [all.yaml]", "operator/config/default/all.yaml": queueCRDs + shipped},
		"dist/pools.yaml":                        {"dist/broken.yaml": "{", "dist/pools.yaml": queueCRDs + shipped, "test/install.yaml": queueCRDs + demo},
		"deploy/crds.yaml, deploy/operator.yaml": {"deploy/crds.yaml": queueCRDs, "deploy/operator.yaml": shipped, "deploy/pool.yaml": pool("a", "size: 1")},
		"example/rbac, example/crds":             {"example/a/app.yaml": demo + accountOf("demo"), "example/rbac/all.yaml": shipped, "example/crds/all.yaml": queueCRDs},
	} {
		files["go.mod"], files["main.go"], files["samples/a.yaml"] = "module example.com/pools", plainMain, pool("a", "size: 1")
		g, f := NewWithT(t), written(t, files)
		g.Expect(f.text).To(And(ContainSubstring("deployment: real\n"), ContainSubstring("manifests: ["+want+"]\n")))
		g.Expect(f.warnings).To(BeEmpty())
	}
}

func TestAChartIsFoundAndWhatItLacksNamed(t *testing.T) {
	t.Setenv("RACELAB_HELM_BINARY", "./no-helm")
	g := NewWithT(t)
	path := projectOf(t, map[string]string{"deploy/charts/pools/Chart.yaml": "name: pools", "vendor/other/Chart.yaml": "name: other"})
	g.Expect(Write(t.Context(), path, nil)).Error().To(MatchError(And(
		ContainSubstring("deploy/charts/pools was passed over: correct or unset RACELAB_HELM_BINARY"), Not(MatchRegexp("vendor")))))
}

func TestAChartGoesIntoTheNamespaceOfItsSamples(t *testing.T) {
	for namespaces, want := range map[[3]string]string{
		{"pools-system", "pools-system", ""}: "{helm: {namespace: pools-system, chart: chart}}",
		{"pools", "pools", "team"}:           "{helm: {namespace: pools, chart: chart}}",
		{"pools-system", "", ""}:             "{helm: {chart: chart}}",
		{"team", "team", "team"}:             "{helm: {chart: chart}}",
	} {
		files := map[string]string{"go.mod": "module example.com/pools", "crds/all.yaml": queueCRDs}
		for i, namespace := range namespaces {
			files[fmt.Sprint("samples/", i, ".yaml")] = pool(fmt.Sprintf("p%d\n  namespace: %q", i, namespace), "mode: x")
		}
		draft := labtest.Must(Write(t.Context(), projectOf(t, files), nil))(t)
		draft.project.entries = []string{"{helm: {chart: chart}}", "crds"}
		draft.project.installWhereSamplesAre(draft.candidates)
		NewWithT(t).Expect(draft.project.entries).To(Equal([]string{want, "crds"}))
	}
}
