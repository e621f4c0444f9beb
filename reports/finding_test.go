package reports_test

import (
	"encoding/xml"
	"fmt"
	"html"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// writePlan writes a plan's history with each kind of fault and step, and
// returns it with a warning and, if it is violated, a violation.
func writePlan(t *testing.T, dir, id string, verdict invariants.Verdict) reports.Scenario {
	t.Helper()
	var file strings.Builder
	s, ok := newScript(&file, id), history.Return{Outcome: history.OK}
	fault := func(kind, text string, call int, parts ...string) (heal func()) {
		plan := s.add(history.Event{Fault: &history.Fault{Phase: history.Planned, Kind: kind, Text: text, Parts: parts, Permit: "It happens."}})
		s.add(history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: plan, Call: call}})
		return func() { s.add(history.Event{Fault: &history.Fault{Phase: history.Ended, Plan: plan}}) }
	}
	call := func(client, verb, name string) history.Call {
		return history.Call{Client: client, Server: "apiserver", Store: history.Kubernetes, Verb: verb, Kind: "services", Name: name, Key: "services/ns/" + name, Commits: true}
	}
	committed, refused := history.Return{Outcome: history.OK, Committed: true}, history.Return{Outcome: history.Failed, Error: "500 refused"}
	s.add(history.Event{Note: &history.Note{Kind: history.Step, Text: "1. apply Cache demo"}})
	s.call(history.Call{Client: "user", Verb: "exec", Input: history.ValueOf([]string{"./client", "put", "a"})}, ok)
	ready := fault("slow-pods", "keep pods from turning Ready", 0)
	s.call(call("other-writer", "delete", "other"), committed)
	fault("other-writer", "delete Service other", 0, "other-writer")()
	ready()
	create := call("operator", "create", "demo")
	first := s.add(history.Event{Call: &create})
	heal := fault("unheard-of", "refuse the operator's creates for a second", first, "operator")
	s.add(history.Event{Return: &history.Return{Call: first, Outcome: history.Failed, Error: refused.Error}})
	for range 8 {
		s.call(create, refused)
	}
	heal()
	panicked := s.add(history.Event{Process: &history.Process{Name: "operator", State: history.Panicked, Log: "panic: nil map\ngoroutine 7"}})
	fault("terminate", "send SIGTERM to operator", 0, "operator")()
	again := s.call(call("operator", "update", "demo"), committed)
	s.call(history.Call{Client: "user", Server: "operator", Verb: "wait", Input: history.ValueOf("Cache demo is Ready")}, history.Return{Outcome: history.Failed, Error: "timed out"})
	s.call(history.Call{Client: "user", Verb: "finish", Input: history.ValueOf("finish the pods backup as Failed")}, ok)
	s.add(history.Event{End: &history.End{}})

	plan := scenario(id, held, verdict)
	plan.History, plan.Plan, plan.Reproduced = id+"/history.jsonl", id+"/plan.yaml", &reports.Reproduced{}
	plan.Warnings = []invariants.Violation{{Invariant: "hot-loop", Summary: "Service demo is written without end", Evidence: []invariants.Evidence{{Event: again, Text: "it writes again"}}}}
	if verdict == violated {
		plan.Violations = []invariants.Violation{{Invariant: "no-panic", Summary: "The operator panicked", Evidence: []invariants.Evidence{{Event: panicked, Text: "it panics"}}}}
	}
	put(t, filepath.Join(dir, plan.History), file.String())
	put(t, filepath.Join(dir, plan.Plan), "the plan in "+dir)
	return plan
}

func finding(id string, level history.Level, scenarios ...string) reports.Finding {
	check := map[history.Level]string{history.LevelError: "no-panic", history.LevelWarning: "hot-loop"}[level]
	return reports.Finding{ID: id, Level: level, Check: check, Summary: "Damage in " + scenarios[0], Scenarios: scenarios, Plan: scenarios[0] + "/plan.yaml"}
}

// writeExploration has an error, a warning that a tenth of the plans share, and many skipped plans.
func writeExploration(t *testing.T, dir string, plans int) reports.Results {
	t.Helper()
	results := resultsOf(writePlan(t, dir, "create/crash+drift/1", violated), writePlan(t, dir, "create/drift/1", held))
	warning := finding("77aa", history.LevelWarning, "create/crash+drift/1", "create/drift/1")
	for i := range plans {
		s := scenario(fmt.Sprintf("create/%s/%d", []string{"crash", "lost-reply", "crash+stale-view"}[i%3], i/3+1), held, held)
		switch i % 10 {
		case 0:
			s.Warnings, warning.Scenarios = results.Scenarios[0].Warnings, append(warning.Scenarios, s.ID)
		case 1:
			s.Verdict, s.Reason = skipped, "the budget ran out"
		}
		results.Scenarios = append(results.Scenarios, s)
	}
	results.Findings = []reports.Finding{warning, finding("9f2c", history.LevelError, "create/crash+drift/1")}
	return results
}

