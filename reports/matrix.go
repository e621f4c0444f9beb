package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/racelab/racelab/invariants"
)

// matrix is one race's scenarios, schedules by subjects, in order of appearance.
type matrix struct {
	race string
	// kind says what the subjects are. Reference operators and stock releases
	// never share a matrix.
	kind                string
	schedules, subjects []string
	cells               map[[2]string][]Scenario
}

func matrices(scenarios []Scenario) []*matrix {
	var all []*matrix
	for _, s := range arranged(scenarios) {
		race, schedule, subject := s.parts()
		i := slices.IndexFunc(all, func(m *matrix) bool { return m.race == race && (m.kind == s.Subject || s.isPlan()) })
		if i < 0 {
			i, all = len(all), append(all, &matrix{race: race, cells: map[[2]string][]Scenario{}})
		}
		m := all[i]
		m.kind = cmp.Or(m.kind, s.Subject)
		if !slices.Contains(m.schedules, schedule) {
			m.schedules = append(m.schedules, schedule)
		}
		if !slices.Contains(m.subjects, subject) {
			m.subjects = append(m.subjects, subject)
		}
		m.cells[[2]string{schedule, subject}] = append(m.cell(schedule, subject), s)
	}
	return all
}

// cell returns the runs of one scenario.
func (m *matrix) cell(schedule, subject string) []Scenario {
	return m.cells[[2]string{schedule, subject}]
}

// blocks splits the matrix into tables that share no schedule and no subject.
func (m *matrix) blocks() []*matrix {
	var blocks []*matrix
	for left := slices.Clone(m.schedules); len(left) > 0; {
		rows, columns := map[string]bool{left[0]: true}, map[string]bool{}
		for grown := true; grown; {
			grown = false
			for at := range m.cells {
				if rows[at[0]] != columns[at[1]] {
					rows[at[0]], columns[at[1]], grown = true, true, true
				}
			}
		}
		blocks = append(blocks, &matrix{
			race: m.race, cells: m.cells,
			schedules: slices.DeleteFunc(slices.Clone(m.schedules), func(s string) bool { return !rows[s] }),
			subjects:  slices.DeleteFunc(slices.Clone(m.subjects), func(s string) bool { return !columns[s] }),
		})
		left = slices.DeleteFunc(left, func(s string) bool { return rows[s] })
	}
	return blocks
}

// plans reports whether the matrix is a workload of explore.
func (m *matrix) plans() bool {
	for _, runs := range m.cells {
		if !runs[0].isPlan() {
			return false
		}
	}
	return true
}

// grids returns the matrix as tables of text, each with its heading first.
// Plans are too many for a column each, so they are counted by verdict.
func (m *matrix) grids() [][][]string {
	if m.plans() {
		return [][][]string{m.verdictCounts()}
	}
	var grids [][][]string
	for _, block := range m.blocks() {
		grid := [][]string{append([]string{m.race}, block.subjects...)}
		for _, schedule := range block.schedules {
			cells := []string{schedule}
			for _, subject := range block.subjects {
				cells = append(cells, label(m.cell(schedule, subject)))
			}
			grid = append(grid, cells)
		}
		grids = append(grids, grid)
	}
	return grids
}

func (m *matrix) verdictCounts() [][]string {
	grid := [][]string{{m.race}}
	for _, verdict := range verdicts {
		grid[0] = append(grid[0], string(verdict))
	}
	anyWarned := false
	for _, pattern := range m.schedules {
		counts, warned := map[invariants.Verdict]int{}, 0
		for _, number := range m.subjects {
			for _, s := range m.cell(pattern, number) {
				counts[s.Verdict]++
				warned += min(len(s.Warnings), 1)
			}
		}
		cells := []string{pattern}
		for _, verdict := range verdicts {
			cells = append(cells, strconv.Itoa(counts[verdict]))
		}
		grid, anyWarned = append(grid, append(cells, strconv.Itoa(warned))), anyWarned || warned > 0
	}
	grid[0] = append(grid[0], "with warnings")
	for i := 0; i < len(grid) && !anyWarned; i++ {
		grid[i] = grid[i][:len(grid[i])-1]
	}
	return grid
}

// label sums up a cell's runs in a word or two. Skipped runs count only if
// there is no other.
func label(runs []Scenario) string {
	if len(runs) == 0 {
		return "-"
	}
	ran := slices.DeleteFunc(slices.Clone(runs), func(s Scenario) bool { return s.Verdict == invariants.Skipped })
	if len(ran) == 0 {
		return string(invariants.Skipped)
	}
	surprises := slices.DeleteFunc(slices.Clone(ran), func(s Scenario) bool { return !s.Surprise() })
	text := string(ran[0].Verdict)
	switch {
	case len(surprises) > 0 && ran[0].isPlan():
		return surprises[0].Outcome()
	case len(surprises) > 0 && len(ran) > 1:
		return fmt.Sprintf("SURPRISE %d/%d", len(surprises), len(ran))
	case len(surprises) > 0:
		return "SURPRISE"
	case ran[0].Known != "":
		text = "known"
	case ran[0].Verdict == invariants.Violated:
		text = "caught"
	case slices.ContainsFunc(ran, Scenario.warned):
		text = "warning"
	}
	if len(ran) > 1 {
		text += fmt.Sprintf(" ×%d", len(ran))
	}
	return text
}
