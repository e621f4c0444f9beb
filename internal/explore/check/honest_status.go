package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// HonestStatus holds if, whenever the actors are idle, each status that they keep
// speaks of the current generation, and claims no readiness that its pods lack.
type HonestStatus struct {
	Run
	// Unready are further moments, at which pods were held back.
	Unready []state.Settled `json:"unready,omitempty"`
}

// Name is "honest-status".
func (HonestStatus) Name() string { return "honest-status" }

// For implements [Check].
func (HonestStatus) For(in Input) []Check { return []Check{HonestStatus{in.Run, in.Unready}} }

type status struct {
	ObservedGeneration int64
	Phase, State       string
	Conditions         []condition
}

type condition struct {
	Type, Status       string
	ObservedGeneration int64
}

func (o object) status() status {
	// A field of another type stays empty.
	decoded, _ := history.Decode[struct{ Status status }](o.event.Change.Value)
	return decoded.Status
}

// observed is the newest generation that the status speaks of, or 0.
func (s status) observed() int64 {
	newest := s.ObservedGeneration
	for _, c := range s.Conditions {
		newest = max(newest, c.ObservedGeneration)
	}
	return newest
}

// Check implements [Check].
func (s HonestStatus) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := (Run{Settled: slices.Concat(s.Settled, s.Unready)}).fits(h); err != nil {
		return nil, err
	}
	read := s.reader(h)
	for i, moment := range slices.Concat(s.Unready, s.Settled) {
		objects := objectsAfter(h.Events[:moment.Events])
		for _, o := range s.reporters(h, h.Events[:moment.Events]) {
			item, shown := read(*o.event.Change)
			if !shown {
				continue
			}
			v := falselyReady(o, item, objects)
			if v == nil && i >= len(s.Unready) { // It may wait for its pods before it reports.
				v = outdated(o, item)
			}
			if v != nil {
				v.Evidence = withFaults(h.Events[:moment.Events], v.Evidence...)
				return v, nil
			}
		}
	}
	return nil, nil
}

func outdated(o object, item state.Item) *Violation {
	observed := o.status().observed()
	isCompared := slices.ContainsFunc(item.Fields, func(f state.Field) bool { return strings.HasSuffix(f.Path, "observedGeneration") })
	if observed == 0 || observed >= o.Metadata.Generation || !isCompared {
		return nil
	}
	return (&Violation{
		Summary:  fmt.Sprintf("The status.observedGeneration of %s does not catch up with its generation.", item.Identity),
		Evidence: []Evidence{cite(o.event, "generation %d, of which %d is observed", o.Metadata.Generation, observed)},
		Damage:   "outdated " + o.Kind,
	}).warning("An owner may have chosen to report only some edits.")
}

func falselyReady(o object, item state.Item, objects []object) *Violation {
	s := o.status()
	claim, generation := "", s.ObservedGeneration
	for _, word := range []string{s.Phase, s.State} {
		if slices.Contains([]string{"ready", "available", "healthy"}, strings.ToLower(word)) {
			claim = word
		}
	}
	for _, c := range s.Conditions {
		if c.Status == "True" && (c.Type == "Ready" || c.Type == "Available" && claim == "") {
			if claim = c.Type; c.ObservedGeneration != 0 {
				generation = c.ObservedGeneration
			}
		}
	}
	if claim == "" || generation != 0 && generation != o.Metadata.Generation {
		return nil
	}
	ready, unready := podsOf(o, objects)
	// Pods of the last generation may rightly keep it available.
	if len(unready) == 0 || ready > 0 && (generation == 0 || !strings.EqualFold(claim, "ready")) {
		return nil
	}
	return (&Violation{
		Summary:  fmt.Sprintf("%s says %s while its pods are not Ready.", item.Identity, claim),
		Evidence: []Evidence{cite(o.event, "it says %s, at generation %d", claim, o.Metadata.Generation), cite(unready[0].event, "%s is not Ready", unready[0])},
		Damage:   "ready " + o.Kind,
	}).warning("An owner may have chosen it to mean no more than that the spec was applied.")
}

// podsOf looks at the pods below an owner that are meant to go on running.
func podsOf(owner object, objects []object) (ready int, unready []object) {
	owners := []string{owner.Metadata.UID}
	for i := 0; i < len(owners); i++ {
		for _, o := range objects {
			isChild := slices.ContainsFunc(o.Metadata.OwnerReferences, func(ref struct{ Kind, UID string }) bool { return ref.UID == owners[i] })
			if !isChild || slices.Contains(owners, o.Metadata.UID) || o.Metadata.DeletionTimestamp != "" {
				continue
			}
			owners = append(owners, o.Metadata.UID)
			pod, _ := history.Decode[struct {
				Spec struct{ RestartPolicy string }
			}](o.event.Change.Value)
			switch {
			case o.APIVersion != "v1" || o.Kind != "Pod" || pod.Spec.RestartPolicy != "Always":
			case slices.ContainsFunc(o.status().Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" }):
				ready++
			case o.status().Phase == "Pending" || o.status().Phase == "Running":
				unready = append(unready, o)
			}
		}
	}
	return ready, unready
}
