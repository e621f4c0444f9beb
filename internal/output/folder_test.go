package output

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const page = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src &#39;none&#39;; style-src &#39;unsafe-inline&#39;; script-src &#39;sha256-x&#39;">`

func historyOf(id string) string {
	return fmt.Sprintf(`{"seq":0,"at":5,"header":{"format":1,"scenario":%q}}`+"\n"+`{"seq":1,"at":9,"process":{"name":"operator","state":"started"}}`+"\n", id)
}

// run is what an exploration with one finding writes, in its order.
var run = [][2]string{
	{"_logs/control-plane-1/apiserver.log", "serving"},
	{"w/reference/1/history.jsonl", historyOf("w/reference/1")},
	{"w/reference/1/operator.log", "started"},
	{"w/crash/1/history.jsonl", historyOf("w/crash/1")},
	{"w/crash/1/operator.log", "started"},
	{"w/crash/1/plan.yaml", "format: 1"},
	{"w/crash/1/testdata/race_test.go", "package races"},
	{"results.json", `{"format":1,"seed":0,"runtime":"process","scenarios":[{"id":"w/crash/1","history":"w/crash/1/history.jsonl"}]}`},
	{"junit.xml", `<testsuites><testsuite><testcase name="w/crash/1"></testcase></testsuite></testsuites>`},
	{"w/crash/1/history.html", page},
	{"index.html", page},
}

func put(t *testing.T, dir, name, text string, when time.Time) {
	t.Helper()
	g, path := NewWithT(t), filepath.Join(dir, name)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	g.Expect(os.Chtimes(path, when, when)).To(Succeed())
}

func writeRun(t *testing.T, dir string) {
	when := time.Now().Add(-time.Minute)
	for _, file := range run {
		put(t, dir, file[0], file[1], when)
	}
}

func claim(t *testing.T, dir string, names ...string) *Folder {
	t.Helper()
	f, err := Claim(dir, names...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = f.Release() })
	return f
}

// contents lists the files under dir, but for racelab's records.
func contents(t *testing.T, dir string) []string {
	var names []string
	NewWithT(t).Expect(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != recordFile {
			names = append(names, name)
		}
		return err
	})).To(Succeed())
	return names
}

// earlierRuns fill a folder in each of the ways that a later run may find it.
var earlierRuns = map[string]func(t *testing.T, dir string){
	"finished": func(t *testing.T, dir string) {
		f := claim(t, dir, "w")
		writeRun(t, dir)
		NewWithT(t).Expect(f.Release()).To(Succeed())
	},
	"finished with no names": func(t *testing.T, dir string) {
		f := claim(t, dir)
		writeRun(t, dir)
		NewWithT(t).Expect(f.Release()).To(Succeed())
	},
	"killed": func(t *testing.T, dir string) {
		f := claim(t, dir, "w")
		writeRun(t, dir)
		put(t, dir, ".index.html1234567890123456789", "half", time.Now())
		put(t, dir, "w/crash/2/history.jsonl", "", time.Unix(1, 0))
		put(t, dir, "w/crash/2/operator.log", "started", time.Now())
		put(t, dir, "w/crash/2/.operator.log0000000000", "", time.Now())
		NewWithT(t).Expect(f.close()).To(Succeed())
	},
	"unrecorded": writeRun,
}

func TestARerunLeavesOnlyTheUsersFiles(t *testing.T) {
	mine := []string{"notes.md", "run.log", "w/.DS_Store", "w/main.go", "w/crash/1/notes.txt", "w/crash/1/plan-2.yaml", "other/a/b/plan.yaml"}
	for name, earlier := range earlierRuns {
		for _, workload := range []string{"w", "renamed"} {
			t.Run(name+" "+workload, func(t *testing.T) {
				dir := t.TempDir()
				earlier(t, dir)
				for _, name := range mine {
					put(t, dir, name, "mine", time.Now())
				}
				for range 2 {
					NewWithT(t).Expect(claim(t, dir, workload).Release()).To(Succeed())
					NewWithT(t).Expect(contents(t, dir)).To(ConsistOf(mine))
				}
				NewWithT(t).Expect(filepath.Join(dir, "w/reference")).NotTo(BeADirectory())
			})
		}
	}
}

