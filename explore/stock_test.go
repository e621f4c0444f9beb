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
)

// Stock releases may have real races, so a finding does not fail the test. It is
// printed, to be read.
func TestStockOperatorsCanBeExplored(t *testing.T) {
	for _, stock := range []struct{ name, program, crds string }{
		{"kuberay", "ray-operator", "config/crd/bases"},
		{"argo", "workflow-controller", "manifests/base/crds/minimal"},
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
		})
	}
}
