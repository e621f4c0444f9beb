package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/shorten"
)

// Listed is how many items of a list a job's summary names.
const Listed = 20

// Lines tells it in plain words. Of each list it names at most so many items.
func (c Coverage) Lines(most int) (lines []string) {
	for _, reason := range slices.Sorted(maps.Keys(c.Pruned)) {
		lines = append(lines, fmt.Sprintf("pruned %d, since %s", c.Pruned[reason], reason))
	}
	lines = append(lines, c.variedLines()...)
	for _, l := range c.lists() {
		lines = append(lines, l.upTo(most))
	}
	for _, a := range c.Accounts {
		if len(a.Unused) == 0 {
			lines = append(lines, fmt.Sprintf("the runs used every verb that the ServiceAccount %s is granted", a.Name))
		}
		for _, l := range a.lists() {
			lines = append(lines, l.upTo(len(l.items)))
		}
	}
	return slices.Concat(lines, c.judgedLines(), c.noteLines())
}

// A terminal's lines are at most about so long, and so many of a sort.
const (
	briefRunes, briefNoteRunes = 160, 320
	briefLines, briefNotes     = 2, 4
)

// Brief is what a terminal shows of [Coverage.Lines]. It fits on a screen.
func (c Coverage) Brief() []string {
	var lists, accounts, notes []string
	for _, l := range c.lists() {
		lists = append(lists, l.within(briefRunes))
	}
	for _, a := range c.Accounts {
		for _, l := range a.lists() {
			accounts = append(accounts, l.within(briefRunes))
		}
	}
	for _, note := range c.noteLines() {
		notes = append(notes, shorten.Text(note, briefNoteRunes))
	}
	return slices.Concat(firstOf(c.variedLines(), briefLines), lists, firstOf(accounts, briefLines), c.judgedLines(), firstOf(notes, briefNotes))
}

// firstOf keeps so many lines, and counts the rest if they are more than one.
func firstOf(lines []string, few int) []string {
	if len(lines) <= few+1 {
		return lines
	}
	return append(lines[:few:few], fmt.Sprintf("  and %d more such lines in the report", len(lines)-few))
}

func (c Coverage) variedLines() (lines []string) {
	for _, v := range c.Varied {
		lines = append(lines, fmt.Sprintf("%s: %d edits of %s cover %d of its %d fields (%d%%)",
			v.Workload, v.Edits, v.Object, len(v.Covered), v.Fields, 100*len(v.Covered)/max(v.Fields, 1)))
	}
	return lines
}

func (c Coverage) judgedLines() (lines []string) {
	for _, paths := range c.ErrorPaths {
		lines = append(lines, paths.String())
	}
	if c.OneFault.Proposed > 0 {
		judged := fmt.Sprintf("judged %d of %d plans with one fault", c.OneFault.Judged, c.OneFault.Proposed)
		if c.TwoFaults.Proposed > 0 {
			judged += fmt.Sprintf(", and %d of %d with a second fault in the recovery", c.TwoFaults.Judged, c.TwoFaults.Proposed)
		}
		lines = append(lines, judged)
	}
	if c.Generated.Proposed > 0 {
		judged := fmt.Sprintf("judged %d of %d generated workloads", c.Generated.Judged, c.Generated.Proposed)
		if c.OnGenerated.Proposed > 0 {
			judged += fmt.Sprintf(", and %d of %d plans with a fault on one", c.OnGenerated.Judged, c.OnGenerated.Proposed)
		}
		lines = append(lines, judged)
	}
	return lines
}

func (c Coverage) noteLines() (lines []string) {
	for _, note := range c.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

// titledList is told in one line.
type titledList struct {
	title string
	items []string
}

func filled(lists ...titledList) []titledList {
	return slices.DeleteFunc(lists, func(l titledList) bool { return len(l.items) == 0 })
}

func (c Coverage) lists() []titledList {
	return filled(titledList{"masked, since it varies between runs", c.Masked}, titledList{"ignored by the config", c.Ignored}, titledList{"checks that are off", c.ChecksOff})
}

func (a Account) lists() []titledList {
	return filled(
		titledList{fmt.Sprintf("granted to the ServiceAccount %s, and unused in every run", a.Name), describePermissions(a.Unused)},
		titledList{fmt.Sprintf("used, but granted to the ServiceAccount %s only in its own namespace, for which the run's stood", a.Name), describePermissions(a.Local)})
}

func (l titledList) upTo(most int) string {
	switch {
	case len(l.items) <= most:
		return l.title + ": " + strings.Join(l.items, "; ")
	case most == 0:
		return fmt.Sprintf("%s: %d, which the report lists", l.title, len(l.items))
	}
	return fmt.Sprintf("%s: %s; and %d more, which the report lists", l.title, strings.Join(l.items[:most], "; "), len(l.items)-most)
}

// within names as many items as fit.
func (l titledList) within(width int) string {
	most := min(len(l.items), Listed)
	for most > 0 && len(l.upTo(most)) > width {
		most--
	}
	return l.upTo(most)
}

// describePermissions gives "delete, patch on secrets" and "get on pods".
func describePermissions(permissions []Permission) (parts []string) {
	verbs := map[string][]string{}
	for _, p := range permissions {
		verbs[p.Resource] = append(verbs[p.Resource], p.Verb)
	}
	for _, resource := range slices.Sorted(maps.Keys(verbs)) {
		slices.Sort(verbs[resource])
		parts = append(parts, strings.Join(slices.Compact(verbs[resource]), ", ")+" on "+resource)
	}
	return parts
}
