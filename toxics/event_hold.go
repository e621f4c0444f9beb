package toxics

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/racelab/racelab/history"
)

// EventHold keeps back the events of some watches, while other calls flow.
type EventHold struct {
	gate  *Gate
	match Match
	// entry is set by record, unless the hold ended first.
	planned sync.Once
	entry   *entry
	more    chan struct{}
}

// HoldEvents keeps back the events of the fitting watches, present and future.
// The fault fires with the first event that it keeps.
func (g *Gate) HoldEvents(m Match) *EventHold {
	h := g.newEventHold(m)
	h.record()
	enlist(g, &g.holds, h)
	return h
}

// DeferEvents is HoldEvents for watches that may well have no event. It is
// recorded as a fault only once it keeps one.
func (g *Gate) DeferEvents(m Match) (release func()) {
	h := g.newEventHold(m)
	enlist(g, &g.holds, h)
	return h.Release
}

func (g *Gate) newEventHold(m Match) *EventHold {
	m.Verb = "watch"
	return &EventHold{gate: g, match: m, more: make(chan struct{}, 1)}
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
	h.record()
	if h.entry != nil {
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
	delist(h.gate, &h.gate.holds, h)
	h.planned.Do(func() {}) // An event that is caught from now on plans no fault.
	if h.entry != nil {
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
