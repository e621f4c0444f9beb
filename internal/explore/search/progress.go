package search

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/internal/terminal"
)

// progress prints whole lines, which suit a terminal and a CI log alike. A bar
// would not: findings and notes come between them.
type progress struct {
	mu      sync.Mutex
	out     io.Writer
	counts  map[string]*count
	printed time.Time
	// found has the level of each finding that has been announced.
	found map[string]history.Level
}

// count is of one workload.
type count struct{ total, done int }

func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.out, terminal.Printable(fmt.Sprintf(format, args...)))
}

func (p *progress) add(workload string, plans int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[string]*count{}
	}
	if p.counts[workload] == nil {
		p.counts[workload] = &count{}
	}
	p.counts[workload].total += plans
}

// forget takes back the plans of a workload that will be run again.
func (p *progress) forget(workload string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.counts, workload)
}

// isNews counts a finding, and reports whether it is new, or graver than it was.
func (p *progress) isNews(id string, level history.Level) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for other, was := range p.found {
		if findingid.Match(id, other) {
			p.found[other] = min(was, level)
			return level < was
		}
	}
	if p.found == nil {
		p.found = map[string]history.Level{}
	}
	p.found[id] = level
	return true
}

func (p *progress) finished(e *triage.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[e.Workload].done++
	var all count
	for _, c := range p.counts {
		all.total, all.done = all.total+c.total, all.done+c.done
	}
	if all.done == all.total || time.Since(p.printed) > 3*time.Second {
		p.printed = time.Now()
		fmt.Fprintf(p.out, "%d plans done, %d left; findings so far: %d\n", all.done, all.total-all.done, len(p.found))
	}
}
