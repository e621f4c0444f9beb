package search

import (
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/terminal"
)

// progress prints whole lines, which suit a terminal and a CI log alike. A bar
// would not: findings and notes come between them.
type progress struct {
	mu      sync.Mutex
	out     io.Writer
	counts  map[string]*count
	printed time.Time
}

// count is of one workload.
type count struct {
	total, done int
	found       map[triage.Damage]bool
}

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
		p.counts[workload] = &count{found: map[triage.Damage]bool{}}
	}
	p.counts[workload].total += plans
}

// forget takes back the plans of a workload that will be run again.
func (p *progress) forget(workload string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.counts, workload)
}

func (p *progress) finished(e *triage.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own, news := p.counts[e.Workload], ""
	own.done++
	for _, damage := range triage.Damages(e.Judgement) {
		if !own.found[damage] {
			own.found[damage], news = true, " ("+e.ID+")"
		}
	}
	all := count{found: map[triage.Damage]bool{}}
	for _, c := range p.counts {
		all.total, all.done = all.total+c.total, all.done+c.done
		maps.Copy(all.found, c.found)
	}
	if news != "" || all.done == all.total || time.Since(p.printed) > 3*time.Second {
		p.printed = time.Now()
		fmt.Fprintf(p.out, "%d plans done, %d left, %d found%s\n", all.done, all.total-all.done, len(all.found), news)
	}
}
