package reports_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

const (
	held         = invariants.Held
	violated     = invariants.Violated
	inconclusive = invariants.Inconclusive
	errored      = invariants.Error
	skipped      = invariants.Skipped
)

func TestOnlyTheExpectedVerdictPasses(t *testing.T) {
	otherInvariant, unfired := scenario("r/s/x", violated, violated), scenario("r/s/x", violated, violated)
	otherInvariant.ExpectViolated, unfired.Faults.Fired = "leaks-freed", 0
	for name, c := range map[string]struct {
		scenarios []reports.Scenario
		passes    bool
	}{
		"held":                 {[]reports.Scenario{scenario("r/s/x", held, held)}, true},
		"caught":               {[]reports.Scenario{scenario("r/s/x", violated, violated)}, true},
		"held and skipped":     {[]reports.Scenario{scenario("r/s/x", held, held), scenario("r/s/y", held, skipped)}, true},
		"a flaw held":          {[]reports.Scenario{scenario("r/s/x", violated, held)}, false},
		"a remedy broke":       {[]reports.Scenario{scenario("r/s/x", held, violated)}, false},
		"another invariant":    {[]reports.Scenario{otherInvariant}, false},
		"a fault never fired":  {[]reports.Scenario{unfired}, false},
		"inconclusive, wanted": {[]reports.Scenario{scenario("r/s/x", inconclusive, inconclusive)}, false},
		"error":                {[]reports.Scenario{scenario("r/s/x", held, errored)}, false},
		"all skipped":          {[]reports.Scenario{scenario("r/s/x", held, skipped)}, false},
		"nothing":              {nil, false},
	} {
		if got := resultsOf(c.scenarios...).Passed(); got != c.passes {
			t.Errorf("%s: Passed() = %v", name, got)
		}
	}
}

func TestFormat1StaysReadableAndKeepsItsNames(t *testing.T) {
	g := NewWithT(t)
	results, err := reports.Load("testdata/format1")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(results.Scenarios).To(HaveLen(2))
	g.Expect(results.Scenarios[0].Surprise()).To(BeFalse())
	g.Expect(results.Scenarios[1].Reproduced).To(Equal(&reports.Reproduced{Runs: 3, Hits: 2}))

	dir := t.TempDir()
	g.Expect(reports.Write(dir, results)).To(Succeed())
	written := strings.Join(strings.Fields(read(t, dir, "results.json")), "")
	for _, member := range []string{
		`"format":1`, `"seed":7`, `"runtime":"docker"`, `"scenarios":[{"id":"allocator/stale-list/map-cas"`, `"expect":"violated"`,
		`"verdict":"violated"`, `"violated":["unique-allocation"]`, `"faults":{"planned":1,"fired":1}`, `"seconds":0.9`,
		`"history":"allocator/stale-list/map-cas/history.jsonl"`, `"plan":"scale-down/stale-view/3/plan.json"`, `"reproduced":{"runs":3,"hits":2}`,
	} {
		g.Expect(written).To(ContainSubstring(member))
	}
	g.Expect(reports.Load(dir)).To(Equal(results))
}

func TestLoadNamesTheFileAndTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		`{"format":2,"scenarios":7}`: "results format 2 is newer than format 1",
		`{"scenarios":[]}`:           "name no format",
		`{"format":1,"scen`:          "unexpected end of JSON",
		`{"format":1,"scenarios":[{"id":"a/b/c","verdict":"fine"}]}`:                        `scenario 1 (a/b/c): "fine" is no verdict`,
		`{"format":1,"scenarios":[{"id":"a/b/c","verdict":"held","history":"../h.jsonl"}]}`: "outside the output folder",
		`{"format":1,"findings":[{"id":"f","level":"error","plan":"/etc/plan.yaml"}]}`:      `finding 1 (f): "/etc/plan.yaml" lies outside`,
		`{"format":1,"findings":[{"id":"f","level":"grave"}]}`:                              `"grave" is no level`,
	} {
		dir := t.TempDir()
		put(t, filepath.Join(dir, "results.json"), content)
		_, err := reports.Load(dir)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(dir), ContainSubstring(cause))))
	}
}

func TestJUnitFailsSurprisesAlone(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	write(t, dir, scenario("a/s/caught", violated, violated), scenario("a/s/<&\x1b>", held, violated),
		scenario("a/s/doubt", held, inconclusive), scenario("b/s/error", held, errored), scenario("b/s/skip", held, skipped))
	type suite struct {
		Name     string   `xml:"name,attr"`
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Skipped  int      `xml:"skipped,attr"`
		Texts    []string `xml:"testcase>failure"`
	}
	var file struct {
		Suites []suite `xml:"testsuite"`
	}
	g.Expect(xml.Unmarshal([]byte(read(t, dir, "junit.xml")), &file)).To(Succeed())
	g.Expect(file.Suites).To(HaveLen(2))
	g.Expect(file.Suites[0]).To(And(HaveField("Tests", 3), HaveField("Failures", 2),
		HaveField("Texts", HaveExactElements(ContainSubstring("two Services share an address"), ContainSubstring("got inconclusive")))))
	g.Expect(file.Suites[1]).To(Equal(suite{Name: "b", Tests: 2, Errors: 1, Skipped: 1}))
}

