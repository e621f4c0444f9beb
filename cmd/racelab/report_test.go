package main

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func TestAWarningExits1OnlyWhenStrict(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Setenv("GITHUB_STEP_SUMMARY", "")
	s := reports.Scenario{ID: "w/drift/1", Expect: invariants.Held}
	s.Verdict = invariants.Held
	g.Expect(reports.Write(dir, reports.Results{Scenarios: []reports.Scenario{s}})).To(Succeed())
	g.Expect(invoke(t, "report", dir, "--out", t.TempDir(), "--strict").Status).To(Equal(exitPassed))

	s.Warnings = []invariants.Violation{{Invariant: "hot-loop", Summary: "it never rests"}}
	g.Expect(reports.Write(dir, reports.Results{Scenarios: []reports.Scenario{s}})).To(Succeed())
	g.Expect(invoke(t, "report", dir, "--out", dir)).To(And(HaveField("Status", exitPassed), HaveField("Stdout", ContainSubstring("warning: hot-loop: it never rests"))))
	g.Expect(invoke(t, "report", dir, "--out", dir, "--strict").Status).To(Equal(exitViolated))
	g.Expect(invoke(t, "report", dir, "--out", dir, "--strict", "--as-expected").Status).To(Equal(exitViolated))
	g.Expect(describeVerdict(s)).To(Equal("held\nwarning: hot-loop: it never rests"))
}

func TestCheckAndCleanLeaveTheUsersFilesAlone(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	withoutDocker(t)
	t.Setenv("TMPDIR", t.TempDir())
	path := writeServices(t, 1, false)
	dir := filepath.Dir(path)
	g.Expect(os.WriteFile(filepath.Join(dir, "mine.log"), []byte("mine"), 0o600)).To(Succeed())
	for _, to := range []string{out, out, dir, dir} {
		g.Expect(invoke(t, "check", path, "--out", to).Status).To(Equal(exitPassed))
	}
	g.Expect(filepath.Join(out, "mine.log")).NotTo(BeAnExistingFile())
	g.Expect(invoke(t, "clean", "--out", dir).Stdout).To(ContainSubstring("files from " + dir))
	g.Expect(os.ReadDir(dir)).To(HaveExactElements(HaveField("Name()", "history.jsonl"), HaveField("Name()", "mine.log")))

	index := filepath.Join(out, "index.html")
	g.Expect(os.WriteFile(index, []byte("mine"), 0o600)).To(Succeed())
	g.Expect(invoke(t, "check", path, "--out", out)).To(And(HaveField("Status", exitUndecided), HaveField("Stderr", ContainSubstring(index))))
	g.Expect(os.ReadFile(index)).To(BeEquivalentTo("mine"))
}