func TestFindingsMergeByIDWhateverTheFoldersOrder(t *testing.T) {
	g := NewWithT(t)
	shard := func(findings ...reports.Finding) reports.Folder {
		f := folder(t)
		for _, found := range findings {
			for _, id := range found.Scenarios {
				f.Results.Scenarios = append(f.Results.Scenarios, writePlan(t, f.Dir, id, violated))
			}
		}
		f.Results.Findings = findings
		return f
	}
	a := shard(finding("w", history.LevelWarning, "w/crash/1"), finding("e", history.LevelError, "w/crash/9", "w/crash/11"))
	b := shard(finding("e", history.LevelError, "w/crash/2", "w/crash/10"))
	c := shard(finding("other", history.LevelError, "w/crash/9"))
	c.Results.Runtime = "~last"
	for _, folders := range [][]reports.Folder{{a, b, c}, {c, b, a}, {b, c, a}} {
		out := t.TempDir()
		merged, err := reports.Merge(t.Context(), out, folders...)
		g.Expect(err).NotTo(HaveOccurred())
		moved := finding("other", history.LevelError, "w/crash/9")
		moved.Plan = "w/crash/9~2/plan.yaml"
		g.Expect(merged.Findings).To(Equal([]reports.Finding{
			finding("e", history.LevelError, "w/crash/2", "w/crash/9", "w/crash/10", "w/crash/11"), moved, finding("w", history.LevelWarning, "w/crash/1"),
		}))
		g.Expect(read(t, out, moved.Plan)).To(Equal("the plan in " + c.Dir))
		g.Expect(reports.Load(out)).To(Equal(merged))
	}
}

func TestResultsAlwaysListFindings(t *testing.T) {
	dir := t.TempDir()
	write(t, dir)
	NewWithT(t).Expect(read(t, dir, "results.json")).To(ContainSubstring(`"findings": []`))
}

func TestThousandsOfPlansPrintInAPage(t *testing.T) {
	g := NewWithT(t)
	out := printed(writeExploration(t, t.TempDir(), 3000))
	g.Expect(out).To(MatchRegexp(`(?s)error 9f2c: Damage.*it panics.*warning 77aa: Damage.*and 297 more.*it writes again.*findings: 1 error, 1 warning`))
	g.Expect(out).To(MatchRegexp(`with warnings\n +crash\+drift +1 +0 +0 +0 +0 +1\n`))
	g.Expect(out).To(ContainSubstring("and 295 more: skipped: the budget ran out"))
	g.Expect(out).NotTo(ContainSubstring("0 of 0"))
	g.Expect(strings.Count(out, "\n")).To(BeNumerically("<", 40))
}

func TestAWarningIsShownAndFailsNothing(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	plan := writePlan(t, dir, "w/drift/1", held)
	write(t, dir, plan)
	g.Expect(resultsOf(plan).Passed()).To(BeTrue())
	g.Expect(printed(resultsOf(plan))).To(ContainSubstring("w/drift/1: held, with 1 warning\n  warning: hot-loop: Service demo"))
	g.Expect(read(t, dir, "index.html")).To(MatchRegexp(`(?s)What needs a look.*written without end`))
	g.Expect(read(t, dir, plan.ID, "history.html")).To(And(
		MatchRegexp(`(?s)<h1 id="sentence">Service demo is written without end.*it writes again.*hot-loop breaks here`), Not(ContainSubstring("Reproduced"))))
	var junit struct {
		Output   string   `xml:"testsuite>testcase>system-out"`
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	g.Expect(xml.Unmarshal([]byte(read(t, dir, "junit.xml")), &junit)).To(Succeed())
	g.Expect(junit.Output).To(ContainSubstring("warning: hot-loop"))
	g.Expect(junit.Failures).To(BeEmpty())
}

func TestTheDiagramTellsEveryFaultAndStepInWords(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	plan := writePlan(t, dir, "w/drift/1", held)
	write(t, dir, plan)
	diagram, _, _ := strings.Cut(html.UnescapeString(read(t, dir, plan.ID, "history.html")), `<section id="faults">`)
	for _, words := range []string{
		"the user runs ./client put a → done", "keep pods from turning Ready", "other-writer: delete services/ns/other", "delete Service other",
		"refuse the operator's creates for a second", "operator panicked: panic: nil map<", "send SIGTERM to operator",
		"the user waits until Cache demo is Ready → failed: timed out", "the user asks to finish the pods backup as Failed → done",
	} {
		g.Expect(diagram).To(ContainSubstring(words))
	}
	g.Expect(strings.Count(diagram, "500 refused")).To(Equal(4), "a lasting refusal shows its first calls")
	g.Expect(diagram).NotTo(ContainSubstring("<strong></strong>"), "a lane with no name")
}
