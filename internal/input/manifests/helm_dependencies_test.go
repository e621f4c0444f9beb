package manifests

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestAChartIsCompletedFromTheProjectAndByStandIns(t *testing.T) {
	g, project, mirror := NewWithT(t), t.TempDir(), t.TempDir()
	g.Expect(os.CopyFS(project, fstest.MapFS{
		"main/Chart.yaml": {Data: []byte(`{name: main, dependencies: [
			{name: crds, repository: "file://../crds", version: 1.0.0}, {name: held, version: 2.0.0}, {name: he, version: ~3.1}, {name: he, alias: again}]}`)},
		"main/values.yaml":           {},
		"main/charts/held-2.0.0.tgz": {},
		"crds/Chart.yaml":            {Data: []byte("{name: crds, dependencies: [{name: inner}]}")},
		"crds/templates/crd.yaml":    {},
		"loop/Chart.yaml":            {Data: []byte("{name: loop, dependencies: [{name: loop, repository: 'file://.'}]}")},
		"climbs/Chart.yaml":          {Data: []byte("{name: climbs, dependencies: [{name: ../../out}]}")},
	})).To(Succeed())
	chart := filepath.Join(project, "main")

	g.Expect(complete(chart, mirror, 0)).To(Succeed())
	for _, file := range []string{"values.yaml", "charts/held-2.0.0.tgz", "charts/crds/templates/crd.yaml", "charts/crds/charts/inner/Chart.yaml", "charts/he/templates/absent.yaml"} {
		g.Expect(filepath.Join(mirror, file)).To(BeARegularFile())
	}
	g.Expect(lackingDependencies(mirror)).To(BeEmpty())
	g.Expect(os.ReadFile(filepath.Join(mirror, "Chart.yaml"))).To(And(ContainSubstring("1.0.0"), ContainSubstring("2.0.0"), Not(ContainSubstring("3.1"))))
	g.Expect(os.ReadDir(filepath.Join(chart, "charts"))).To(HaveLen(1), "the project is left as it is")

	g.Expect(complete(filepath.Join(project, "loop"), t.TempDir(), 0)).To(MatchError(ContainSubstring("depends on itself")))
	g.Expect(complete(filepath.Join(project, "climbs"), t.TempDir(), 0)).To(MatchError(ContainSubstring("is no name for a dependency")))
}