func TestPrintShowsTheMatrixAndEachSurprise(t *testing.T) {
	g := NewWithT(t)
	surprise := scenario("race/late/sound\x1b[2J", held, violated)
	surprise.Rerun = "make chaos SEED=7"
	out := printed(resultsOf(scenario("race/early/flawed", violated, violated), scenario("race/early/flawed", violated, violated),
		scenario("race/early/sound\x1b[2J", held, held), surprise, scenario("race/stock/server", held, skipped)))
	g.Expect(out).To(MatchRegexp(`race +flawed +sound.*\n +early +caught ×2 +held\n +late +- +SURPRISE\n\nrace +server\n +stock +skipped\n`))
	g.Expect(out).To(ContainSubstring("run it again: make chaos SEED=7"))
	g.Expect(out).To(ContainSubstring("race/stock/server: skipped: because of"))
	g.Expect(out).To(ContainSubstring("2 caught as expected, 1 held, 1 skipped; surprises: 1"))
	g.Expect(out).NotTo(ContainSubstring("\x1b"))
}

func TestManySurprisesLeaveTheMatrixInView(t *testing.T) {
	var all []reports.Scenario
	for _, subject := range strings.Fields("a b c d e f g") {
		all = append(all, scenario("race/s/"+subject, held, errored))
	}
	all[0].Reason = "m0 exited\n" + strings.Repeat("a line of its log\n", 50) + "its last words"
	dir := t.TempDir()
	write(t, dir, append(all, scenario("race/s/broken", held, violated))...)
	above, below, _ := strings.Cut(read(t, dir, "index.html"), "<summary>3 more</summary>")
	g := NewWithT(t)
	g.Expect(above).To(And(ContainSubstring("race/s/broken"), ContainSubstring("m0 exited"), Not(ContainSubstring("its last words"))))
	g.Expect(below).To(And(ContainSubstring("race/s/g"), ContainSubstring("its last words")))
}

func TestPrintCountsPlansByPattern(t *testing.T) {
	g := NewWithT(t)
	finding := scenario("work/crash/2", held, violated)
	finding.Reproduced = &reports.Reproduced{Runs: 3, Hits: 2}
	out := printed(resultsOf(scenario("work/crash/1", held, held), finding, scenario("work/crash/3", held, held), scenario("work/lag/1", held, errored)))
	g.Expect(out).To(MatchRegexp(`work +violated +held +skipped +inconclusive +error\n +crash +1 +2 +0 +0 +0\n +lag +0 +0 +0 +0 +1\n`))
	g.Expect(out).To(And(ContainSubstring("work/crash/2: VIOLATED"), ContainSubstring("reproduced in 2 of 3 replays"), ContainSubstring("4 plans: 1 violated")))
	g.Expect(out).NotTo(ContainSubstring("caught"))
}

func TestStepSummaryIsAppendedAsText(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "summary.md")
	put(t, path, "an earlier step\n")
	t.Setenv("GITHUB_STEP_SUMMARY", path)
	surprise := scenario("race/late/a|b<i>[x](y)", held, errored)
	surprise.Reason = "```\n# heading\r<b>"
	write(t, t.TempDir(), scenario("race/early/flawed", violated, violated), surprise)

	summary := read(t, path)
	g.Expect(summary).To(HavePrefix("an earlier step\n"))
	g.Expect(summary).To(ContainSubstring("| race | flawed |\n| --- | --- |\n| early | caught |\n"))
	g.Expect(summary).To(ContainSubstring("| race | a&#124;b&#60;i&#62;&#91;x&#93;(y) |"))
	g.Expect(summary).To(ContainSubstring("\n\n    expected held, got error\n    ```\n    # heading\ufffd<b>\n"))
}

func TestABadStepSummaryCostsNoReport(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	t.Setenv("GITHUB_STEP_SUMMARY", dir)
	g.Expect(reports.Write(dir, resultsOf(scenario("r/s/x", held, held)))).To(MatchError(ContainSubstring("GITHUB_STEP_SUMMARY")))
	g.Expect(os.ReadDir(dir)).To(HaveExactElements(HaveField("Name()", "index.html"), HaveField("Name()", "junit.xml"), HaveField("Name()", "results.json")))
}
