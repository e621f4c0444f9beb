package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
)

// fewScenarios is how many may run for each to be shown in full.
const fewScenarios = 4

// Print writes a table for each race, the details of each surprise, warning and
// finding, and a total. If only a few scenarios ran, it shows the details of all.
func Print(w io.Writer, results Results) {
	var out strings.Builder
	for _, p := range results.Problems {
		fmt.Fprintf(&out, "\nPROBLEM: %s\n", p)
	}
	for _, m := range matrices(results.Scenarios) {
		m.print(&out)
	}
	if !results.explored() {
		fmt.Fprint(&out, "\ncaught: a flawed subject broke the invariant named for it, as expected.\n"+
			"held: every planned fault fired and every invariant held, as expected.\n")
	}
	scenarios, unexplained := arranged(results.Scenarios), results.unexplained()
	block := func(heading, details string) {
		fmt.Fprintf(&out, "\n%s\n  %s\n", heading, strings.ReplaceAll(details, "\n", "\n  "))
	}
	var reasons []string
	alike := map[string][]string{}
	for _, s := range scenarios {
		switch reason := fmt.Sprintf("%s: %s", s.Outcome(), s.Reason); {
		case len(scenarios) <= fewScenarios && len(results.Findings) == 0:
			block(s.ID+": "+s.Outcome(), s.details())
		case s.isPlan() && s.Verdict == invariants.Skipped, s.isPlan() && s.Reason != "" && alike[reason] != nil:
			// Hundreds of plans may end for one reason.
			if len(alike[reason]) == 0 {
				reasons = append(reasons, reason)
			}
			alike[reason] = append(alike[reason], s.ID)
		case unexplained(s):
			block(s.ID+": "+s.Outcome(), s.details())
			alike[reason] = []string{}
		case s.Verdict == invariants.Skipped && s.Run <= 1:
			fmt.Fprintf(&out, "\n%s: %s\n", s.ID, reason)
		}
	}
	for _, reason := range reasons {
		fmt.Fprintf(&out, "\n%s: %s\n", shorten.List(alike[reason], 5), reason)
	}
	for _, f := range errorsFirst(results.Findings) {
		block(f.heading(), f.details(scenarios))
	}
	if lines := results.Coverage.Brief(); len(lines) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(lines, "\n"))
	}
	for _, known := range results.Unseen {
		fmt.Fprintf(&out, "\nnote: %s\n", known.Unseen())
	}
	fmt.Fprintf(&out, "\n%s (%s)\n", results.totals(), results.runtimeAndSeed())
	fmt.Fprint(w, terminal.Printable(out.String()))
}

func (m *matrix) print(w io.Writer) {
	for _, grid := range m.grids() {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintf(table, "\n%s\n", strings.Join(grid[0], "\t"))
		for _, cells := range grid[1:] {
			fmt.Fprintf(table, "  %s\n", strings.Join(cells, "\t"))
		}
		_ = table.Flush() // w is in memory.
	}
	if m.kind != "" {
		fmt.Fprintf(w, "  (subjects: %s)\n", m.kind)
	}
}

func (s Scenario) expectation() string {
	return fmt.Sprintf("expected %s, got %s", strings.TrimSpace(string(s.Expect)+" "+s.ExpectViolated), s.Verdict)
}

// details gives the evidence, the amount of work, and for a surprise the
// command that runs it again.
func (s Scenario) details() string {
	var lines []string
	if s.Surprise() && !s.isPlan() {
		lines = append(lines, s.expectation())
	}
	if s.Reason != "" {
		lines = append(lines, s.Reason)
	}
	for _, v := range s.Violations {
		lines = append(lines, v.String())
	}
	lines = slices.Concat(lines, s.warningLines(), s.Observations)
	lines = append(lines, fmt.Sprintf("%d calls succeeded, and %d of %d faults fired", s.Calls.OK, s.Faults.Fired, s.Faults.Planned))
	if replays := s.replays(); replays != "" {
		lines = append(lines, "reproduced in "+replays)
	}
	if (s.Surprise() || s.warned()) && s.Rerun != "" {
		lines = append(lines, "run it again: "+s.Rerun)
	}
	return strings.Join(lines, "\n")
}

func (s Scenario) warningLines() []string {
	var lines []string
	for _, w := range s.Warnings {
		lines = append(lines, "warning: "+w.String())
	}
	return lines
}
