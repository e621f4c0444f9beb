package search

import (
	"fmt"
	"io"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/internal/terminal"
)

// progress prints whole lines, which suit a terminal and a CI log alike. A bar
// would not: findings and notes come between them.
type progress struct {
	out       io.Writer
	confirmed func(judge.Finding) string

	// said has the lines that are said only once.
	said map[string]bool
	// done is the count of plans that was printed last, at a time.
	done    int
	printed time.Time
	// found has the level of each finding that has been announced.
	found map[string]history.Level
}

// tell prints what is new in a report.
func (p *progress) tell(report judge.Report, isFinal bool) {
	for _, w := range report.Workloads {
		p.sayOnce(fmt.Sprintf("%s: %d runs without a fault", w.Name, w.References))
		if w.Notice != "" {
			p.sayOnce(w.Notice)
		}
		if w.Plans >= 0 {
			p.sayOnce(fmt.Sprintf("%s: plans with one fault or situation: %d", w.Name, w.Plans))
		}
	}
	for _, f := range report.Findings {
		if p.confirmed != nil && f.IsConfirmed && p.isNews(f) {
			p.say(p.confirmed(f))
		}
	}
	done, left := 0, 0
	for _, e := range report.Entries {
		if e.IsPending() {
			left++
		} else if !e.IsPlain() {
			done++
		}
	}
	if done != p.done && (isFinal || left == 0 || time.Since(p.printed) > 3*time.Second) {
		p.done, p.printed = done, time.Now()
		p.say(fmt.Sprintf("%d plans done, %d left; findings so far: %d", done, left, len(report.Findings)))
	}
}

func (p *progress) say(line string) {
	if p.out != nil {
		fmt.Fprintln(p.out, terminal.Printable(line))
	}
}

func (p *progress) sayOnce(line string) {
	if p.said == nil {
		p.said = map[string]bool{}
	}
	if !p.said[line] {
		p.said[line] = true
		p.say(line)
	}
}

// isNews counts a finding, and reports whether it is new, or graver than it was.
func (p *progress) isNews(f judge.Finding) bool {
	if p.found == nil {
		p.found = map[string]history.Level{}
	}
	isNews := true
	for _, id := range append([]string{f.ID}, f.Related...) {
		for other, was := range p.found {
			isNews = isNews && (!findingid.Match(id, other) || f.Level < was)
		}
	}
	if isNews {
		p.found[f.ID] = f.Level
	}
	return isNews
}
