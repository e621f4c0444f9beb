package reports

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

// maxListedFaults bounds the table of faults. The timeline has them all.
const maxListedFaults = 500

// page is what a scenario's page shows. It needs no other file, so it can be
// sent on alone.
type page struct {
	Scenario
	// Finding is the one for which the scenario speaks, or nil.
	Finding *Finding
	// Root leads from the page to the output folder.
	Root string
	// Unreadable is why the page has nothing from the history.
	Unreadable string
	Events     int
	Diagram    diagram
	// WarningList has the warnings that Diagram does not show.
	WarningList []shownWarning
	Chart       *chart
	// Availability, if set, takes the place of Chart.
	Availability *availability
	// Linearization is the file name of Porcupine's view, or NoLinearization
	// why it could not be drawn.
	Linearization, NoLinearization string
	FaultList                      []listedFault
	Versions                       []release
	Settings                       []string
	Logs                           []logTail
}

type shownWarning struct {
	invariants.Violation
	Diagram diagram
}

type listedFault struct {
	history.FaultSpan
	Text, Permit string
}

// release is a program's version, with the parts that ran it.
type release struct {
	Name  string
	Parts []string
}

// pagePath is where the scenario's page lies under the output folder, or ""
// if it has no history.
func (s Scenario) pagePath() string {
	if s.History == "" {
		return ""
	}
	name := strings.TrimSuffix(path.Clean(s.History), ".jsonl") + ".html"
	if name == indexPage {
		return "index.jsonl.html"
	}
	return name
}

// Others returns the violations that the diagram does not show.
func (p page) Others() []invariants.Violation {
	leading := p.leading()
	var others []invariants.Violation
	for i := range p.Violations {
		if &p.Violations[i] != leading || p.Unreadable != "" {
			others = append(others, p.Violations[i])
		}
	}
	return others
}

// writePage writes a page even for a history that is missing or damaged, since
// the verdict and the logs are then all that a reader has.
func writePage(dir string, s Scenario, f *Finding) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	target := filepath.Join(dir, s.pagePath())
	p := page{Scenario: s, Finding: f, Root: strings.Repeat("../", strings.Count(s.pagePath(), "/"))}
	if p.Logs, err = readLogs(root, s.History); err != nil {
		return err
	}
	file, err := root.Open(s.History)
	if err == nil {
		defer file.Close()
		err = p.read(file, target)
	}
	if err != nil {
		p.Unreadable = err.Error()
		for _, w := range s.Warnings {
			p.WarningList = append(p.WarningList, shownWarning{Violation: w})
		}
	}
	return replaceFile(target, func(w io.Writer) error {
		if err := templates.ExecuteTemplate(w, "scenario", p); err != nil {
			return err
		}
		if p.Unreadable == "" {
			if err := embedHistory(w, file); err != nil {
				return err
			}
		}
		return templates.ExecuteTemplate(w, "scenario-end", p)
	})
}

func (p *page) read(file io.Reader, target string) error {
	h, err := history.Read(file)
	if err != nil {
		return err
	}
	redact := h.LogRedactor()
	for i := range p.Logs {
		p.Logs[i].Text = redact(p.Logs[i].Text)
	}
	p.Subject = cmp.Or(p.Subject, h.Header().Subject)
	drawn := p.leading()
	if f := p.Finding; f != nil && f.Evidence != nil && drawn != nil && drawn.Invariant == f.Check {
		drawn = &invariants.Violation{Invariant: f.Check, Summary: f.Summary, Evidence: f.Evidence}
	}
	p.Events, p.Diagram, p.Chart = len(h.Events), drawDiagram(h, drawn), drawChart(h)
	p.Availability = drawAvailability(h)
	p.Diagram.Warning = p.warned()
	for i := range p.Warnings {
		if w := &p.Warnings[i]; w != p.leading() {
			d := drawDiagram(h, w)
			d.Warning = true
			p.WarningList = append(p.WarningList, shownWarning{*w, d})
		}
	}
	p.drawLinearization(h, target)
	faults := h.Faults()
	for _, f := range faults[:min(len(faults), maxListedFaults)] {
		p.FaultList = append(p.FaultList, listedFault{f, faultText(f.Planned.Fault), f.Planned.Fault.Permit})
	}
	for _, e := range h.Events {
		if e.Note != nil && e.Note.Kind == history.Setting && !slices.Contains(p.Settings, e.Note.Text) {
			p.Settings = append(p.Settings, e.Note.Text)
		}
		if e.Process != nil && e.Process.Release != "" {
			p.noteRelease(e.Process)
		}
	}
	return nil
}

func (p *page) noteRelease(process *history.Process) {
	i := slices.IndexFunc(p.Versions, func(r release) bool { return r.Name == process.Release })
	if i < 0 {
		i, p.Versions = len(p.Versions), append(p.Versions, release{Name: process.Release})
	}
	if r := &p.Versions[i]; !slices.Contains(r.Parts, process.Name) {
		r.Parts = append(r.Parts, process.Name)
		slices.SortFunc(r.Parts, compareIDs)
	}
}

// embedHistory streams the file as base64 of gzip, which cannot be taken for
// markup, and which the page's script unpacks.
func embedHistory(w io.Writer, file io.ReadSeeker) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	text := base64.NewEncoder(base64.StdEncoding, w)
	packed, err := gzip.NewWriterLevel(text, gzip.BestSpeed)
	if err != nil {
		return err
	}
	_, before := io.WriteString(w, `<script type="application/octet-stream" id="history">`)
	_, err = io.Copy(packed, file)
	err = errors.Join(before, err, packed.Close(), text.Close())
	_, after := io.WriteString(w, "</script>\n")
	return errors.Join(err, after)
}
