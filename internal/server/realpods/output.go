package realpods

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/internal/programlog"
)

// logOf returns the file that keeps a container's output for the user.
func (p *Pods) logOf(name string) (_ *programlog.Log, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.logs[name] == nil {
		log, err := p.options.NewLog(name)
		if err != nil {
			return nil, err
		}
		p.logs[name] = log
	}
	return p.logs[name], nil
}

// keptBytes bounds an output, as a kubelet's rotation does.
const keptBytes = 1 << 20

// output is the latest of what one run has printed, for the API. It is in memory alone, and so may hold secrets.
type output struct {
	mu    sync.Mutex
	lines []line
	// dropped counts the lines before those, which have size bytes. open is yet to get its newline.
	dropped, size int
	open          []byte
	hasEnded      bool
	// grown is closed, and replaced, at each change.
	grown chan struct{}
}

type line struct {
	at   time.Time
	text []byte
}

func newOutput() *output { return &output{grown: make(chan struct{})} }

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for part := range bytes.Lines(data) {
		o.open = append(o.open, part...)
		if bytes.HasSuffix(part, []byte("\n")) || len(o.open) > keptBytes/2 {
			o.closeLine()
		}
	}
	return len(data), nil
}

func (o *output) closeLine() {
	o.lines = append(o.lines, line{time.Now(), o.open})
	o.size += len(o.open)
	o.open = nil
	for o.size > keptBytes {
		o.size -= len(o.lines[0].text)
		o.lines = o.lines[1:]
		o.dropped++
	}
	o.announce()
}

func (o *output) announce() {
	close(o.grown)
	o.grown = make(chan struct{})
}

func (o *output) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hasEnded = true
	if len(o.open) > 0 {
		o.closeLine()
	}
	o.announce()
}

type logOptions struct {
	// tail is how many of the lines so far are wanted, or -1 for all.
	tail                int
	since               time.Time
	follows, timestamps bool
}

func (o *output) copyTo(ctx context.Context, out io.Writer, options logOptions) {
	for next, isFirst := 0, true; ; isFirst = false {
		o.mu.Lock()
		lines, hasEnded, grown := slices.Clone(o.lines[max(0, next-o.dropped):]), o.hasEnded, o.grown
		next = o.dropped + len(o.lines)
		o.mu.Unlock()
		if isFirst && options.tail >= 0 {
			lines = lines[max(0, len(lines)-options.tail):]
		}
		var text []byte
		for _, l := range slices.DeleteFunc(lines, func(l line) bool { return l.at.Before(options.since) }) {
			if options.timestamps {
				text = append(l.at.UTC().AppendFormat(text, time.RFC3339Nano), ' ')
			}
			text = append(text, l.text...)
		}
		if _, err := out.Write(text); err != nil || hasEnded || !options.follows {
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
	}
}
