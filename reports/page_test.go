package reports_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

func TestAPageStandsWithoutItsHistory(t *testing.T) {
	for content, cause := range map[string]string{
		`{"header":{"format":9}}` + "\n": "history format 9 is newer",
		"":                               "the history is empty",
	} {
		dir := t.TempDir()
		s := writeStaleList(t, dir, "map-cas")
		put(t, filepath.Join(dir, s.History), content)
		write(t, dir, s.Scenario)
		NewWithT(t).Expect(read(t, dir, s.ID, "history.html")).To(And(ContainSubstring(cause), ContainSubstring("repair frees 7")))
	}
}

func TestAPageOfADamagedHistoryHasItsLogsAndNoOtherFile(t *testing.T) {
	dir := t.TempDir()
	s := writeStaleList(t, dir, "map-cas")
	put(t, filepath.Join(dir, s.History), "damaged\n"+read(t, dir, s.History))
	put(t, filepath.Join(dir, s.ID, "mine.log"), "private")
	write(t, dir, s.Scenario)
	NewWithT(t).Expect(read(t, dir, s.ID, "history.html")).To(And(
		ContainSubstring("The history cannot be shown"), ContainSubstring("repair.log"), Not(ContainSubstring("private"))))
}

func TestEvidenceBeyondTheHistoryIsNotDrawn(t *testing.T) {
	dir := t.TempDir()
	s := writeStaleList(t, dir, "map-cas")
	s.Violations[0].Evidence = []invariants.Evidence{{Event: -1, Text: "before"}, {Event: 0, Text: "the header"}, {Event: 1 << 20, Text: "beyond"}}
	write(t, dir, s.Scenario)
	NewWithT(t).Expect(read(t, dir, s.ID, "history.html")).To(And(ContainSubstring(">the header<"), Not(ContainSubstring(">beyond<"))))
}

func TestAPageLeadsWithTheExpectedViolation(t *testing.T) {
	dir := t.TempDir()
	s := writeStaleList(t, dir, "map-cas")
	s.ExpectViolated = "unique-allocation"
	s.Violations = append([]invariants.Violation{{Invariant: "allocation-recorded", Summary: "a has no bit"}}, s.Violations...)
	write(t, dir, s.Scenario)
	NewWithT(t).Expect(read(t, dir, s.ID, "history.html")).To(MatchRegexp(`(?s)<h1 id="sentence">a and b share.*What else broke.*a has no bit`))
}

func TestLogsAreRedactedAndClipped(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	s := writeStaleList(t, dir, "map-cas")
	put(t, filepath.Join(dir, s.ID, "m0.log"), "the opening line\n"+strings.Repeat("filler\n", 1<<17)+"password=swordfish, the last line\n")
	write(t, dir, s.Scenario)
	page := read(t, dir, s.ID, "history.html")
	g.Expect(page).To(And(ContainSubstring("postgres://lab:sha256:"), ContainSubstring("m0.log (its end)"), ContainSubstring("the last line")))
	g.Expect(page).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("swordfish"), ContainSubstring("the opening line")))
}

func TestALogOnAPageHasNoValueOfASecret(t *testing.T) {
	dir := t.TempDir()
	s := scenario("w/crash/1", held, held)
	s.History = "history.jsonl"
	var file strings.Builder
	recorder := history.NewRecorder(&file, history.Header{})
	recorder.Add(history.Event{Process: &history.Process{Name: "operator", State: history.Started}})
	recorder.Begin(history.Call{Kind: "secrets", Verb: "patch", Input: history.Value(`{"stringData":{"dsn":"swordfish"}}`)})
	put(t, filepath.Join(dir, s.History), file.String())
	put(t, filepath.Join(dir, "operator.log"), "dialling swordfish now\n")
	write(t, dir, s)
	NewWithT(t).Expect(read(t, dir, "history.html")).To(MatchRegexp(`dialling sha256:\w+ now`))
}
