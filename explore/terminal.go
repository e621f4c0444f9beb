package explore

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
)

// String is the report for a terminal.
func (r Result) String() string {
	var out strings.Builder
	for _, problem := range r.Problems {
		fmt.Fprintf(&out, "\nPROBLEM: %s\n", problem)
	}
	for i, f := range r.Findings {
		fmt.Fprintf(&out, "\nFinding %d of %d: %s\n", i+1, len(r.Findings), f)
	}
	for i, f := range r.Warnings {
		fmt.Fprintf(&out, "\nWarning %d of %d: %s\n", i+1, len(r.Warnings), f)
	}
	for _, f := range r.Known {
		fmt.Fprintf(&out, "\n%s: %s\n  %s\n", f.name(), f.Summary, cmp.Or(f.Known.Reason, "The config gives no reason."))
	}
	counts, skipped := map[invariants.Verdict]int{}, map[string][]string{}
	for _, s := range r.Scenarios {
		if counts[s.Verdict]++; s.Verdict == invariants.Skipped {
			skipped[s.Reason] = append(skipped[s.Reason], s.ID)
		}
	}
	out.WriteString("\n")
	for _, line := range skippedLines(skipped) {
		fmt.Fprintln(&out, line)
	}
	pruned := 0
	for _, n := range r.Coverage.Pruned {
		pruned += n
	}
	for _, line := range r.Coverage.Brief() {
		fmt.Fprintln(&out, line)
	}
	for _, known := range r.Unseen {
		if r.isPart {
			fmt.Fprintf(&out, "note: the known finding %s no longer shows in the plans that ran, which are not all\n", known.ID)
		} else {
			fmt.Fprintf(&out, "note: %s\n", known.Unseen())
		}
	}
	left := r.Coverage.Left // Those are among the scenarios, as skipped.
	fmt.Fprintf(&out, "%s in %s: %d held, %d violated, %d skipped, %d undecided; %d pruned; findings: %d",
		shorten.Count(len(r.Scenarios)-left.Plans, "plan"), r.Elapsed.Round(time.Second),
		counts[invariants.Held], counts[invariants.Violated], counts[invariants.Skipped]-left.Plans,
		counts[invariants.Error]+counts[invariants.Inconclusive], pruned, len(r.Findings))
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&out, ", warnings: %d", len(r.Warnings))
	}
	if len(r.Known) > 0 {
		fmt.Fprintf(&out, ", known: %d", len(r.Known))
	}
	if len(r.Problems) > 0 {
		fmt.Fprintf(&out, ", problems: %d", len(r.Problems))
	}
	if left.Plans > 0 {
		out.WriteString("; " + left.String())
	}
	return terminal.Printable(out.String() + "\n")
}

// skippedLines tells of the commonest reasons, given the ids of the plans that have each.
func skippedLines(skipped map[string][]string) (lines []string) {
	const mostReasons, longestReason = 3, 140
	reasons := slices.Sorted(maps.Keys(skipped))
	slices.SortStableFunc(reasons, func(a, b string) int { return len(skipped[b]) - len(skipped[a]) })
	others := 0
	for i, reason := range reasons {
		if i < mostReasons || len(reasons) == mostReasons+1 {
			lines = append(lines, fmt.Sprintf("skipped, since %s: %s", shorten.Text(reason, longestReason), shorten.List(skipped[reason], 3)))
		} else {
			others += len(skipped[reason])
		}
	}
	if others > 0 {
		lines = append(lines, fmt.Sprintf("skipped for other reasons, which the report lists: %d", others))
	}
	return lines
}

func (f Finding) name() string {
	if f.Known != nil {
		return fmt.Sprintf("known %s %s", f.Level, f.ID)
	}
	return fmt.Sprintf("%s %s", f.Level, f.ID)
}

// String tells the finding in plain words.
func (f Finding) String() string {
	paragraphs := []string{fmt.Sprintf("%s (%s, %s)\n%s", f.Plans[0], f.name(), f.Check, f.Summary), f.Story.String()}
	for _, site := range f.Sites {
		paragraphs = append(paragraphs, site.String())
	}
	var steps []string
	for i, step := range f.Steps {
		steps = append(steps, fmt.Sprintf("Step %d: %.200s", i+1, step))
	}
	paragraphs = append(paragraphs, strings.Join(steps, "\n"), f.evidence(), f.whatNext())
	text := strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n", "\n  "), "\n  \n", "\n\n")
}

// evidence lists the differences beyond the summary's, and what else broke.
func (f Finding) evidence() string {
	const most = 7
	var lines []string
	violations := f.Violations
	if len(f.Differences) > 0 {
		violations = violations[1:]
		for _, d := range f.Differences[1:min(len(f.Differences), most+1)] {
			lines = append(lines, "Also: "+d)
		}
		if more := len(f.Differences) - 1 - most; more > 0 {
			lines = append(lines, fmt.Sprintf("Its page lists %d more.", more))
		}
	}
	for _, violation := range violations {
		if len(f.Differences) > 0 {
			lines = append(lines, fmt.Sprintf("Also (%s): %s", violation.Invariant, violation.Summary))
		} else {
			for line := range strings.SplitSeq(violation.String(), "\n") {
				lines = append(lines, fmt.Sprintf("%.400s", line)) // A logged stack is one long line.
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (f Finding) whatNext() string {
	lines := []string{"There was no time left to replay it."}
	if f.Reproduced.Runs > 0 {
		lines[0] = strings.TrimSpace(fmt.Sprintf("Reproduced in %d of %d replays. %s", f.Reproduced.Hits, f.Reproduced.Runs, f.Random))
	}
	if len(f.Plans) > 1 {
		lines = append(lines, "The same cause: "+shorten.List(f.Plans[1:], 3))
	}
	if f.Dir != "" {
		lines = append(lines, "Page:      "+filepath.Join(f.Dir, "history.html"),
			"Replay:    "+replayCommand(f.Dir, f.Level == history.LevelWarning),
			fmt.Sprintf("Its test:  %s (for Ginkgo, %s)", f.testPath(), filepath.Base(f.specPath())))
	}
	level := ""
	if f.Level == history.LevelWarning {
		level = "level: warning, "
	}
	var entries []string
	for _, id := range append([]string{f.ID}, f.Related...) {
		entries = append(entries, fmt.Sprintf("{id: %q, %sreason: ...}", id, level))
	}
	return strings.Join(append(lines, "Accept it: known: ["+strings.Join(entries, ", ")+"]"), "\n")
}
