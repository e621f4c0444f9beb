package reports_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/reports"
)

func folder(t *testing.T, scenarios ...reports.Scenario) reports.Folder {
	t.Helper()
	return reports.Folder{Dir: t.TempDir(), Results: resultsOf(scenarios...)}
}

func TestSeparateRunsMergeIntoTheMatrixOfOne(t *testing.T) {
	g := NewWithT(t)
	var all []reports.Scenario
	for i, id := range []string{"scale/z/flawed", "scale/z/better", "scale/a/flawed", "scale/a/better", "allocator/m/x"} {
		s := scenario(id, held, held)
		s.Order = i + 1
		all = append(all, s)
	}
	a, b, c := folder(t, all[0], all[3]), folder(t, all[1], all[2]), folder(t, all[4])
	forward, backward := t.TempDir(), t.TempDir()
	merged, err := reports.Merge(t.Context(), forward, a, b, c)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(printed(merged)).To(Equal(printed(resultsOf(all...))))
	g.Expect(printed(merged)).To(MatchRegexp(`(?s)allocator.*scale +flawed +better\n +z .*\n +a `))

	g.Expect(reports.Merge(t.Context(), backward, c, b, a)).To(Equal(merged))
	for _, name := range []string{"results.json", "junit.xml", "index.html"} {
		g.Expect(read(t, backward, name)).To(Equal(read(t, forward, name)))
	}
}

func TestShardsMergeInTheOrderOfTheirPlans(t *testing.T) {
	merged, err := reports.Merge(t.Context(), t.TempDir(),
		folder(t, scenario("w/crash/2", held, held), scenario("w/crash/10", held, held)), folder(t, scenario("w/crash/9", held, held)))
	NewWithT(t).Expect(merged.Scenarios, err).To(HaveExactElements(HaveField("ID", "w/crash/2"), HaveField("ID", "w/crash/9"), HaveField("ID", "w/crash/10")))
}

func TestMergeKeepsBothRunsOfOneScenario(t *testing.T) {
	g := NewWithT(t)
	var folders []reports.Folder
	for i, runtime := range []string{"process", "docker"} {
		f := folder(t)
		s := writeStaleList(t, f.Dir, "map-cas").Scenario
		s.Plan = s.ID + "/plan.json"
		put(t, filepath.Join(f.Dir, s.Plan), "plan on "+runtime)
		put(t, filepath.Join(f.Dir, s.ID, "m0.log"), "log on "+runtime)
		f.Results = reports.Results{Runtime: runtime, Seed: int64(i + 1), Scenarios: []reports.Scenario{s}}
		folders = append(folders, f)
	}
	out := t.TempDir()
	merged, err := reports.Merge(t.Context(), out, folders...)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(printed(merged)).To(And(ContainSubstring("caught ×2"), ContainSubstring("runtime docker+process, seeds 1 2")))
	g.Expect(merged.Scenarios).To(HaveExactElements(HaveField("Seed", int64(2)), HaveField("Seed", int64(1))))
	for _, s := range merged.Scenarios {
		g.Expect(read(t, out, s.History)).To(Equal(read(t, folders[0].Dir, s.ID, "history.jsonl")))
		g.Expect(read(t, out, s.Plan)).To(Equal("plan on " + s.Runtime))
		g.Expect(read(t, out, filepath.Dir(s.History), "history.html")).To(ContainSubstring("log on " + s.Runtime))
	}
}

func TestMergeRefusesToLoseOrDoubleResults(t *testing.T) {
	g := NewWithT(t)
	a, b := folder(t, scenario("a/s/x", held, held)), folder(t, scenario("b/s/x", held, held))
	g.Expect(reports.Merge(t.Context(), a.Dir, a, b)).Error().To(MatchError(ContainSubstring("both merged and written")))
	g.Expect(reports.Merge(t.Context(), b.Dir+"/out", a, a)).Error().To(MatchError(ContainSubstring("named twice")))
	g.Expect(os.ReadDir(a.Dir)).To(BeEmpty())
	g.Expect(os.ReadDir(b.Dir)).To(BeEmpty())
}

