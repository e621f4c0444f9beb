package explore

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progress prints whole lines, which suit a terminal and a CI log alike.
type progress struct {
	mu                 sync.Mutex
	out                io.Writer
	total, done, found int
	printed            time.Time
}

func newProgress(out io.Writer) *progress {
	if out == nil {
		out = io.Discard
	}
	return &progress{out: out}
}

func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p *progress) add(plans int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += plans
}

func (p *progress) finished(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	news := ""
	if e.isViolated() {
		p.found++
		news = " (" + e.id + ")"
	}
	if news != "" || p.done == p.total || time.Since(p.printed) > 3*time.Second {
		p.printed = time.Now()
		fmt.Fprintf(p.out, "%d plans done, %d left, %d found%s\n", p.done, p.total-p.done, p.found, news)
	}
}

// forget takes back plans that will be run again.
func (p *progress) forget(entries []*entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total, p.done = p.total-len(entries), p.done-len(entries)
	for _, e := range entries {
		if e.isViolated() {
			p.found--
		}
	}
}
