package explore

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFolderGivesItsPlansAndPassesOverOtherFiles(t *testing.T) {
	const text = "format: 2\nworkload: w\nfaults: []\nsteps: [{exec: [./client]}]\n"
	g, dir := NewWithT(t), t.TempDir()
	write := func(name, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	out := filepath.Join(dir, "out")
	write("racelab.yaml", "workloads:\n  - name: w\n    steps: []\n")
	write("out/w/crash/1/plan.yaml", text)
	g.Expect(readPlans(dir, out)).Error().To(MatchError(ContainSubstring("holds no plan")))

	for _, name := range []string{"lost service.yaml", "lost-service.yml", "w/crash/1/plan.yaml"} {
		write(name, text)
	}
	g.Expect(readPlans(dir, out)).To(HaveExactElements(
		HaveField("Workload", "lost-service"), HaveField("Workload", "lost-service-2"), HaveField("Workload", "w-crash-1")))

	write("broken.yaml", "workload: w\nsteps: []\n")
	g.Expect(readPlans(dir, out)).Error().To(MatchError(ContainSubstring("broken.yaml")))
}