func TestOneFolderCanBeWrittenAgainInPlace(t *testing.T) {
	g := NewWithT(t)
	f := folder(t)
	s := writeStaleList(t, f.Dir, "map-cas")
	f.Results = resultsOf(s.Scenario)
	before := read(t, f.Dir, s.History)
	g.Expect(reports.Merge(t.Context(), f.Dir, f)).Error().NotTo(HaveOccurred())
	g.Expect(read(t, f.Dir, s.History)).To(Equal(before))
	g.Expect(read(t, f.Dir, s.ID, "history.html")).To(ContainSubstring("a and b share address 7"))
}

func TestMergeFollowsNoLinkOutOfAFolder(t *testing.T) {
	g := NewWithT(t)
	s := scenario("a/s/x", held, held)
	s.History = "history.jsonl"
	f, elsewhere := folder(t, s), filepath.Join(t.TempDir(), "private")
	put(t, elsewhere, "private")
	g.Expect(os.Symlink(elsewhere, filepath.Join(f.Dir, s.History))).To(Succeed())
	g.Expect(reports.Merge(t.Context(), t.TempDir(), f)).Error().To(MatchError(ContainSubstring("escapes")))
}

func TestMergeTouchesOnlyRacelabsFiles(t *testing.T) {
	g := NewWithT(t)
	first, second, out := folder(t), folder(t, scenario("b/s/x", held, held)), t.TempDir()
	s := writeStaleList(t, first.Dir, "map-cas")
	first.Results = resultsOf(s.Scenario)
	put(t, filepath.Join(first.Dir, s.ID, "mine.log"), "private")
	put(t, filepath.Join(out, "notes.md"), "mine")
	g.Expect(reports.Merge(t.Context(), out, first)).Error().NotTo(HaveOccurred())
	g.Expect(os.ReadDir(filepath.Join(out, s.ID))).To(HaveExactElements(
		HaveField("Name()", "history.html"), HaveField("Name()", "history.jsonl"), HaveField("Name()", "repair.log")))

	g.Expect(reports.Merge(t.Context(), out, reports.Folder{Dir: out, Results: first.Results})).Error().NotTo(HaveOccurred())
	g.Expect(read(t, out, s.History)).To(Equal(read(t, first.Dir, s.History)))
	g.Expect(reports.Merge(t.Context(), out, second)).Error().NotTo(HaveOccurred())
	g.Expect(filepath.Join(out, "allocator")).NotTo(BeADirectory())

	put(t, filepath.Join(out, s.History), "mine")
	g.Expect(reports.Merge(t.Context(), out, first)).Error().To(MatchError(ContainSubstring(filepath.Join(out, s.History))))
	g.Expect([]string{read(t, out, s.History), read(t, out, "notes.md")}).To(HaveEach("mine"))
	g.Expect(reports.Load(out)).To(HaveField("Scenarios", ConsistOf(HaveField("ID", "b/s/x"))))
}

func TestMergeTakesOverReportsThatHaveNoRecord(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	write(t, out, writeStaleList(t, out, "map-cas").Scenario)
	g.Expect(reports.Merge(t.Context(), out, folder(t, scenario("b/s/x", held, held)))).Error().NotTo(HaveOccurred())
	g.Expect(filepath.Join(out, "allocator")).NotTo(BeADirectory())
}

func TestMergeKeepsAFolderThatLiesInItsOutput(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	f := reports.Folder{Dir: filepath.Join(out, "shard-1")}
	s := writeStaleList(t, f.Dir, "map-cas")
	f.Results = resultsOf(s.Scenario)
	for range 2 {
		g.Expect(reports.Merge(t.Context(), out, f)).Error().NotTo(HaveOccurred())
		g.Expect(read(t, out, s.History)).To(Equal(read(t, f.Dir, s.History)))
	}
}
