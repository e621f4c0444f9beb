package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

const (
	surprisesInView = 5
	// plansInView bounds the links of a finding or a pattern that are not folded away.
	plansInView = 12
	// runsInView is the longest list of every run that is not folded away.
	runsInView = 200
)

// index is what index.html shows.
type index struct {
	Results
	Totals, RuntimeAndSeed string
	FindingList            []listedFinding
	CoverageLines          []string
	Explored, Folded       bool
	// Surprises are the first few of the runs that need a look and have no finding.
	Surprises, MoreSurprises, All []entry
	Races                         []race
}

// entry is a scenario, with the link that leads to it.
type entry struct {
	Scenario
	Anchor, Link string
}

type listedFinding struct {
	Finding
	Plans, MorePlans []entry
}

type race struct {
	Name     string
	Subjects string
	// Plans marks a workload of explore, whose columns are only numbers.
	Plans  bool
	Tables []table
}

type table struct {
	Columns []string
	Rows    []tableRow
}

type tableRow struct {
	Schedule string
	Cells    []cell
	// More are the plans that are folded away, and MoreLabel counts them.
	More      []cell
	MoreLabel string
}

type cell struct {
	// Entry is the run that the cell leads to, or nil.
	Entry         *entry
	Label, Column string
}

func newIndex(results Results) index {
	x := index{Results: results, Totals: results.totals(), RuntimeAndSeed: results.runtimeAndSeed(), Explored: results.explored(), Folded: len(results.Scenarios) > runsInView}
	x.CoverageLines = results.Coverage.Lines(math.MaxInt)
	unexplained := results.unexplained()
	// A cell leads to the first of its most urgent runs.
	leads := map[string]*entry{}
	for i, s := range results.Scenarios {
		e := entry{Scenario: s, Anchor: fmt.Sprint("s", i+1)}
		e.Link = "#" + e.Anchor
		if s.History != "" {
			e.Link = href(s.pagePath())
		}
		x.All = append(x.All, e)
		if unexplained(s) {
			x.Surprises = append(x.Surprises, e)
		}
		if lead := leads[s.ID]; lead == nil || s.urgency() > lead.urgency() {
			leads[s.ID] = &e
		}
	}
	// A scenario that never began has less to tell than one that did.
	slices.SortStableFunc(x.Surprises, func(a, b entry) int {
		return cmp.Or(len(b.Violations)-len(a.Violations), b.urgency()-a.urgency(), min(len(b.History), 1)-min(len(a.History), 1))
	})
	if len(x.Surprises) > surprisesInView {
		x.Surprises, x.MoreSurprises = x.Surprises[:surprisesInView], x.Surprises[surprisesInView:]
	}
	for _, f := range results.Findings {
		x.FindingList = append(x.FindingList, x.list(f))
	}
	for _, m := range matrices(results.Scenarios) {
		r := race{Name: m.race, Subjects: m.kind, Plans: m.plans()}
		for _, block := range m.blocks() {
			r.Tables = append(r.Tables, newTable(block, leads))
		}
		x.Races = append(x.Races, r)
	}
	return x
}

// urgency ranks how much a run needs a look.
func (s Scenario) urgency() int {
	switch {
	case s.Surprise():
		return 3
	case s.warned():
		return 2
	case s.Verdict != invariants.Skipped:
		return 1
	}
	return 0
}

func (x index) list(f Finding) listedFinding {
	var plans []entry
	for _, i := range f.runs(x.Scenarios) {
		e := x.All[i]
		if f.Level == history.LevelWarning && e.History != "" && (!e.warned() || e.Warnings[0].Invariant != f.Check) {
			e.Link += "#" + warningAnchor(f.Check)
		}
		plans = append(plans, e)
	}
	inView := min(len(plans), plansInView)
	return listedFinding{f, plans[:inView], plans[inView:]}
}

// fold keeps a long row of plans short: only the first that need a look stay in view.
func (row *tableRow) fold() {
	if len(row.Cells) <= plansInView {
		return
	}
	all := row.Cells
	row.Cells = nil
	var labels []string
	counts := map[string]int{}
	for _, c := range all {
		if c.Entry.Surprise() && len(row.Cells) < plansInView {
			row.Cells = append(row.Cells, c)
			continue
		}
		label := strings.ToLower(c.Label)
		if c.Entry.warned() {
			label = "held with warnings"
		}
		row.More, labels = append(row.More, c), append(labels, label)
		counts[label]++
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	for i, label := range labels {
		labels[i] = fmt.Sprint(counts[label], " ", label)
	}
	row.MoreLabel = strings.Join(labels, ", ")
	if len(row.Cells) > 0 {
		row.MoreLabel = "and " + row.MoreLabel
	}
}

func newTable(m *matrix, leads map[string]*entry) table {
	t := table{Columns: m.subjects}
	for _, schedule := range m.schedules {
		row := tableRow{Schedule: schedule}
		for _, subject := range m.subjects {
			c := cell{Column: subject}
			if runs := m.cell(schedule, subject); len(runs) > 0 {
				c.Entry, c.Label = leads[runs[0].ID], label(runs)
			}
			row.Cells = append(row.Cells, c)
		}
		if m.plans() {
			row.Cells = slices.DeleteFunc(row.Cells, func(c cell) bool { return c.Entry == nil })
			slices.SortFunc(row.Cells, func(a, b cell) int { return compareIDs(a.Column, b.Column) })
			row.fold()
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
