package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// KeepsRunning holds if no program ends by itself. A leader that has lost its lease may, and so may a program that a fault strikes at
// its start. One with `once` must end with status 0.
//
//   - Level: error
//   - Fix: Return the error, and try again.
//   - Real bug: https://github.com/Azure/azure-service-operator/issues/432
//
// To end is how a leader steps down, if it was paused, cut off or unable to renew. One that ends at its start is started again. A
// program with once may fail while a fault acts, and twice more when it is run again.
type KeepsRunning struct {
	// Prefix starts the name of each replica, if there are no Actors.
	Prefix string         `json:"prefix,omitempty"`
	Actors traffic.Actors `json:"actors,omitempty"`
	Starts []Stretch      `json:"starts,omitempty"`
	// Finished tells that every step ran its course.
	Finished bool `json:"finished,omitempty"`
}

// Name is "keeps-running".
func (KeepsRunning) Name() string { return "keeps-running" }

// For implements [Check].
func (KeepsRunning) For(in Input) []Check {
	return []Check{KeepsRunning{Actors: in.Actors, Starts: in.Starts, Finished: in.Finished && slices.ContainsFunc(in.Actors, func(a traffic.Actor) bool { return a.Once })}}
}

// Check implements [Check].
func (k KeepsRunning) Check(_ context.Context, h *history.History) (*Violation, error) {
	if v := k.checkOnce(h); v != nil {
		return v, nil
	}
	terms, excused := map[string]term{}, map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Return != nil && model.IsLeaseCall(*h.Events[e.Return.Call].Call):
			client := h.Events[e.Return.Call].Call.Client
			terms[client] = terms[client].after(e)
		case e.Return != nil && h.Events[e.Return.Call].Call.Verb == history.LeaseKeepAlive:
			client := h.Events[e.Return.Call].Call.Client
			terms[client] = terms[client].afterKeepAlive(e)
		case e.Fault != nil && e.Fault.Phase == history.Fired:
			fault := h.Events[e.Fault.Plan].Fault
			for _, part := range fault.Parts {
				excused[part] = excused[part] || terms[part].began && (fault.Kind == "pause" || fault.Kind == "partition")
			}
		case e.Process == nil || !k.judges(e.Process.Name) || k.Actors.IsOnce(e.Process.Name):
		case e.Process.State == history.Started:
			terms[e.Process.Name], excused[e.Process.Name] = term{}, false
		case e.Process.State == history.Exited && !excused[e.Process.Name] && !terms[e.Process.Name].isLostAt(e.At) && !startWasStruck(h, e, k.Starts):
			return &Violation{
				Summary:  fmt.Sprintf("%s exited by itself, with status %d.", e.Process.Name, e.Process.Status),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "its last output:\n%s", e.Process.Log)),
				Damage:   fmt.Sprint(cmp.Or(k.Actors.Of(e.Process.Name), k.Prefix), " ", e.Process.Status),
			}, nil
		}
	}
	return nil, nil
}

// mostReruns is how often in a row a program with once may fail after a fault has passed, as for a lock that is still held.
const mostReruns = 2

func (k KeepsRunning) checkOnce(h *history.History) *Violation {
	inForce, hasFired := map[int]bool{}, false
	isStruck, failures, running := map[string]bool{}, map[string]int{}, map[string]*history.Event{}
	for _, e := range h.Events {
		switch p := e.Process; {
		case e.Fault != nil && e.Fault.Phase == history.Fired:
			inForce[e.Fault.Plan], hasFired = true, true
			for name := range running {
				isStruck[name] = true
			}
		case e.Fault != nil && e.Fault.Phase == history.Ended:
			delete(inForce, e.Fault.Plan)
		case p == nil || p.State == history.Panicked || !k.Actors.IsOnce(p.Name):
		case p.State == history.Started:
			running[p.Name], isStruck[p.Name] = e, len(inForce) > 0
		case p.State == history.Stopped || p.Status == 0 || isStruck[p.Name]:
			failures[p.Name] = 0
			delete(running, p.Name)
		case hasFired && failures[p.Name] < mostReruns:
			failures[p.Name]++
			delete(running, p.Name)
		default:
			return &Violation{
				Summary:  fmt.Sprintf("%s fails each time that it is run, with status %d.", p.Name, p.Status),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "its last output:\n%s", p.Log)), Damage: k.Actors.Of(p.Name) + " fails",
			}
		}
	}
	if names := slices.Sorted(maps.Keys(running)); k.Finished && len(names) > 0 {
		return &Violation{
			Summary:  names[0] + " has once, and never ends.",
			Evidence: withFaults(h.Events, cite(h.Events[len(h.Events)-1], "it still runs")), Damage: k.Actors.Of(names[0]) + " hangs",
		}
	}
	return nil
}

// startWasStruck reports whether a fault fell on a call of the process that has exited, while that was starting.
func startWasStruck(h *history.History, exit *history.Event, starts []Stretch) bool {
	for _, e := range slices.Backward(h.Events[:exit.Seq]) {
		if e.Process != nil && e.Process.Name == exit.Process.Name && e.Process.State == history.Started {
			break
		}
		isStruck := e.Fault != nil && e.Fault.Phase == history.Fired && e.Fault.Call != 0 && h.Events[e.Fault.Call].Call.Client == exit.Process.Name
		if isStruck && slices.ContainsFunc(starts, func(start Stretch) bool { return start.holds(e.Seq) }) {
			return true
		}
	}
	return false
}

// term is one process's hold on a lease.
type term struct {
	began bool
	// due is half of the lease after its last renewal, and isFailing tells that a call has failed since.
	due       time.Duration
	isFailing bool
	// doubtEnds is a lease after a renewal that was overdue: the leader may have given up on it.
	doubtEnds time.Duration
}

// after takes in the reply to a call about the lease.
func (t term) after(e *history.Event) term {
	t.began, t.isFailing = t.began || e.Return.Committed, t.isFailing || e.Return.Lost || e.Return.Outcome != history.OK
	for _, record := range e.Return.Records {
		// A leader that steps down may give the lease up, which is no renewal.
		if duration, isHeld := model.LeaseOf(record); isHeld && e.Return.Committed && !e.Return.Lost {
			if t.isOverdueAt(e.At) {
				t.doubtEnds = e.At + duration
			}
			t.due, t.isFailing = e.At+duration/2, false
		}
	}
	return t
}

// afterKeepAlive is after for etcd, where a renewal that gets no answer shows no failure.
func (t term) afterKeepAlive(e *history.Event) term {
	switch {
	case e.Return.Outcome != history.OK || e.Return.Lost:
	case e.Return.TTL == 0:
		t.due, t.isFailing = e.At, true
	default:
		if t.isOverdueAt(e.At) {
			t.doubtEnds = e.At + e.Return.TTL
		}
		t.began, t.due, t.isFailing = true, e.At+e.Return.TTL/2, true
	}
	return t
}

func (t term) isOverdueAt(now time.Duration) bool { return t.due > 0 && t.isFailing && now >= t.due }

// isLostAt needs no fault: on a busy machine, the API server may answer too late.
func (t term) isLostAt(now time.Duration) bool { return t.isOverdueAt(now) || now < t.doubtEnds }

func (k KeepsRunning) judges(process string) bool {
	if k.Actors == nil {
		return strings.HasPrefix(process, k.Prefix)
	}
	return k.Actors.Of(process) != ""
}
