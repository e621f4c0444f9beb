package reports_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// shard is the results of a share of a search, with one plan that held.
func shard(search string, index, of int) reports.Results {
	s := reports.Scenario{ID: "w/crash/" + strings.Repeat("1", index), Expect: invariants.Held}
	s.Verdict = invariants.Held
	return reports.Results{
		Format: reports.Format, Scenarios: []reports.Scenario{s}, Shards: []reports.Shard{{Search: search, Index: index, Of: of}},
		Coverage: reports.Coverage{OneFault: reports.Share{Judged: 1, Proposed: 2}, Pruned: map[string]int{"it is idle": 3}},
	}
}

func mergeAll(t *testing.T, all ...reports.Results) (reports.Results, string) {
	g, out := NewWithT(t), t.TempDir()
	var folders []reports.Folder
	for _, results := range all {
		dir := t.TempDir()
		g.Expect(reports.Write(dir, results)).To(Succeed())
		stored, err := reports.Load(dir)
		g.Expect(err).NotTo(HaveOccurred())
		folders = append(folders, reports.Folder{Dir: dir, Results: stored})
	}
	merged, err := reports.Merge(t.Context(), out, folders...)
	g.Expect(err).NotTo(HaveOccurred())
	return merged, out
}

func TestAMergeThatLacksAShardIsNoPass(t *testing.T) {
	g := NewWithT(t)
	g.Expect(shard("a", 1, 3).Standing(true)).To(Equal(reports.Pass))

	part, _ := mergeAll(t, shard("a", 3, 3), shard("a", 1, 3), shard("b", 2, 3))
	g.Expect(part.Standing(false)).To(Equal(reports.Undecided))
	g.Expect(part.Problems).To(ConsistOf(HaveField("Summary", ContainSubstring("lacks 2,")), HaveField("Summary", ContainSubstring("lacks 1, 3,"))))

	part, _ = mergeAll(t, shard("a", 3, 3), shard("a", 1, 3))
	whole, _ := mergeAll(t, part, shard("a", 2, 3))
	g.Expect(whole.Standing(true)).To(Equal(reports.Pass))
	g.Expect(whole.Coverage.Lines(1)).To(Equal([]string{"pruned 3, since it is idle", "judged 3 of 6 plans with one fault"}))
}

func TestEveryReportSaysWhyARunIsNoPass(t *testing.T) {
	g, results, summary := NewWithT(t), shard("a", 1, 1), filepath.Join(t.TempDir(), "summary.md")
	t.Setenv("GITHUB_STEP_SUMMARY", summary)
	results.Problems, results.Coverage.Masked = []reports.Problem{{Summary: "the operator is stuck"}}, []string{"the name of Pod a"}
	merged, out := mergeAll(t, results)
	g.Expect(merged.Standing(false)).To(Equal(reports.Undecided))

	var terminal strings.Builder
	reports.Print(&terminal, merged)
	says := And(ContainSubstring("the operator is stuck"), ContainSubstring("the name of Pod a"))
	g.Expect(terminal.String()).To(says)
	for _, path := range []string{filepath.Join(out, "results.json"), filepath.Join(out, "index.html"), summary} {
		g.Expect(os.ReadFile(path)).To(says, path)
	}
	g.Expect(os.ReadFile(filepath.Join(out, "junit.xml"))).To(ContainSubstring(`<error message="the operator is stuck">`))
}

func TestAVerbIsUnusedOnlyIfNoShardUsedIt(t *testing.T) {
	get, list := reports.Permission{Verb: "get", Resource: "pods"}, reports.Permission{Verb: "list", Resource: "pods"}
	var c reports.Coverage
	c.Add(reports.Coverage{Accounts: []reports.Account{{Name: "a", Unused: []reports.Permission{get, list}}}}, true)
	c.Add(reports.Coverage{Accounts: []reports.Account{{Name: "a", Unused: []reports.Permission{list}}}}, true)
	NewWithT(t).Expect(c.Lines(1)).To(ConsistOf(HaveSuffix("unused in every run: list on pods")))
}
