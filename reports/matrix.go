package reports

import (
	"fmt"
	"slices"
)

// matrix is one race's scenarios, schedules by subjects, in order of appearance.
type matrix struct {
	race                string
	schedules, subjects []string
	cells               map[[2]string][]Scenario
}

func matrices(scenarios []Scenario) []*matrix {
	var all []*matrix
	for _, s := range arranged(scenarios) {
		race, schedule, subject := s.parts()
		i := slices.IndexFunc(all, func(m *matrix) bool { return m.race == race })
		if i < 0 {
			i, all = len(all), append(all, &matrix{race: race, cells: map[[2]string][]Scenario{}})
		}
		m := all[i]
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

// label sums up a cell's runs in a word or two.
func label(runs []Scenario) string {
	if len(runs) == 0 {
		return "-"
	}
	surprises := slices.DeleteFunc(slices.Clone(runs), func(s Scenario) bool { return !s.Surprise() })
	text := string(runs[0].Verdict)
	switch {
	case len(surprises) > 0 && len(runs) > 1:
		return fmt.Sprintf("SURPRISE %d/%d", len(surprises), len(runs))
	case len(surprises) > 0:
		return "SURPRISE"
	case len(runs[0].Violated) > 0:
		text = "caught"
	}
	if len(runs) > 1 {
		text += fmt.Sprintf(" ×%d", len(runs))
	}
	return text
}
