package reports

import (
	"fmt"
	"io"
	"slices"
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
		for _, block := range m.blocks() {
			block.print(&out)
		}
	}
	fmt.Fprint(&out, "\ncaught: a flawed subject broke the invariant named for it, as expected.\n"+
		"held: every planned fault fired and every invariant held, as expected.\n")

	var caught, held, skipped, surprises int
	for _, s := range results.Scenarios {
		switch {
		case s.Surprise():
			surprises++
		case s.Verdict == invariants.Violated:
			caught++
		case s.Verdict == invariants.Held:
			held++
		default:
			skipped++
		}
		if s.Surprise() || len(results.Scenarios) <= fewScenarios {
			fmt.Fprintf(&out, "\n%s: %s\n  %s\n", s.ID, s.Outcome(), strings.ReplaceAll(s.details(), "\n", "\n  "))
		} else if s.Verdict == invariants.Skipped && s.Run <= 1 {
			fmt.Fprintf(&out, "\n%s: skipped: %s\n", s.ID, s.Reason)
		}
	}
	fmt.Fprintf(&out, "\n%d caught as expected, %d held, %d skipped; surprises: %d (runtime %s, seed %d)\n",
		caught, held, skipped, surprises, results.Runtime, results.Seed)
	fmt.Fprint(w, terminal.Printable(out.String()))
}

func (m *matrix) print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\t%s\n", m.race, strings.Join(m.subjects, "\t"))
	var kinds []string
	for _, schedule := range m.schedules {
		fmt.Fprint(table, "  "+schedule)
		for _, subject := range m.subjects {
			runs := m.cell(schedule, subject)
			fmt.Fprint(table, "\t"+label(runs))
			if len(runs) > 0 && runs[0].Subject != "" && !slices.Contains(kinds, runs[0].Subject) {
				kinds = append(kinds, runs[0].Subject)
			}
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // w is in memory.
	if len(kinds) > 0 {
		fmt.Fprintf(w, "  (subjects: %s)\n", strings.Join(kinds, "; "))
	}
}

func (s Scenario) expectation() string {
	return fmt.Sprintf("expected %s, got %s", strings.TrimSpace(string(s.Expect)+" "+s.ExpectViolated), s.Verdict)
}

// details gives the evidence, the amount of work, and for a surprise the
// command that runs it again.
func (s Scenario) details() string {
	var lines []string
	if s.Surprise() {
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
	if s.Surprise() && s.Rerun != "" {
		lines = append(lines, "run it again: "+s.Rerun)
	}
	return strings.Join(lines, "\n")
}
