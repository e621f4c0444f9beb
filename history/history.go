package history

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// History is a sequence of events. Readers must not change it.
type History struct {
	// Events[i].Seq is i, and Events[0] is the header.
	Events []*Event

	returns map[int]*Event
	latest  map[string]map[string]Record
}

// New builds a history from events in memory, as a test of an invariant does.
// It numbers the events from 1, after the header.
func New(header Header, events ...Event) (*History, error) {
	header.Format = Format
	h := &History{}
	for i, e := range append([]Event{{Header: &header}}, events...) {
		e.Seq = i
		if err := h.add(&e); err != nil {
			return nil, fmt.Errorf("event %d: %w", i, err)
		}
	}
	return h, nil
}

func (h *History) add(e *Event) error {
	if err := h.validate(e); err != nil {
		return err
	}
	h.Events = append(h.Events, e)
	switch {
	case e.Header != nil:
		h.returns, h.latest = map[int]*Event{}, map[string]map[string]Record{}
	case e.Return != nil:
		h.returns[e.Return.Call] = e
	case e.Change != nil:
		if h.latest[e.Change.Store] == nil {
			h.latest[e.Change.Store] = map[string]Record{}
		}
		if e.Change.Deleted {
			delete(h.latest[e.Change.Store], e.Change.Key)
		} else {
			h.latest[e.Change.Store][e.Change.Key] = e.Change.Record
		}
	}
	return nil
}

// validate makes sure that every position that e names can be followed.
func (h *History) validate(e *Event) error {
	earlier := func(seq int) *Event {
		if seq < 0 || seq >= len(h.Events) {
			return &Event{}
		}
		return h.Events[seq]
	}
	switch {
	case e.Seq != len(h.Events):
		return fmt.Errorf("event %d stands where event %d belongs", e.Seq, len(h.Events))
	case e.payloads() != 1:
		return fmt.Errorf("an event holds one kind of content, and this one holds %d", e.payloads())
	case (e.Header != nil) != (e.Seq == 0):
		return errors.New("a history has one header, as its first event")
	case h.End() != nil:
		return errors.New("an event follows the end marker")
	case e.Return != nil && earlier(e.Return.Call).Call == nil:
		return fmt.Errorf("a return names event %d, which is no earlier call", e.Return.Call)
	case e.Return != nil && h.returns[e.Return.Call] != nil:
		return fmt.Errorf("call %d returns twice", e.Return.Call)
	case e.Return != nil && !slices.Contains([]Outcome{OK, Failed, Unknown}, e.Return.Outcome):
		return fmt.Errorf("%q is no outcome of a call", e.Return.Outcome)
	case e.Shown != nil && earlier(e.Shown.Call).Call == nil:
		return fmt.Errorf("watch events name event %d, which is no earlier call", e.Shown.Call)
	case e.Fault != nil && e.Fault.Call != 0 && earlier(e.Fault.Call).Call == nil:
		return fmt.Errorf("a fault names event %d, which is no earlier call", e.Fault.Call)
	case e.Fault != nil && e.Fault.Phase != Planned:
		if plan := earlier(e.Fault.Plan).Fault; plan == nil || plan.Phase != Planned {
			return fmt.Errorf("a fault names event %d, which is no earlier plan", e.Fault.Plan)
		}
	case e.Note != nil && slices.ContainsFunc(e.Note.Events, func(seq int) bool { return seq < 0 || seq >= e.Seq }):
		return errors.New("a note names an event that does not come before it")
	}
	return nil
}

func (e *Event) payloads() int {
	n := 0
	for _, set := range [...]bool{
		e.Header != nil, e.Check != nil, e.Note != nil, e.Call != nil, e.Return != nil, e.Shown != nil,
		e.Change != nil, e.Snapshot != nil, e.Fault != nil, e.Process != nil, e.End != nil,
	} {
		if set {
			n++
		}
	}
	return n
}

// Header returns the first event's content.
func (h *History) Header() Header { return *h.Events[0].Header }

// End returns the end marker, or nil if the history has none.
func (h *History) End() *End {
	if len(h.Events) == 0 {
		return nil
	}
	return h.Events[len(h.Events)-1].End
}

// Operation is a call joined with its return.
type Operation struct {
	*Call
	// Result is never nil. A call that has not returned is Unknown.
	Result *Return
	// Began is the call's event. Ended is the return's, or nil.
	Began, Ended *Event
}

// Acknowledged reports whether the client was told that the call succeeded.
func (o Operation) Acknowledged() bool { return o.Result.Outcome == OK && !o.Result.Lost }

// Operation returns the call at position seq, which must be a call's.
func (h *History) Operation(seq int) Operation {
	op := Operation{Call: h.Events[seq].Call, Began: h.Events[seq], Ended: h.returns[seq]}
	if op.Ended != nil {
		op.Result = op.Ended.Return
	} else {
		op.Result = &Return{Call: seq, Outcome: Unknown}
	}
	return op
}

// Operations yields every call, in the order in which they began.
func (h *History) Operations() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for _, e := range h.Events {
			if e.Call != nil && !yield(h.Operation(e.Seq)) {
				return
			}
		}
	}
}

// Changes yields the events that change the store's keys under prefix.
func (h *History) Changes(store, prefix string) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		for _, e := range h.Events {
			if c := e.Change; c != nil && c.Store == store && strings.HasPrefix(c.Key, prefix) && !yield(e) {
				return
			}
		}
	}
}

// Latest returns the key's record after the last observed change.
func (h *History) Latest(store, key string) (Record, bool) {
	record, ok := h.latest[store][key]
	return record, ok
}

// Contents returns the records under prefix after the last observed change,
// sorted by key.
func (h *History) Contents(store, prefix string) []Record {
	var records []Record
	for key, record := range h.latest[store] {
		if strings.HasPrefix(key, prefix) {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Key, b.Key) })
	return records
}

// FaultSpan joins the phases of one fault. Fired and Ended may be nil.
type FaultSpan struct{ Planned, Fired, Ended *Event }

// Faults returns every planned fault, in the order of planning.
func (h *History) Faults() []FaultSpan {
	var spans []FaultSpan
	index := map[int]int{}
	for _, e := range h.Events {
		switch {
		case e.Fault == nil:
		case e.Fault.Phase == Planned:
			index[e.Seq] = len(spans)
			spans = append(spans, FaultSpan{Planned: e})
		case e.Fault.Phase == Fired:
			spans[index[e.Fault.Plan]].Fired = e
		case e.Fault.Phase == Ended:
			spans[index[e.Fault.Plan]].Ended = e
		}
	}
	return spans
}
