package trial

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/toxics"
)

// Work narrows a match to an actor's work, and to the calls for which where, if given, holds.
func (s *Stage) Work(actor string, m toxics.Match, where func(history.Call) bool) toxics.Match {
	actors := s.actorsWithUser()
	if replicas := s.Replicas(actor); len(replicas) < 2 {
		m.Client = actor // Readers see it in the fault's text.
	}
	m.Where = func(call history.Call) bool {
		return actors.IsWork(call) && actors.Of(call.Client) == actor && (where == nil || where(call))
	}
	return m
}

func (s *Stage) actorsWithUser() traffic.Actors {
	return append(slices.Clip(s.input.Actors), traffic.Actor{Name: traffic.User, Clients: []string{traffic.User}})
}

// WatchOf returns the watch that a call opens.
func (s *Stage) WatchOf(call history.Call) traffic.Watch { return s.input.Actors.WatchOf(call) }

// After matches the fault's call in this round, for a trap that acts once it has committed.
func (s *Stage) After(f plan.Fault) toxics.Match {
	m := s.match(f, func(*history.History, history.Call) bool { return true })
	m.Took = func(_ int, result history.Return) bool { return f.Call.Any || traffic.Changed(result) }
	return m
}

// Before matches it for a trap that acts before it is sent, and so must guess
// whether it would change something.
func (s *Stage) Before(f plan.Fault) toxics.Match {
	return s.match(f, func(h *history.History, call history.Call) bool { return f.Call.Any || !looksIdle(h, call) })
}

// Like matches each call like the fault's, whatever its occurrence.
func (s *Stage) Like(f plan.Fault) toxics.Match {
	want := *f.Call
	want.Any, want.Occurrence = false, 0
	return s.Work(f.ActorName(), toxics.Match{Store: want.Store, Verb: want.Verb}, func(call history.Call) bool {
		return baseline.TriggerOf(s.asRecorded(call), s.Namer()) == want
	})
}

func (s *Stage) match(f plan.Fault, accept func(*history.History, history.Call) bool) toxics.Match {
	want, from, actors := *f.Call, s.input.Began, s.actorsWithUser()
	want.Any, want.Occurrence = false, 0
	m := toxics.Match{Store: want.Store, Verb: want.Verb, Kind: want.Kind, Subresource: want.Subresource, Commits: !f.Call.Any && want.Statement == ""}
	if want.Store == history.Kubernetes && !strings.ContainsAny(want.Name, "*<") {
		m.Name = want.Name
	}
	return s.Work(f.ActorName(), m, func(call history.Call) (isTrigger bool) {
		stable := s.Namer()
		if baseline.TriggerOf(s.asRecorded(call), stable) != want {
			return false
		}
		s.Recorder.View(func(h *history.History) {
			occurrence := 1
			if f.Call.Any {
				occurrence = 0 // The call itself is among them.
			}
			for _, e := range h.Events[from:] {
				if e.Call != nil && actors.Of(e.Call.Client) == f.ActorName() && (f.Call.Any || traffic.Changed(*h.Operation(e.Seq).Result)) &&
					e.Call.Verb == want.Verb && baseline.TriggerOf(*e.Call, stable) == want {
					occurrence++
				}
			}
			isTrigger = occurrence >= f.Call.Occurrence && accept(h, call)
		})
		return isTrigger
	})
}

// looksIdle spots a write to an object that is bound to be refused, or to store what is there.
func looksIdle(h *history.History, call history.Call) bool {
	latest, exists := h.Latest(call.Store, call.Key)
	if !exists || call.Store != history.Kubernetes {
		return false
	}
	return call.Revision != 0 && call.Revision < latest.Revision || call.Verb == "create" && call.Subresource == "" ||
		len(call.Writes) > 0 && bytes.Equal(call.Writes[0].Value, latest.Value)
}

// Namer knows every name in the history so far. Any goroutine may call it.
func (s *Stage) Namer() state.Namer {
	var events []*history.Event
	s.Recorder.View(func(h *history.History) { events = h.Events })
	return state.Replay(s.input.Setting, events).Namer(s.input.Masks)
}
