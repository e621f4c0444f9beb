package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// SurvivesPods holds if, after a pod's fault, as many pods are Ready as before, the status is Ready again, and nothing points to the
// lost address. It compares nothing else, since a failover rightly leaves traces.
//
//   - Level: warning
//   - Fix: Replace Failed pods, and rebuild lists of addresses.
type SurvivesPods struct {
	Run
	// Began is the position at which the pod was struck.
	Began int `json:"began"`
}

// Name is "survives-pods".
func (SurvivesPods) Name() string { return "survives-pods" }

// For implements [Check].
func (SurvivesPods) For(in Input) []Check {
	return only(in.Disrupted > 0, SurvivesPods{in.Run, in.Disrupted})
}

// Check implements [Check].
func (s SurvivesPods) Check(_ context.Context, h *history.History) (*Violation, error) {
	if s.Began < 0 || s.Began > len(h.Events) {
		return nil, errors.New("the pod's fault is not within the history")
	}
	before, after := objectsAfter(h.Events[:s.Began]), objectsAfter(h.Events)
	was := func(o object) object {
		if at := slices.IndexFunc(before, o.is); at >= 0 {
			return before[at]
		}
		return o
	}
	// To give up and say so is an answer too.
	if slices.ContainsFunc(after, func(o object) bool { return o.isCustom() && o.says(endings) && !was(o).says(endings) }) {
		return nil, nil
	}
	read := s.reader(h)
	v, moved := fewerPods(before, after, h, read), movesBetween(before, after)
	for _, o := range after {
		item, shown := read(*o.event.Change)
		switch {
		case v != nil || !shown:
		case o.isCustom() && was(o).says(readiness) && !o.says(readiness):
			v = &Violation{
				Summary:  fmt.Sprintf("The status of %s does not say Ready again, although its pods are back.", item.Identity),
				Evidence: []Evidence{cite(was(o).event, "it is ready"), cite(o.event, "it stays unready")}, Damage: "unready " + o.Kind,
			}
		default:
			v = moved.staleAddress(o, item)
		}
	}
	if v != nil {
		v.Evidence = withFaults(h.Events, v.Evidence...)
	}
	return v.warning("An owner may have chosen to leave that to a person."), nil
}

var (
	readiness = []string{"ready", "available", "healthy"}
	endings   = []string{"failed", "finished", "complete", "completed", "succeeded", "suspended"}
)

// says reports whether the phase, the state or a true condition is one of the words.
func (o object) says(words []string) bool {
	s, isAmong := o.status(), func(word string) bool { return slices.Contains(words, strings.ToLower(word)) }
	return isAmong(s.Phase) || isAmong(s.State) || slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Status == "True" && isAmong(c.Type) })
}

func (o object) is(other object) bool { return o.Metadata.UID == other.Metadata.UID }

func (o object) isCustom() bool {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	return isCustomGroup(group)
}

func isCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

type pod struct {
	Spec   struct{ RestartPolicy string }
	Status struct{ PodIP string }
}

func (o object) pod() (p pod) {
	if o.APIVersion == "v1" && o.Kind == "Pod" {
		p, _ = history.Decode[pod](o.event.Change.Value)
	}
	return p
}

// serves spots a Ready pod that has an owner, and is meant to go on running.
func (o object) serves() bool {
	return o.pod().Spec.RestartPolicy == "Always" && len(o.Metadata.OwnerReferences) > 0 && o.Metadata.DeletionTimestamp == "" && o.says(readiness)
}

func serving(objects []object) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !o.serves() })
}

// ServingPods returns the Ready pods after the events that have an owner, and are meant to go on running.
func ServingPods(events []*history.Event) (pods []model.Object) {
	for _, o := range serving(objectsAfter(events)) {
		pods = append(pods, o.Object)
	}
	return pods
}

func fewerPods(before, after []object, h *history.History, read state.Reader) *Violation {
	if before, after = serving(before), serving(after); len(after) >= len(before) {
		return nil
	}
	lost := before[slices.IndexFunc(before, func(o object) bool { return !slices.ContainsFunc(after, o.is) })]
	item, shown := read(*lost.event.Change)
	if !shown {
		return nil
	}
	last := lost.event
	for _, e := range h.Events[last.Seq:] {
		if e.Change != nil && e.Change.Key == lost.event.Change.Key {
			last = e
		}
	}
	return &Violation{
		Summary:  fmt.Sprintf("No Ready pod takes the place of %s: %d are Ready, of %d before.", item.Identity, len(after), len(before)),
		Evidence: []Evidence{cite(last, "the last change to %s", lost)}, Damage: "not replaced " + lost.Metadata.OwnerReferences[0].Kind,
	}
}

// moves are how the addresses of pods have changed.
type moves struct {
	// lost are the pods that served at an address at which none does now.
	lost []object
	// gained are the addresses of new pods.
	gained []string
}

func movesBetween(before, after []object) (m moves) {
	inUse := map[string]bool{}
	for _, o := range after {
		address := o.pod().Status.PodIP
		if inUse[address] = inUse[address] || o.serves(); !slices.ContainsFunc(before, o.is) {
			m.gained = append(m.gained, address)
		}
	}
	m.lost = slices.DeleteFunc(serving(before), func(o object) bool { return inUse[o.pod().Status.PodIP] })
	return m
}

// staleAddress finds an object that has a lost pod's address, and not that of any new pod.
func (m moves) staleAddress(o object, item state.Item) *Violation {
	// A pod's spec cannot be put right, and its status is the kubelet's.
	at := slices.IndexFunc(item.Fields, func(f state.Field) bool { return strings.Contains(f.Path+f.Value, "<address of ") })
	if o.Kind == "Pod" || at < 0 {
		return nil
	}
	names := func(address string) bool {
		return address != "" && regexp.MustCompile(`\b`+regexp.QuoteMeta(address)+`\b`).Match(o.event.Change.Value)
	}
	if slices.ContainsFunc(m.gained, names) {
		return nil
	}
	for _, lost := range m.lost {
		if address := lost.pod().Status.PodIP; names(address) {
			return &Violation{
				Summary:  fmt.Sprintf("%s of %s still has the address of a pod that was replaced.", item.Fields[at].Path, item.Identity),
				Evidence: []Evidence{cite(lost.event, "%s has the address %s", lost, address), cite(o.event, "the last change to %s", o)},
				Damage:   "stale address " + o.Kind,
			}
		}
	}
	return nil
}
