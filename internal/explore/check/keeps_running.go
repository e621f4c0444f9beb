package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// KeepsRunning holds if no actor ends by itself. A leader that was paused, cut off
// or unable to renew its lease may, since that is how it steps down. So may one that
// a fault strikes while it starts: it is then started again.
type KeepsRunning struct {
	// Prefix starts the name of each replica, if there are no Actors.
	Prefix string         `json:"prefix,omitempty"`
	Actors traffic.Actors `json:"actors,omitempty"`
	Starts []Stretch      `json:"starts,omitempty"`
}

// Name is "keeps-running".
func (KeepsRunning) Name() string { return "keeps-running" }

// For implements [Check].
func (KeepsRunning) For(in Input) []Check {
	return []Check{KeepsRunning{Actors: in.Actors, Starts: in.Starts}}
}

// Check implements [Check].
func (k KeepsRunning) Check(_ context.Context, h *history.History) (*Violation, error) {
	terms, excused := map[string]term{}, map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Return != nil && model.IsLeaseCall(*h.Events[e.Return.Call].Call):
			client := h.Events[e.Return.Call].Call.Client
			terms[client] = terms[client].after(e)
		case e.Fault != nil && e.Fault.Phase == history.Fired:
			fault := h.Events[e.Fault.Plan].Fault
			for _, part := range fault.Parts {
				excused[part] = excused[part] || terms[part].began && (fault.Kind == "pause" || fault.Kind == "partition")
			}
		case e.Process == nil || !k.judges(e.Process.Name):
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

func (t term) isOverdueAt(now time.Duration) bool { return t.due > 0 && t.isFailing && now >= t.due }

// isLostAt needs no fault: on a busy machine, the API server may answer too late.
func (t term) isLostAt(now time.Duration) bool { return t.isOverdueAt(now) || now < t.doubtEnds }

func (k KeepsRunning) judges(process string) bool {
	if k.Actors == nil {
		return strings.HasPrefix(process, k.Prefix)
	}
	return k.Actors.Of(process) != ""
}
