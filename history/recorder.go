package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/internal/redact"
)

// Recorder appends events to a history, and is safe for concurrent use. Each
// event is redacted and handed to the writer before Add returns.
// A failed write is reported by Await and Finish.
//
// But from the first event about Kubernetes on, writing waits for the end marker: a
// program may store a copy of a value before it stores the Secret, and a line that
// has been written is never changed.
type Recorder struct {
	mu      sync.Mutex
	out     *json.Encoder
	flush   func() error // nil unless the writer has a buffer
	started time.Time
	history History
	grown   chan struct{} // closed by the next event; nil while nobody waits
	err     error

	redactor redactor
	// held are the events that have yet to be written. It is nil until one has to wait.
	held []heldEvent
}

// heldEvent is an event as it was given, and how much was known when it was redacted.
type heldEvent struct {
	raw   Event
	known int
}

// NewRecorder writes the header to w and starts the clock. If w has a method Flush, Finish calls that.
func NewRecorder(w io.Writer, header Header) *Recorder {
	r := &Recorder{out: json.NewEncoder(w), started: time.Now(), redactor: redactor{new(redact.Known)}}
	r.out.SetEscapeHTML(false)
	if buffered, ok := w.(interface{ Flush() error }); ok {
		r.flush = buffered.Flush
	}
	header.Format, header.Started = Format, r.started.UTC()
	r.Add(Event{Header: &header})
	return r
}

// Secrets returns the values that are kept out of the history. Its InText method
// takes them out of any other text.
func (r *Recorder) Secrets() *redact.Known { return r.redactor.known }

// Add stamps e, appends it and returns its position. Events that come after
// the end, such as calls that teardown breaks, are dropped and get position 0.
func (r *Recorder) Add(e Event) int {
	var answered Call
	if e.Return != nil || e.Shown != nil {
		r.View(func(h *History) { answered = h.answered(e) })
	}
	given := heldEvent{e.detached(), r.Secrets().Version()}
	e = r.redactor.event(given.raw, answered)
	if now := r.Secrets().Version(); now != given.known { // It may hold a Secret, and a copy before it.
		given.known, e = now, r.redactor.event(given.raw, answered)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history.End() != nil {
		return 0
	}
	e.Seq, e.At = len(r.history.Events), time.Since(r.started)
	err := r.history.add(&e)
	if err == nil && r.err == nil {
		err = r.write(&e, given)
	}
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("write the history: %w", err)
	}
	if r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
	return e.Seq
}

func (r *Recorder) write(e *Event, given heldEvent) error {
	if r.held == nil && e.store() != Kubernetes {
		return r.out.Encode(e)
	}
	r.held = append(r.held, given)
	if e.End == nil {
		return nil
	}
	return r.writeHeld()
}

// writeHeld redacts the held events with all that is known now, so that the history
// does not depend on whether a Secret came before its copies.
func (r *Recorder) writeHeld() error {
	var final History
	first, known := len(r.history.Events)-len(r.held), r.Secrets().Version()
	for seq, e := range r.history.Events {
		if seq >= first && r.held[seq-first].known != known {
			again := r.redactor.event(r.held[seq-first].raw, final.answered(*e))
			again.Seq, again.At = e.Seq, e.At
			e = &again
		}
		if err := final.add(e); err != nil {
			return err
		}
	}
	r.history, r.held = final, nil
	for _, e := range final.Events[first:] {
		if err := r.out.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// answered returns the call that a Return or a Shown belongs to.
func (h *History) answered(e Event) Call {
	seq := -1
	if e.Return != nil {
		seq = e.Return.Call
	} else if e.Shown != nil {
		seq = e.Shown.Call
	}
	if seq < 0 || seq >= len(h.Events) || h.Events[seq].Call == nil {
		return Call{}
	}
	return *h.Events[seq].Call
}

func (e *Event) store() string {
	switch {
	case e.Call != nil:
		return e.Call.Store
	case e.Change != nil:
		return e.Change.Store
	case e.Snapshot != nil:
		return e.Snapshot.Store
	}
	return ""
}

// detached returns a copy that the caller's later changes do not reach.
func (e *Event) detached() Event {
	own := *e
	own.Note, own.Fault, own.Process, own.Change = clone(e.Note), clone(e.Fault), clone(e.Process), clone(e.Change)
	own.Call, own.Return, own.Shown, own.Snapshot = clone(e.Call), clone(e.Return), clone(e.Shown), clone(e.Snapshot)
	switch {
	case own.Call != nil:
		own.Call.Writes = slices.Clone(own.Call.Writes)
	case own.Return != nil:
		own.Return.Records = slices.Clone(own.Return.Records)
	case own.Shown != nil:
		own.Shown.Records = slices.Clone(own.Shown.Records)
	case own.Snapshot != nil:
		own.Snapshot.Records = slices.Clone(own.Snapshot.Records)
	}
	return own
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Begin records a call and returns its position.
func (r *Recorder) Begin(call Call) int { return r.Add(Event{Call: &call}) }

// Return records the end of the call at the given position.
func (r *Recorder) Return(call int, result Return) int {
	result.Call = call
	return r.Add(Event{Return: &result})
}

// Note records text for readers, about the events at the given positions.
func (r *Recorder) Note(kind NoteKind, text string, events ...int) {
	r.Add(Event{Note: &Note{Kind: kind, Text: text, Events: events}})
}

// View calls read with the history so far. Recording waits meanwhile, so read
// must be quick, must not record, and must not keep the history.
func (r *Recorder) View(read func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(&r.history)
}

// Await returns once done holds. It calls done as View does, now and after
// new events.
func (r *Recorder) Await(ctx context.Context, done func(*History) bool) error {
	for {
		var (
			grown chan struct{}
			err   error
		)
		r.View(func(h *History) {
			switch {
			case r.err != nil:
				err = r.err
			case done(h):
			case h.End() != nil:
				err = errors.New("the history has ended")
			default:
				if r.grown == nil {
					r.grown = make(chan struct{})
				}
				grown = r.grown
			}
		})
		if grown == nil {
			return err
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Finish writes the end marker, unless there is one, and returns the first
// error that recording met.
func (r *Recorder) Finish(end End) error {
	r.Add(Event{End: &end})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil && r.flush != nil {
		if err := r.flush(); err != nil {
			r.err = fmt.Errorf("write the history: %w", err)
		}
		r.flush = nil
	}
	return r.err
}
