package triage_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// judged reads damages of the form "check what". Those of hot-loop and stays-put are warnings.
func judged(damages ...string) invariants.Judgement {
	j := invariants.Judgement{Verdict: invariants.Held}
	for _, damage := range damages {
		name, what, _ := strings.Cut(damage, " ")
		if v := (invariants.Violation{Invariant: name, Damage: what}); name == "hot-loop" || name == "stays-put" {
			j.Warnings = append(j.Warnings, v)
		} else {
			j.Verdict, j.Violations = invariants.Violated, append(j.Violations, v)
		}
	}
	return j
}

func entry(id string, faults, hits int, damages ...string) *triage.Entry {
	e := &triage.Entry{Pinned: plan.Plan{Faults: make([]plan.Fault, faults)}, Reproduced: reports.Reproduced{Runs: 3, Hits: hits}}
	e.ID, e.Judgement = id, judged(damages...)
	return e
}

func grouped(entries ...*triage.Entry) (lines []string) {
	for _, f := range triage.Group(entries) {
		line := fmt.Sprintf("%s %s %s, with %d:", f.Level, f.Check, f.What, len(f.Violations()))
		for _, e := range f.Entries {
			line += " " + e.ID
		}
		lines = append(lines, line)
	}
	return lines
}

func TestARunCountsForItsFirstErrorOrForEachWarning(t *testing.T) {
	NewWithT(t).Expect(grouped(
		entry("a", 1, 3, "hot-loop polls", "stays-put size"),
		entry("b", 1, 3, "no-panic nil", "matches-reference service", "hot-loop polls"),
		entry("c", 1, 3),
		entry("d", 1, 3, "matches-reference service"),
		entry("e", 1, 3, "matches-reference secret"),
		entry("f", 1, 3, "no-panic nil"),
		entry("g", 1, 3, "stays-put size"),
	)).To(Equal([]string{
		"error no-panic nil, with 2: b f",
		"error matches-reference service, with 1: d",
		"error matches-reference secret, with 1: e",
		"warning hot-loop polls, with 1: a",
		"warning stays-put size, with 1: a g",
	}))
}

func TestTheSimplestAndSteadiestPlanSpeaksForAFinding(t *testing.T) {
	g, damage := NewWithT(t), "no-panic nil"
	entries := []*triage.Entry{entry("rare", 1, 1, damage), entry("never", 1, 0, damage), entry("steady", 2, 3, damage), entry("plain", 0, 2, damage)}
	g.Expect(grouped(entries[:3]...)).To(ConsistOf(HaveSuffix(": steady rare never")))
	g.Expect(grouped(entries...)).To(ConsistOf(HaveSuffix(": plain rare never steady")))
}

func TestAnIDOutlastsAChangeOfLevel(t *testing.T) {
	g, id := NewWithT(t), triage.Damage{Level: history.LevelError, Check: "hot-loop", What: "polls"}.ID()
	g.Expect(id).To(MatchRegexp("^[0-9a-f]{12}$"))
	g.Expect(triage.Damage{Level: history.LevelWarning, Check: "hot-loop", What: "polls"}.ID()).To(Equal(id))
	g.Expect(triage.Damage{Level: history.LevelError, Check: "hot-loop", What: "retries"}.ID()).NotTo(Equal(id))
}

func TestEntriesAreGroupedByCauseAndNotByDamage(t *testing.T) {
	at := func(name, damage, id string) *triage.Entry {
		e := entry(name, 1, 3, damage)
		e.Explanations = map[triage.Damage]*triage.Explanation{triage.Damages(e.Judgement)[0]: {ID: id}}
		return e
	}
	NewWithT(t).Expect(grouped(
		at("milder", "stays-put secret", "aaaaaa111111"),
		at("one", "matches-reference secret", "aaaaaa111111"),
		at("elsewhere", "matches-reference secret", "aaaaaa222222"),
		at("otherwise", "no-extra-churn secret", "aaaaaa111111"),
		at("unplaced", "matches-reference secret", "aaaaaa000000"),
		at("alone", "matches-reference service", "bbbbbb000000"),
	)).To(HaveExactElements(HaveSuffix(": one milder otherwise unplaced"), HaveSuffix(": elsewhere"), HaveSuffix(": alone")))
}
