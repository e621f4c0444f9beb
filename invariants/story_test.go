package invariants_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

var storyStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// story builds a history by hand. Each store's changes get rising revisions.
type story struct {
	events   []history.Event
	now      time.Duration
	revision int64
	cutOff   bool
}

func (s *story) add(e history.Event) int {
	e.At = s.now
	s.events = append(s.events, e)
	return len(s.events)
}

func (s *story) begin(call history.Call) int { return s.add(history.Event{Call: &call}) }

func (s *story) finish(call int, result history.Return) {
	result.Call = call
	s.add(history.Event{Return: &result})
}

func (s *story) call(call history.Call, result history.Return) { s.finish(s.begin(call), result) }

var succeeded = history.Return{Outcome: history.OK}

// set records a change. An empty value deletes the key.
func (s *story) set(store, key, value string) history.Record {
	s.revision++
	record := history.Record{Key: key, Value: history.Value(value), Revision: s.revision, Deleted: value == ""}
	s.add(history.Event{Change: &history.Change{Store: store, Record: record}})
	return record
}

// commit records a call, its change and its acknowledgement.
func (s *story) commit(call history.Call, value string) {
	call.Commits, call.Writes = true, []history.Record{{Key: call.Key, Value: history.Value(value)}}
	seq := s.begin(call)
	record := s.set(call.Store, call.Key, value)
	s.finish(seq, history.Return{Outcome: history.OK, Committed: true, Revision: record.Revision, Records: []history.Record{record}})
}

func (s *story) snapshot(store, source string, records ...history.Record) {
	s.add(history.Event{Snapshot: &history.Snapshot{Store: store, Source: source, Records: records}})
}

// judge reads each store that the story has not read, ends the history, and judges it.
func (s *story) judge(t *testing.T, invariant invariants.Invariant) invariants.Judgement {
	t.Helper()
	s.call(history.Call{Client: "user", Verb: "ping"}, succeeded)
	s.add(invariants.Declare(invariant))
	if !s.cutOff {
		sofar := s.history(t)
		for _, store := range []string{history.Etcd, history.Kubernetes, history.Postgres} {
			if !slices.ContainsFunc(s.events, func(e history.Event) bool { return e.Snapshot != nil && e.Snapshot.Store == store }) {
				s.snapshot(store, "server", sofar.Contents(store, "")...)
			}
		}
		s.add(history.Event{End: &history.End{}})
	}
	return invariants.Judge(t.Context(), s.history(t))
}

func (s *story) history(t *testing.T) *history.History {
	t.Helper()
	h, err := history.New(history.Header{Started: storyStart}, s.events...)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// twinStories tells a story twice. It must hold without the flaw, and with it
// violate the invariant in a way that mentions each of the phrases. Cut off, it
// must not hold.
func twinStories(t *testing.T, invariant invariants.Invariant, tell func(s *story, flawed bool), phrases ...string) {
	t.Helper()
	verdict := func(flawed, cutOff bool) invariants.Judgement {
		s := &story{cutOff: cutOff}
		tell(s, flawed)
		return s.judge(t, invariant)
	}
	if got := verdict(false, false); got.Verdict != invariants.Held {
		t.Errorf("the sound history is %s", got)
	}
	if got := verdict(false, true); got.Verdict != invariants.Inconclusive {
		t.Errorf("the sound history, cut off, is %s", got)
	}
	got := verdict(true, false)
	if !slices.Equal(got.Broken(), []string{invariant.Name()}) || len(got.Violations[0].Evidence) == 0 {
		t.Fatalf("the flawed history is %s", got)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.String(), phrase) {
			t.Errorf("the violation does not mention %q: %s", phrase, got)
		}
	}
}

func either[T any](flawed bool, sound, flaw T) T {
	if flawed {
		return flaw
	}
	return sound
}
