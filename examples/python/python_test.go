// Package python tests the example that is written in Python.
package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// exploreCrashes runs the four crash plans on a copy of the example.
func exploreCrashes(t *testing.T, bug string) explore.Result {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	if err := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", "import kubernetes").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("this needs Debian's python3-kubernetes")
	}
	g.Expect(os.CopyFS(dir, os.DirFS("."))).To(Succeed())
	config := filepath.Join(dir, "racelab.yaml")
	text, err := os.ReadFile(config)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(config, []byte(strings.Replace(string(text), "BUG: none", "BUG: "+bug, 1)+"references: 2\n"), 0o600)).To(Succeed())
	result, err := explore.Run(t.Context(), explore.Options{Config: config, Patterns: []string{"crash"}, Progress: t.Output()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Log(result)
	return result
}

func TestTheOperatorSurvivesCrashesUnderItsAccount(t *testing.T) {
	g, result := NewWithT(t), exploreCrashes(t, "none")
	g.Expect(result).To(explore.FindNothing())
	g.Expect(result.Scenarios).To(ContainElement(And(HaveField("ID", "greet/crash/1"), HaveField("Verdict", invariants.Held))))
	g.Expect(result.Coverage.Lines(reports.Listed)).To(ContainElement(HaveSuffix("unused in every run: delete on configmaps")))
}

func TestItsBugIsFound(t *testing.T) {
	NewWithT(t).Expect(exploreCrashes(t, "crash").Findings).To(ConsistOf(And(HaveField("Check", "matches-reference"), HaveField("Summary", ContainSubstring("ConfigMap demo")))))
}
