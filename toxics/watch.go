package toxics

import (
	"context"
	"fmt"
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
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	p.gate.watches = append(p.gate.watches, w)
	return w
}

// close drops what is held. The client resumes from the last event that it
// got, so it loses nothing.
func (w *watch) close() {
	w.gate.mu.Lock()
	w.gate.watches = without(w.gate.watches, w)
	w.gate.mu.Unlock()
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

// EventHold keeps back the events of some watches, while other calls flow.
type EventHold struct {
	gate  *Gate
	match Match
	// entry is set by planned, unless the hold ended first.
	planned sync.Once
	entry   *entry
	more    chan struct{}
}

// HoldEvents keeps back the events of the fitting watches, present and future.
// The fault fires with the first event that it keeps.
func (g *Gate) HoldEvents(m Match) *EventHold {
	m.Verb = "watch"
	h := &EventHold{gate: g, match: m, more: make(chan struct{}, 1)}
	h.record()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holds = append(g.holds, h)
	return h
}

// DeferEvents is HoldEvents for watches that may well have no event. It is
// recorded as a fault only once it keeps one.
func (g *Gate) DeferEvents(m Match) (release func()) {
	m.Verb = "watch"
	h := &EventHold{gate: g, match: m, more: make(chan struct{}, 1)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holds = append(g.holds, h)
	return h.Release
}

// record plans the fault, once.
func (h *EventHold) record() {
	h.planned.Do(func() {
		h.entry = plan(h.gate.recorder, history.Fault{
			Kind: "hold-events", Text: "hold the events of " + h.match.String(), Parts: h.match.parts(), Permit: permitLag,
		})
	})
}

func (h *EventHold) caught(watch int) {
	if h.record(); h.entry != nil {
		h.entry.fire(watch)
	}
	select {
	case h.more <- struct{}{}:
	default:
	}
}

// Await waits until one watch has at least n events held, and returns them.
// One goroutine at a time may wait on a hold.
func (h *EventHold) Await(ctx context.Context, n int) ([]history.Record, error) {
	for {
		for _, w := range h.gate.watchesOf(h.match) {
			if held := w.held(); len(held) >= n {
				return held, nil
			}
		}
		if err := h.gate.await(ctx, h.more); err != nil {
			return nil, fmt.Errorf("wait for %d events on %s: %w", n, h.match, err)
		}
	}
}

// ReleaseOne waits for a held event, then sends each watch its oldest. In etcd,
// the events of one revision go together.
func (h *EventHold) ReleaseOne(ctx context.Context) error {
	if _, err := h.Await(ctx, 1); err != nil {
		return err
	}
	for _, w := range h.gate.watchesOf(h.match) {
		w.mu.Lock()
		w.sendNext()
		w.mu.Unlock()
	}
	return nil
}

// ReleaseThrough sends each watch its held events up to a revision, and goes on holding the rest.
func (h *EventHold) ReleaseThrough(revision int64) {
	isDue := func(d delivery) bool { return len(d.records) > 0 && d.records[0].Revision <= revision }
	for _, w := range h.gate.watchesOf(h.match) {
		w.mu.Lock()
		for slices.ContainsFunc(w.queue, isDue) {
			w.sendNext()
		}
		w.mu.Unlock()
	}
}

// Release sends all held events in order, and ends the hold.
func (h *EventHold) Release() {
	h.gate.mu.Lock()
	h.gate.holds = without(h.gate.holds, h)
	h.gate.mu.Unlock()
	if h.planned.Do(func() {}); h.entry != nil {
		h.entry.end()
	}
	for _, w := range h.gate.watchesOf(h.match) {
		w.offer(delivery{send: func() {}})
	}
}

// Coalesce drops the held events and ends the hold, telling the clients that
// their watches have expired. They list again, and see only the result.
func (h *EventHold) Coalesce() {
	recorder := h.gate.recorder
	entry := plan(recorder, history.Fault{Kind: "relist", Text: "expire " + h.match.String(), Parts: h.match.parts(), Permit: permitRelist})
	for _, w := range h.gate.watchesOf(h.match) {
		w.mu.Lock()
		if !w.over {
			w.queue, w.over = nil, true
			entry.fire(w.seq)
			recorder.Add(history.Event{Shown: &history.Shown{Call: w.seq, Expired: true}})
			w.expire()
		}
		w.mu.Unlock()
	}
	entry.end()
	h.Release()
}
