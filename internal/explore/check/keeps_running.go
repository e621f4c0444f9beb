package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// KeepsRunning holds if no actor ends by itself. A leader that was paused or cut
// off may, since that is how it steps down. So may one that a fault strikes while
// it starts: it is then started again.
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
	led, excused := map[string]bool{}, map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Return != nil && e.Return.Committed && h.Events[e.Return.Call].Call.Kind == model.Leases:
			led[h.Events[e.Return.Call].Call.Client] = true
		case e.Fault != nil && e.Fault.Phase == history.Fired:
			fault := h.Events[e.Fault.Plan].Fault
			for _, part := range fault.Parts {
				excused[part] = excused[part] || led[part] && (fault.Kind == "pause" || fault.Kind == "partition")
			}
			if e.Fault.Call != 0 && slices.ContainsFunc(k.Starts, func(start Stretch) bool { return start.holds(e.Seq) }) {
				excused[h.Events[e.Fault.Call].Call.Client] = true
			}
		case e.Process == nil || !k.judges(e.Process.Name):
		case e.Process.State == history.Started:
			led[e.Process.Name], excused[e.Process.Name] = false, false
		case e.Process.State == history.Exited && !excused[e.Process.Name]:
			return &Violation{
				Summary:  fmt.Sprintf("%s exited by itself, with status %d.", e.Process.Name, e.Process.Status),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "its last output:\n%s", e.Process.Log)),
				Damage:   fmt.Sprint(cmp.Or(k.Actors.Of(e.Process.Name), k.Prefix), " ", e.Process.Status),
			}, nil
		}
	}
	return nil, nil
}

func (k KeepsRunning) judges(process string) bool {
	if k.Actors == nil {
		return strings.HasPrefix(process, k.Prefix)
	}
	return k.Actors.Of(process) != ""
}
