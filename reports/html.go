package reports

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/invariants"
)

const (
	indexPage       = "index.html"
	surprisesInView = 5
)

//go:embed assets
var assets embed.FS

var (
	style  = concatenate("page.css", "diagram.css")
	script = concatenate("history.js", "values.js", "reads.js", "timeline.js")

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":       func() template.CSS { return template.CSS(style) }, //nolint:gosec // Our own file.
		"script":      func() template.JS { return template.JS(script) },  //nolint:gosec // Our own file.
		"policy":      policy,
		"href":        href,
		"base":        path.Base,
		"join":        strings.Join,
		"count":       count,
		"seconds":     func(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) },
		"sentence":    Scenario.sentence,
		"longReason":  Scenario.longReason,
		"expectation": Scenario.expectation,
		"tone":        tone,
	}).ParseFS(assets, "assets/*.html"))
)

func concatenate(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // The files are compiled in.
		}
		all.Write(data)
	}
	return all.String()
}

// policy lets a page load nothing, and run no script but ours.
func policy() string {
	sum := sha256.Sum256([]byte(script))
	return "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// href makes a relative link of a path, whatever characters it holds.
func href(name string) string { return (&url.URL{Path: "./" + name}).EscapedPath() }

// tone is the class that marks a scenario's end.
func tone(s Scenario) string {
	if s.Surprise() {
		return "surprise"
	}
	return string(s.Verdict)
}

// index is what index.html shows.
type index struct {
	Results
	Totals, Footing string
	// Surprises are the first few, which leave the matrix in view.
	Surprises, MoreSurprises, All []entry
	Races                         []race
}

// entry is a scenario, with the link that leads to it.
type entry struct {
	Scenario
	Anchor, Link string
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
}

type cell struct {
	// Entry is the run that the cell leads to, or nil.
	Entry         *entry
	Label, Column string
}

func writeHTML(dir string, results Results) error {
	for _, s := range results.Scenarios {
		if s.History == "" {
			continue
		}
		if err := writePage(dir, s); err != nil {
			return fmt.Errorf("the page of %s: %w", s.ID, err)
		}
	}
	return replaceFile(filepath.Join(dir, indexPage), func(w io.Writer) error {
		return templates.ExecuteTemplate(w, "index", newIndex(results))
	})
}

func newIndex(results Results) index {
	x := index{Results: results, Totals: results.totals(), Footing: results.footing()}
	// A cell leads to its first surprise, or else to its first run.
	leads := map[string]*entry{}
	for i, s := range results.Scenarios {
		e := entry{Scenario: s, Anchor: fmt.Sprint("s", i+1)}
		if e.Link = "#" + e.Anchor; s.History != "" {
			e.Link = href(s.pagePath())
		}
		if x.All = append(x.All, e); s.Surprise() {
			x.Surprises = append(x.Surprises, e)
		}
		if lead := leads[s.ID]; lead == nil || s.Surprise() && !lead.Surprise() ||
			lead.Verdict == invariants.Skipped && s.Verdict != invariants.Skipped {
			leads[s.ID] = &e
		}
	}
	// A scenario that never began has less to tell than one that did.
	slices.SortStableFunc(x.Surprises, func(a, b entry) int {
		return cmp.Or(len(b.Violations)-len(a.Violations), min(len(b.History), 1)-min(len(a.History), 1))
	})
	if len(x.Surprises) > surprisesInView {
		x.Surprises, x.MoreSurprises = x.Surprises[:surprisesInView], x.Surprises[surprisesInView:]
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
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
