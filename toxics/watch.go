package toxics

import (
	"slices"
	"sync"

	"github.com/racelab/racelab/history"
)

// watch is one open watch, in any protocol.
type watch struct {
	gate *Gate
	seq  int
	call history.Call
	// cut closes the watch. expire tells its client to list again.
	cut, expire func()

	mu    sync.Mutex // held while sending, which keeps the order
	queue []delivery
	over  bool
}

// delivery is one message of a watch. A bookmark has no records.
type delivery struct {
	records []history.Record
	send    func()
}

func (p *pendingCall) openWatch(cut, expire func()) *watch {
	w := &watch{gate: p.gate, seq: p.seq, call: p.call, cut: cut, expire: expire}
	enlist(p.gate, &p.gate.watches, w)
	return w
}

// close drops what is held. The client resumes from the last event that it
// got, so it loses nothing.
func (w *watch) close() {
	delist(w.gate, &w.gate.watches, w)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue, w.over = nil, true
}

func (w *watch) holds() []*EventHold {
	w.gate.mu.Lock()
	defer w.gate.mu.Unlock()
	var holds []*EventHold
	for _, hold := range w.gate.holds {
		if w.gate.fits(hold.match, w.call) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// offer sends the delivery, or queues it if the watch is held.
func (w *watch) offer(d delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.over {
		return
	}
	w.queue = append(w.queue, d)
	holds := w.holds()
	for len(holds) == 0 && len(w.queue) > 0 {
		w.sendNext()
	}
	if len(d.records) > 0 {
		for _, hold := range holds {
			hold.caught(w.seq)
		}
	}
}

// sendNext sends the queue up to and including its first event.
func (w *watch) sendNext() {
	for len(w.queue) > 0 {
		d := w.queue[0]
		w.queue = w.queue[1:]
		if len(d.records) > 0 {
			w.gate.recorder.Add(history.Event{Shown: &history.Shown{Call: w.seq, Records: d.records}})
		}
		d.send()
		if len(d.records) > 0 {
			return
		}
	}
}

func (w *watch) drained() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queue) == 0
}

// held returns the queued events.
func (w *watch) held() []history.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	var records []history.Record
	for _, d := range w.queue {
		records = append(records, d.records...)
	}
	return records
}

func (g *Gate) watchesOf(m Match) []*watch {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.watches), func(w *watch) bool { return !g.fits(m, w.call) })
}

// HasWatches reports whether a fitting watch is open.
func (g *Gate) HasWatches(m Match) bool { return len(g.watchesOf(m)) > 0 }

// CutWatches closes the fitting watches. Their clients resume where they were.
func (g *Gate) CutWatches(m Match) {
	m.Verb = "watch"
	entry := plan(g.recorder, history.Fault{Kind: "cut-watch", Text: "cut " + m.String(), Parts: m.parts(), Permit: permitReset})
	for _, w := range g.watchesOf(m) {
		entry.fire(w.seq)
		w.cut()
	}
	entry.end()
}
