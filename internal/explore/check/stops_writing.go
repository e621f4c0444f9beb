package check

import (
	"context"
	"fmt"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// StopsWriting holds if the stores come to rest after each step.
//
//   - Level: error
//   - Fix: Compare before you write. Add a heartbeat to `ignore`.
//   - Real bug: https://github.com/openshift/cluster-logging-operator/issues/2315
//
// It fails if they change for a whole Limit without one Pause. In Kubernetes one field of one object must keep changing, since an
// operator with many objects is only slow.
type StopsWriting struct {
	Setting state.Setting `json:"setting"`
	// Ignore selects changes that do not count.
	Ignore []state.Rule `json:"ignore,omitempty"`
	// Since is the position of the last step's event: earlier writes do not count.
	Since int           `json:"since"`
	Pause time.Duration `json:"pause"`
	Limit time.Duration `json:"limit"`
	// Progress is how often each field of a Kubernetes object may change before
	// that is a circle. An operator with many objects is only slow.
	Progress int `json:"progress,omitempty"`
	// Settled tells that the last step came to rest, however long that took.
	Settled bool `json:"settled,omitempty"`
}

// Name is "stops-writing".
func (StopsWriting) Name() string { return "stops-writing" }

// For implements [Check].
func (StopsWriting) For(in Input) []Check {
	if in.hasShortTimers() {
		return nil
	}
	last := len(in.Settled) - 1
	return []Check{StopsWriting{
		Setting: in.Setting, Ignore: in.Masks.Ignore, Since: in.Began, Pause: in.Times.Patience, Limit: in.Times.Timeout / 2, Progress: 3,
		Settled: last >= 0 && in.Settled[last].Began == in.Began && in.Settled[last].Events > 0,
	}}
}

// Check implements [Check].
func (s StopsWriting) Check(_ context.Context, h *history.History) (*Violation, error) {
	if s.Settled {
		return nil, nil
	}
	run := state.NewRun(s.Setting)
	var burst []*history.Event
	var touched string
	seen, exists := map[string]int{}, map[string]bool{}
	for _, e := range h.Events {
		if e.Change == nil {
			continue
		}
		if e.Seq >= s.Since {
			if what := run.Touches(*e.Change, s.Ignore); what != "" {
				if len(burst) > 0 && e.At-burst[len(burst)-1].At >= s.Pause {
					burst, touched, seen = nil, "", map[string]int{}
				}
				burst = append(burst, e)
				// Objects with generated names go by one name. Their edits are each one's own.
				counted := what
				if !e.Change.Deleted && exists[e.Change.Key] {
					counted += e.Change.Key
				}
				if seen[counted]++; seen[counted] > s.Progress || e.Change.Store != history.Kubernetes {
					touched = what
				}
			}
		}
		run.Apply(*e.Change)
		exists[e.Change.Key] = !e.Change.Deleted
	}
	if len(burst) < 2 || touched == "" {
		return nil, nil
	}
	first, last := burst[0], burst[len(burst)-1]
	if last.At-first.At < s.Limit || h.Events[len(h.Events)-1].At-last.At >= s.Pause {
		return nil, nil
	}
	return &Violation{
		Summary: fmt.Sprintf("The operator never stops writing: %s keeps changing.", touched),
		Evidence: withFaults(h.Events, cite(first, "the writes begin"),
			cite(last, "write %d, %s later, changes %s", len(burst), (last.At-first.At).Round(time.Second), touched)),
		Damage: last.Change.Store, // Which write of the loop came last is chance.
	}, nil
}
