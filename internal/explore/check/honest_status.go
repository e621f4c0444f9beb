package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// HonestStatus holds if, whenever the programs are idle, `observedGeneration` has caught up, and no status claims a readiness that its
// pods lack.
//
//   - Level: warning
//   - Fix: Count only pods that are Ready and have no `deletionTimestamp`.
//   - Real bug: https://github.com/k8ssandra/cass-operator/issues/657
type HonestStatus struct {
	Run
	// Unready are further moments, at which pods were held back.
	Unready []state.Settled `json:"unready,omitempty"`
	// Disrupted, unless it is 0, is the position at which a pod was struck after the last step.
	Disrupted int `json:"disrupted,omitempty"`
}

// Name is "honest-status".
func (HonestStatus) Name() string { return "honest-status" }

// For implements [Check].
func (HonestStatus) For(in Input) []Check {
	return []Check{HonestStatus{in.Run, in.Unready, in.Disrupted}}
}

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
		var undisturbed []object
		if 0 < s.Disrupted && s.Disrupted < moment.Events {
			undisturbed = objectsAfter(h.Events[:s.Disrupted])
		}
		for _, o := range s.reporters(h, h.Events[:moment.Events]) {
			item, shown := read(*o.event.Change)
			if !shown {
				continue
			}
			v := falselyReady(o, item, objects, undisturbed)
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

// falselyReady is given the objects from before a pod was struck, if one was.
func falselyReady(o object, item state.Item, objects, undisturbed []object) *Violation {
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
	pods := podsOf(o, objects)
	ready, unready, flaw := pods.ready, pods.unready, "not Ready"
	// A step may ask for fewer pods. One that leaves unasked is missing until another serves.
	if len(unready) == 0 && ready < podsOf(o, undisturbed).ready {
		unready, flaw = pods.leaving, "Terminating"
	}
	// Pods of the last generation may rightly keep it available.
	if len(unready) == 0 || ready > 0 && (generation == 0 || !strings.EqualFold(claim, "ready")) {
		return nil
	}
	return (&Violation{
		Summary:  fmt.Sprintf("%s says %s while its pods are %s.", item.Identity, claim, flaw),
		Evidence: []Evidence{cite(o.event, "it says %s, at generation %d", claim, o.Metadata.Generation), cite(unready[0].event, "%s is %s", unready[0], flaw)},
		Damage:   "ready " + o.Kind,
	}).warning("An owner may have chosen it to mean no more than that the spec was applied.")
}

// ownedPods are the pods below an owner that are meant to go on running.
type ownedPods struct {
	ready            int
	unready, leaving []object
}

func podsOf(owner object, objects []object) (pods ownedPods) {
	owners := []string{owner.Metadata.UID}
	for i := 0; i < len(owners); i++ {
		for _, o := range objects {
			isChild := slices.ContainsFunc(o.Metadata.OwnerReferences, func(ref struct{ Kind, UID string }) bool { return ref.UID == owners[i] })
			if !isChild || slices.Contains(owners, o.Metadata.UID) {
				continue
			}
			isLeaving := o.Metadata.DeletionTimestamp != ""
			if !isLeaving {
				owners = append(owners, o.Metadata.UID)
			}
			switch {
			case o.pod().Spec.RestartPolicy != "Always":
			case isLeaving:
				pods.leaving = append(pods.leaving, o)
			case slices.ContainsFunc(o.status().Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" }):
				pods.ready++
			case o.status().Phase == "Pending" || o.status().Phase == "Running":
				pods.unready = append(pods.unready, o)
			}
		}
	}
	return pods
}
