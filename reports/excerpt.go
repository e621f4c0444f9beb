package reports

import (
	"cmp"
	"path"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

// These bound what is drawn beside the evidence, which is always drawn whole.
const (
	maxSteps  = 24
	maxFaults = 10
	// fewWrites is the most that a client may write and still count as a part of
	// the schedule, and not as background load.
	fewWrites    = 6
	fewCalls     = 40
	maxContext   = 12
	maxConflicts = 4
	maxEarlier   = 4
	maxNoted     = 12
	// maxUnderFault bounds the calls that show what one fault did.
	maxUnderFault = 3
	maxUserSteps  = 6
)

// excerpt is the few events of a history that tell what happened.
type excerpt struct {
	h      *history.History
	picks  map[int]*pick
	faults []history.FaultSpan
	// first and last are the positions that the evidence spans. With no
	// evidence, they span the history.
	first, last int
	// stale says how each stale read is so, by the position of its call. expiries has the changes by which a lease ended.
	stale    map[int]string
	expiries map[int]bool
}

// pick is an event that was picked for an excerpt.
type pick struct {
	event *history.Event
	// place orders the picks. It is the event's position, but for a change that
	// the observer saw only after its writer was answered.
	place int
	// call is the position of the call that the event is a part of, or 0.
	call int
	// evidence is what the invariant said of the event.
	evidence []string
}

// tell picks the evidence of the violation, which may be nil, and the steps,
// faults and calls that explain it.
func tell(h *history.History, violation *invariants.Violation) *excerpt {
	s := &excerpt{h: h, picks: map[int]*pick{}, last: len(h.Events) - 1}
	if violation != nil {
		s.addEvidence(violation.Evidence)
	}
	s.addConflicts()
	s.addEarlierChanges()
	s.addFaults()
	s.addStaleReads()
	s.addExpiries()
	s.addTransactions()
	s.addNotes()
	s.addUserSteps()
	s.addScheduledWrites()
	return s
}

func (s *excerpt) add(seq int) *pick {
	if b := s.picks[seq]; b != nil {
		return b
	}
	e := s.h.Events[seq]
	b := &pick{event: e, place: seq}
	s.picks[seq] = b
	switch {
	case e.Call != nil:
		b.call = seq
		if op := s.h.Operation(seq); op.Ended != nil {
			s.add(op.Ended.Seq)
		}
	case e.Return != nil:
		b.call = e.Return.Call
		s.add(b.call)
	case e.Change != nil:
		if op, ok := writerOf(s.h, e); ok {
			b.call, b.place = op.Began.Seq, min(seq, op.Ended.Seq)
			s.add(b.call)
		}
	}
	return b
}

// writerOf finds the call that was told of the change's revision. A reply to a
// delete may name none, and then counts if the key did not change in between.
func writerOf(h *history.History, change *history.Event) (history.Operation, bool) {
	c := change.Change
	if c.Store == history.Postgres {
		if op, found := h.Committer(change); found {
			return op, true
		}
	}
	changedSince := false
	for _, e := range slices.Backward(h.Events[:change.Seq]) {
		changedSince = changedSince || e.Change != nil && e.Change.Key == c.Key
		if e.Call == nil || !e.Call.Commits || e.Call.Store != c.Store {
			continue
		}
		op := h.Operation(e.Seq)
		writesKey := op.Key == c.Key || slices.ContainsFunc(op.Writes, func(w history.Record) bool { return w.Key == c.Key })
		fits := op.Result.Revision == c.Revision || op.Result.Revision == 0 && !changedSince
		if op.Result.Committed && writesKey && fits {
			return op, true
		}
	}
	return history.Operation{}, false
}

func (s *excerpt) addEvidence(evidence []invariants.Evidence) {
	var cited []int
	for _, e := range evidence {
		// Results that were edited, or paired with another history, may cite anything.
		if e.Event >= 0 && e.Event < len(s.h.Events) {
			b := s.add(e.Event)
			b.evidence, cited = append(b.evidence, e.Text), append(cited, e.Event)
		}
	}
	if len(cited) > 0 {
		s.first, s.last = slices.Min(cited), slices.Max(cited)
	}
}

// addConflicts adds the refused attempts at the writes in the evidence, one for
// each revision that they were conditional on.
func (s *excerpt) addConflicts() {
	type target struct{ client, key string }
	type attempt struct {
		target
		revision int64
	}
	written, tried := map[target]bool{}, map[attempt]bool{}
	for _, b := range s.picks {
		if call := b.event.Call; call != nil && call.Commits {
			t := target{call.Client, call.Key}
			written[t], tried[attempt{t, call.Revision}] = true, true
		}
	}
	var refused []int
	for _, e := range s.h.Events[s.first:s.last] {
		if e.Return == nil || e.Return.Committed || e.Return.Error == "" {
			continue
		}
		call := s.h.Events[e.Return.Call].Call
		if a := (attempt{target{call.Client, call.Key}, call.Revision}); call.Commits && written[a.target] && !tried[a] {
			refused, tried[a] = append(refused, e.Seq), true
		}
	}
	s.addNearest(refused, maxConflicts)
}

// addEarlierChanges adds, for a change in the evidence, the last ones of the
// same item that led up to it, unless the evidence already has the writes.
func (s *excerpt) addEarlierChanges() {
	cited := map[string]int{}
	for _, b := range s.picks {
		if len(b.evidence) > 0 && b.event.Call != nil {
			return
		}
		if c := b.event.Change; c != nil {
			cited[c.Key] = max(cited[c.Key], b.event.Seq)
		}
	}
	var earlier []int
	for _, e := range s.h.Events[s.first:s.last] {
		if e.Change != nil && e.Seq < cited[e.Change.Key] {
			earlier = append(earlier, e.Seq)
		}
	}
	for _, seq := range earlier[max(0, len(earlier)-maxEarlier):] {
		s.add(seq)
	}
}

func (s *excerpt) addFaults() {
	s.faults = slices.DeleteFunc(s.h.Faults(), func(f history.FaultSpan) bool { return f.Fired == nil })
	slices.SortStableFunc(s.faults, func(a, b history.FaultSpan) int {
		return s.distance(a.Fired.Seq, endOf(s.h, a).Seq) - s.distance(b.Fired.Seq, endOf(s.h, b).Seq)
	})
	s.faults = s.faults[:min(len(s.faults), maxFaults)]
	for _, f := range s.faults {
		s.add(f.Fired.Seq)
		if f.Fired.Fault.Call != 0 {
			s.add(f.Fired.Fault.Call)
		}
		if f.Ended != nil {
			s.add(f.Ended.Seq)
		}
		s.addRefusals(f)
	}
	var writes []int
	for _, e := range s.h.Events {
		if e.Call != nil && e.Call.Client == otherWriter && e.Call.Commits {
			writes = append(writes, e.Seq)
		}
	}
	s.addNearest(writes, fewWrites)
}

// addRefusals adds, for a fault that refused a call, the next ones that it
// refused in the same words while it lasted.
func (s *excerpt) addRefusals(f history.FaultSpan) {
	if s.h.Events[f.Fired.Fault.Call].Call == nil {
		return
	}
	first := s.h.Operation(f.Fired.Fault.Call)
	if first.Result.Error == "" {
		return
	}
	added := 0
	for _, e := range s.h.Events[f.Fired.Seq:endOf(s.h, f).Seq] {
		if e.Call != nil && e.Call.Client == first.Client && added < maxUnderFault && s.h.Operation(e.Seq).Result.Error == first.Result.Error {
			s.add(e.Seq)
			added++
		}
	}
}

// raced reports whether the other writer wrote to the call's item while it was in flight.
func (s *excerpt) raced(op history.Operation) bool {
	return op.Ended != nil && slices.ContainsFunc(s.h.Events[op.Began.Seq:op.Ended.Seq], func(e *history.Event) bool {
		return e.Call != nil && e.Call.Client == otherWriter && e.Call.Key == op.Key
	})
}

// addUserSteps adds the commands and waits nearest to the evidence, and those that failed.
func (s *excerpt) addUserSteps() {
	var steps, failed []int
	for _, e := range s.h.Events {
		if e.Call == nil || !isUserStep(e.Call) {
			continue
		}
		steps = append(steps, e.Seq)
		if s.h.Operation(e.Seq).Result.Outcome != history.OK {
			failed = append(failed, e.Seq)
		}
	}
	s.addNearest(steps, maxUserSteps)
	s.addNearest(failed, maxUserSteps)
}

// endOf returns the event with which a fault ended, or else the last one.
func endOf(h *history.History, f history.FaultSpan) *history.Event {
	return cmp.Or(f.Ended, h.Events[len(h.Events)-1])
}

func (s *excerpt) addNotes() {
	var steps, noted []int
	for _, e := range s.h.Events {
		if e.Note != nil && e.Note.Kind != history.Setting {
			steps, noted = append(steps, e.Seq), append(noted, e.Note.Events...)
		}
		if e.Process != nil && (e.Process.State == history.Exited || e.Process.State == history.Panicked) {
			noted = append(noted, e.Seq)
		}
	}
	s.addNearest(steps, maxSteps)
	s.addNearest(noted, maxNoted)
}

// addScheduledWrites adds the writes of clients that wrote little, and wrote to
// an item of the excerpt. A client that reads a lot is a program with chores of its
// own, such as renewing a lease, so only its writes to those items count.
func (s *excerpt) addScheduledWrites() {
	// An object has one name in Kubernetes and in the etcd behind it.
	told := map[string]bool{}
	for _, b := range s.picks {
		if call := b.event.Call; call != nil && !call.Prefix {
			told[path.Base(call.Key)] = true
		}
	}
	concerns := func(e *history.Event) bool { return told[path.Base(e.Call.Key)] }
	calls, writes := map[string]int{}, map[string][]*history.Event{}
	for _, e := range s.h.Events {
		if c := e.Call; c != nil && !isUserStep(c) {
			makesTable := c.Store == history.Postgres && c.Verb == "create"
			calls[c.Client]++
			if (c.Commits || c.Store == "") && !makesTable && len(writes[c.Client]) <= fewWrites {
				writes[c.Client] = append(writes[c.Client], e)
			}
		}
	}
	var scheduled []int
	for client, events := range writes {
		if len(events) > fewWrites || len(told) > 0 && !slices.ContainsFunc(events, concerns) {
			continue
		}
		for _, e := range events {
			if calls[client] <= fewCalls || concerns(e) {
				scheduled = append(scheduled, e.Seq)
			}
		}
	}
	s.addNearest(scheduled, maxContext)
}

// addNearest adds at most limit of the events, those nearest to the evidence.
func (s *excerpt) addNearest(events []int, limit int) {
	slices.SortFunc(events, func(a, b int) int { return cmp.Or(s.distance(a, a)-s.distance(b, b), a-b) })
	for _, seq := range events[:min(len(events), limit)] {
		s.add(seq)
	}
}

// distance counts the events between a span and the evidence.
func (s *excerpt) distance(from, to int) int { return max(0, s.first-to, from-s.last) }

// groups returns the picks in order. Those of one call stay together, unless
// something else of the excerpt happened while the call was in flight.
func (s *excerpt) groups() [][]*pick {
	picks := make([]*pick, 0, len(s.picks))
	for _, b := range s.picks {
		picks = append(picks, b)
	}
	slices.SortFunc(picks, func(a, b *pick) int { return cmp.Or(a.place-b.place, a.event.Seq-b.event.Seq) })
	var groups [][]*pick
	for i, b := range picks {
		if i > 0 && b.call != 0 && b.call == picks[i-1].call {
			groups[len(groups)-1] = append(groups[len(groups)-1], b)
		} else {
			groups = append(groups, []*pick{b})
		}
	}
	return groups
}
