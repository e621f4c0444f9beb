//go:build long

package explore_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/explore/scaffold"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/reports"
)

// The chart ships the example that is written in Python.
func TestChartIsExploredAsInitWritesIt(t *testing.T) {
	t.Setenv("PATH", "/usr/bin:"+os.Getenv("PATH")) // Debian's python3-kubernetes is for the python3 there.
	g, dir := NewWithT(t), t.TempDir()
	read := func(path string) string { return string(labtest.Must(os.ReadFile(path))(t)) }
	write := func(name, text string) { labtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	g.Expect(os.CopyFS(filepath.Join(dir, "charts", "greeter"), os.DirFS("testdata/chart"))).To(Succeed())
	write("charts/greeter/crd.yaml", read("../examples/python/manifests/crd.yaml"))
	write("charts/greeter/Chart.yaml", read("testdata/chart/Chart.yaml")+`
dependencies:
  - {name: metrics, version: ~2.1, repository: "https://charts.invalid"}
  - {name: database, version: ~9.1, repository: "https://charts.invalid", condition: database.enabled}
`)
	write("charts/greeter/values.yaml", read("testdata/chart/values.yaml")+"\ndatabase: {enabled: false}\n")
	write("greeter.py", read("../examples/python/greeter.py"))
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Patterns: []string{"crash"}, Progress: t.Output()}
	draft := labtest.Must(scaffold.Write(t.Context(), options.Config, &scaffold.Fetch{Progress: t.Output()}))(t)
	g.Expect(draft.Warnings()).To(And(ContainElement(ContainSubstring("dependency metrics")), Not(ContainElement(ContainSubstring("database")))))
	written := read(options.Config)

	write("racelab.yaml", strings.Replace(written, "set: {", `set: {template: "{}, good day", `, 1)+
		"invariants: [{eventually: object.ConfigMap.sample.data.text.endsWith('good day')}]\n")
	result := labtest.Must(explore.Run(t.Context(), options))(t)
	g.Expect(result).To(explore.FindNothing())
	g.Expect(result.Coverage.Lines(reports.Listed)).To(ContainElement(ContainSubstring("ServiceAccount greeter")))

	write("few, fewer.yaml", "verbs: [get, watch]\n")
	write("racelab.yaml", strings.Replace(written, "set: {", `namespace: system, values: ["few, fewer.yaml"], set: {`, 1))
	g.Expect(labtest.Must(explore.Run(t.Context(), options))(t).Findings).To(ConsistOf(HaveField("Summary", ContainSubstring("may not create configmaps"))))

	write("charts/greeter/templates/broken.yaml", "{{ fail \"give a licence\" }}")
	g.Expect(explore.Run(t.Context(), options)).Error().To(MatchError(MatchRegexp(`(?s)racelab.yaml:\d+: helm cannot render.*give a licence`)))
}