func TestAFileInTheWayIsNamedAndNothingIsRemoved(t *testing.T) {
	for name, earlier := range earlierRuns {
		for _, mine := range []string{
			"index.html", "junit.xml", "results.json", "w/reference/1/mine.log", "w/crash/1/plan.yaml",
			"w/crash/1/testdata/race_test.go", "w/crash/7/history.jsonl", "_logs/control-plane-1/mine.log", "second",
		} {
			t.Run(name+" "+mine, func(t *testing.T) {
				g, dir := NewWithT(t), t.TempDir()
				earlier(t, dir)
				put(t, dir, mine, "mine", time.Now())
				before := contents(t, dir)
				_, err := Claim(dir, "w", "second")
				if mine == "results.json" { // junit.xml is known by it.
					g.Expect(err).To(MatchError(MatchRegexp("results.json|junit.xml")))
				} else {
					g.Expect(err).To(MatchError(ContainSubstring(filepath.Join(dir, mine))))
				}
				g.Expect(contents(t, dir)).To(Equal(before))
			})
		}
	}
}

func TestAnEditedPlanStaysWhereNoRunWrites(t *testing.T) {
	for name, earlier := range earlierRuns {
		dir := t.TempDir()
		earlier(t, dir)
		put(t, dir, "w/crash/1/plan.yaml", "format: 2", time.Now())
		claim(t, dir, "other")
		NewWithT(t).Expect(contents(t, dir)).To(ConsistOf("w/crash/1/plan.yaml"), name)
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	for name, earlier := range earlierRuns {
		for _, moved := range []string{"w", "w/crash", "index.html", "w/crash/1/operator.log"} {
			g, dir := NewWithT(t), t.TempDir()
			earlier(t, dir)
			link, kept := filepath.Join(dir, moved), filepath.Join(dir, "kept")
			g.Expect(os.Rename(link, kept)).To(Succeed())
			g.Expect(os.Symlink(kept, link)).To(Succeed())
			_, err := Claim(dir, "w")
			g.Expect(err).To(MatchError(ContainSubstring(link)), name)
			if moved == "w" {
				claim(t, dir, "other")
				g.Expect(filepath.Join(kept, "crash/1/plan.yaml")).To(BeARegularFile(), name)
			}
		}
	}
}

func TestTwoRunsCannotShareAFolder(t *testing.T) {
	g, dir, alias := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "alias")
	g.Expect(os.Symlink(dir, alias)).To(Succeed())
	first := claim(t, dir, "w")
	for _, same := range []string{dir, alias, filepath.Join(dir, "w", "crash")} {
		g.Expect(Claim(same, "w")).Error().To(MatchError(ErrBusy))
	}
	g.Expect(Clean(t.Context(), dir)).To(BeZero())
	second, err := ClaimWith(t.Context(), alias, Options{Waiting: func() { g.Expect(first.Release()).To(Succeed()) }})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(second.Release()).To(Succeed())
}

func TestAReplayHasItsOwnFolderInsideAnExplorations(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	replay := filepath.Join(dir, "_replay")
	outer := claim(t, dir)
	earlierRuns["finished"](t, replay)
	g.Expect(outer.Release()).To(Succeed())
	g.Expect(claim(t, dir).Release()).To(Succeed())
	g.Expect(contents(t, replay)).To(HaveLen(len(run)))

	f, err := ClaimWith(t.Context(), replay, Options{Names: []string{"w"}, Inputs: []string{filepath.Join(replay, "w/crash/1/plan.yaml")}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(f.Release()).To(Succeed())
	g.Expect(contents(t, replay)).To(ConsistOf("w/crash/1/plan.yaml"), "the plan that is replayed stays")
	claim(t, replay, "w")
	g.Expect(contents(t, replay)).To(BeEmpty(), "and is still racelab's")
}

func TestCleanLeavesOnlyTheUsersFiles(t *testing.T) {
	for name, earlier := range earlierRuns {
		g, dir := NewWithT(t), filepath.Join(t.TempDir(), "out")
		earlier(t, dir)
		earlier(t, filepath.Join(dir, "docker"))
		put(t, dir, "bench.json", `{"machine":"linux","details":{}}`, time.Now())
		put(t, dir, "w/crash/1/mine.log", "mine", time.Now())
		g.Expect(Clean(t.Context(), dir)).To(BeNumerically(">", 2*len(run)), name)
		g.Expect(contents(t, dir)).To(ConsistOf("w/crash/1/mine.log"), name)
		g.Expect(filepath.Join(dir, "docker")).NotTo(BeADirectory(), name)
	}
}

func TestReserved(t *testing.T) {
	for name, want := range map[string]bool{
		"index.html": true, "Index.HTML": true, "results.json.": true, "results.sarif": true, "junit.xml": true, "_logs": true, "_replay": true,
		"index": false, "results": false, "create": false,
	} {
		NewWithT(t).Expect(Reserved(name)).To(Equal(want), name)
	}
}
