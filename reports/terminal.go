package reports

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
)

// fewScenarios is how many may run for each to be shown in full.
const fewScenarios = 4

// Print writes a table for each race, the details of each surprise, and a total.
// If only a few scenarios ran, it shows the details of all.
func Print(w io.Writer, results Results) {
	var out strings.Builder
	for _, m := range matrices(results.Scenarios) {
		m.print(&out)
	}
	if !results.explored() {
		fmt.Fprint(&out, "\ncaught: a flawed subject broke the invariant named for it, as expected.\n"+
			"held: every planned fault fired and every invariant held, as expected.\n")
	}
	for _, s := range arranged(results.Scenarios) {
		if s.Surprise() || len(results.Scenarios) <= fewScenarios {
			fmt.Fprintf(&out, "\n%s: %s\n  %s\n", s.ID, s.Outcome(), strings.ReplaceAll(s.details(), "\n", "\n  "))
		} else if s.Verdict == invariants.Skipped && s.Run <= 1 {
			fmt.Fprintf(&out, "\n%s: skipped: %s\n", s.ID, s.Reason)
		}
	}
	fmt.Fprintf(&out, "\n%s (%s)\n", results.totals(), results.footing())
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
	lines = append(lines, s.Observations...)
	lines = append(lines, fmt.Sprintf("%d calls succeeded, and %d of %d faults fired", s.Calls.OK, s.Faults.Fired, s.Faults.Planned))
	if s.Reproduced != nil {
		lines = append(lines, fmt.Sprintf("reproduced in %d of %s", s.Reproduced.Hits, count(s.Reproduced.Runs, "replay")))
	}
	if s.Surprise() && s.Rerun != "" {
		lines = append(lines, "run it again: "+s.Rerun)
	}
	return strings.Join(lines, "\n")
}
