//go:build long

package explore_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// finding matches one that shows the damage in each replay, with a plan of the pattern.
func finding(pattern, damage string) OmegaMatcher {
	return And(
		HaveField("Plans", ContainElement(ContainSubstring("/"+pattern+"/"))),
		HaveField("String()", MatchRegexp(damage)),
		HaveField("Reproduced", reports.Reproduced{Runs: 3, Hits: 3}))
}

// The findings are those of docs/track-record.md that replay every time. KubeRay's
// does not, so its plans need only run. A further finding may be a real race: it
// is printed, to be read.
func TestStockOperatorsShowTheirKnownRaces(t *testing.T) {
	for _, stock := range []struct {
		name, program, crds string
		findings            []OmegaMatcher
	}{
		{"kuberay", "ray-operator", "config/crd/bases", nil},
		{"argo", "workflow-controller", "manifests/base/crds/minimal", []OmegaMatcher{
			finding("lost-reply", `Workflow demo has \S*phase\S* = "Running"`),
			finding("lost-reply", `Workflow demo has \S*phase\S* = "Error"`),
			finding("crash", `Pod \S+ has \S*completed\S* = "false"`),
		}},
	} {
		t.Run(stock.name, func(t *testing.T) {
			g, ctx, dir := NewWithT(t), t.Context(), t.TempDir()
			cache, err := binaries.OpenCache(t.Output())
			g.Expect(err).NotTo(HaveOccurred())
			pin, err := binaries.Find(stock.program, "")
			g.Expect(err).NotTo(HaveOccurred())
			platform, err := runner.PlatformOf(ctx, runner.Docker)
			g.Expect(err).NotTo(HaveOccurred())
			binary, err := cache.Build(ctx, pin, platform)
			g.Expect(err).NotTo(HaveOccurred())
			source, err := cache.SourceDir(ctx, pin)
			g.Expect(err).NotTo(HaveOccurred())
			config, err := filepath.Abs("../examples/stock/" + stock.name + ".yaml")
			g.Expect(err).NotTo(HaveOccurred())
			for name, target := range map[string]string{"operator": binary, "crds": filepath.Join(source, stock.crds), "racelab.yaml": config} {
				g.Expect(os.Symlink(target, filepath.Join(dir, name))).To(Succeed())
			}

			out := filepath.Join(cmp.Or(os.Getenv("RACELAB_STOCK_OUT"), t.TempDir()), stock.name)
			result, err := explore.Run(ctx, explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: out, Progress: t.Output()})
			g.Expect(err).NotTo(HaveOccurred())
			t.Log(result)
			g.Expect(result.Problems).To(BeEmpty())
			for _, pattern := range []string{"crash", "lost-reply", "failed-write"} {
				g.Expect(result.Scenarios).To(ContainElement(And(
					HaveField("ID", ContainSubstring("/"+pattern+"/")), HaveField("Verdict", invariants.Held))))
			}
			for _, known := range stock.findings {
				g.Expect(result.Findings).To(ContainElement(known))
			}
		})
	}
}
