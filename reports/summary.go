package reports

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/internal/terminal"
)

// GitHub drops a summary that is larger than 1 MiB.
const (
	maxSummarized   = 50
	maxDetailRunes  = 4000
	maxHeadingRunes = 400
)

// appendSummary adds the results to the job's summary, when GitHub Actions runs us.
func appendSummary(results Results) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = file.WriteString(markdown(results))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("append to GITHUB_STEP_SUMMARY: %w", err)
	}
	return nil
}

func markdown(results Results) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n## racelab\n\n%s (%s)\n", results.totals(), escapeMarkdown(results.runtimeAndSeed()))
	block := func(heading, details string) {
		// An indented block has no fence that its text could close.
		details = terminal.Printable(shorten.Text(details, maxDetailRunes))
		fmt.Fprintf(&out, "\n### %s\n\n    %s\n", escapeMarkdown(shorten.Text(heading, maxHeadingRunes)), strings.ReplaceAll(details, "\n", "\n    "))
	}
	for _, p := range results.Problems[:min(len(results.Problems), maxSummarized)] {
		block("Problem", p.String())
	}
	findings, unexplained := results.Findings[:min(len(results.Findings), maxSummarized)], results.unexplained()
	for _, f := range findings {
		block(f.heading(), f.details(results.Scenarios))
	}
	others := slices.DeleteFunc(slices.Clone(results.Scenarios), func(s Scenario) bool { return !unexplained(s) })
	for _, s := range others[:min(len(others), maxSummarized-len(findings))] {
		block(s.ID+": "+s.Outcome(), s.details())
	}
	if more := len(results.Findings) + len(others) - maxSummarized; more > 0 {
		fmt.Fprintf(&out, "\nThe report has %d more.\n", more)
	}
	for _, known := range results.Unseen {
		fmt.Fprintf(&out, "\nNote: %s\n", escapeMarkdown(known.Unseen()))
	}
	if lines := results.Coverage.Lines(Listed); len(lines) > 0 {
		block("Coverage", strings.Join(lines, "\n"))
	}
	for _, m := range matrices(results.Scenarios) {
		for _, grid := range m.grids() {
			out.WriteString("\n")
			for i, cells := range grid {
				for _, text := range cells {
					out.WriteString("| " + escapeMarkdown(text) + " ")
				}
				out.WriteString("|\n")
				if i == 0 {
					out.WriteString(strings.Repeat("| --- ", len(cells)) + "|\n")
				}
			}
		}
		if m.kind != "" {
			fmt.Fprintf(&out, "\nSubjects: %s\n", escapeMarkdown(m.kind))
		}
	}
	return out.String()
}

// escapeMarkdown keeps text as text in the middle of a line.
func escapeMarkdown(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsControl(r):
			out.WriteByte(' ')
		case strings.ContainsRune("\\`*_[]<>|&~#$@!", r):
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
