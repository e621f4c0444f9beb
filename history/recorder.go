package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// Recorder appends events to a history, and is safe for concurrent use. Each
// event is redacted and written before Add returns, so a crash loses at most
// one line. A failed write is reported by Await and Finish.
type Recorder struct {
	mu      sync.Mutex
	out     *json.Encoder
	started time.Time
	history History
	grown   chan struct{} // closed by the next event; nil while nobody waits
	err     error

	redactor redactor
}

// NewRecorder writes the header to w and starts the clock.
func NewRecorder(w io.Writer, header Header) *Recorder {
	r := &Recorder{out: json.NewEncoder(w), started: time.Now()}
	r.out.SetEscapeHTML(false)
	header.Format, header.Started = Format, r.started.UTC()
	r.Add(Event{Header: &header})
	return r
}

// Add stamps e, appends it and returns its position. Events that come after
// the end, such as calls that teardown breaks, are dropped and get position 0.
func (r *Recorder) Add(e Event) int {
	e = r.redactor.event(e, r.answered(e))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history.End() != nil {
		return 0
	}
	e.Seq, e.At = len(r.history.Events), time.Since(r.started)
	err := r.history.add(&e)
	if err == nil && r.err == nil {
		err = r.out.Encode(&e)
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

// answered returns the call of a Return that has text to redact.
func (r *Recorder) answered(e Event) (call Call) {
	if result := e.Return; result != nil && (result.Error != "" || len(result.Output) > 0) {
		r.View(func(h *History) {
			if result.Call >= 0 && result.Call < len(h.Events) && h.Events[result.Call].Call != nil {
				call = *h.Events[result.Call].Call
			}
		})
	}
	return call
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
	return r.err
}
