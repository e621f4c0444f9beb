package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// RealPods is what a run with real pods knows beyond its events.
type RealPods struct {
	// HasData tells that values are written all through the run.
	HasData bool
	// IsOwn tells that it has no fault, and that its steps are the user's own.
	IsOwn bool
	// Usual has, for a run with a fault, how each round went without one. An entry is nil if that is not known.
	Usual []*Usual
	// Struck names the pods that a fault has struck.
	Struck []string
}

// Usual is what holds at the end of a round in every run without a fault.
type Usual struct {
	// Serving has the least and the most Ready pods.
	Serving [2]int `json:"serving"`
	// Unready is the most pods that are not Ready, and Ready the fewest custom objects that say they are.
	Unready int `json:"unready,omitempty"`
	Ready   int `json:"ready,omitempty"`
	// Writable tells that the data's latest write was acknowledged.
	Writable bool `json:"writable,omitempty"`
	// TakenDown is the most members that were down at once, if the round restarts some and keeps their number.
	TakenDown int `json:"takenDown,omitempty"`
}

// Round is a stretch of one run without a fault.
type Round struct {
	Events []*history.Event
	Began  int
}

// UsualOf sums up one round of several runs. Each one's events end with the round.
func UsualOf(rounds []Round) *Usual {
	var usual *Usual
	for _, r := range rounds {
		now := HealthAfter(r.Events)
		u := Usual{Serving: [2]int{len(now.serving), len(now.serving)}, Unready: len(now.unready), Ready: len(now.ready), Writable: now.isWritable()}
		if len(serving(objectsAfter(r.Events[:r.Began]))) == len(now.serving) {
			u.TakenDown = len(mostTakenDown(r.Events, r.Began, nil))
		}
		if usual != nil {
			u = Usual{
				Serving: [2]int{min(u.Serving[0], usual.Serving[0]), max(u.Serving[1], usual.Serving[1])}, Unready: max(u.Unready, usual.Unready),
				Ready: min(u.Ready, usual.Ready), Writable: u.Writable && usual.Writable, TakenDown: max(u.TakenDown, usual.TakenDown),
			}
		}
		usual = &u
	}
	return usual
}

// Health is how the pods, their custom objects and the data stand at one moment.
type Health struct {
	// unready pods have been started, and are meant to go on running. passing ones are on their way to an end.
	serving, unready, passing []object
	// ready objects say that they are, and notReady ones that they are not.
	ready, notReady []object
	// write is the end of the data's latest, or nil. wasWritable tells that any has been acknowledged.
	write       *history.Event
	wasWritable bool
}

// HealthAfter returns how things stand after the events.
func HealthAfter(events []*history.Event) (h Health) {
	for _, o := range objectsAfter(events) {
		switch pod, phase := o.pod(), o.status().Phase; {
		case o.isCustom() && o.status().observed() > 0 && o.status().observed() < o.Metadata.Generation:
			h.notReady = append(h.notReady, o) // What it says is of an earlier spec.
		case o.isCustom() && o.isReady():
			h.ready = append(h.ready, o)
		case o.isCustom() && slices.ContainsFunc(o.status().Conditions, func(c condition) bool { return slices.Contains(readiness, strings.ToLower(c.Type)) }):
			h.notReady = append(h.notReady, o)
		case o.serves():
			h.serving = append(h.serving, o)
		case pod.Status.PodIP == "" || phase == "Succeeded" || phase == "Failed" || o.awaitsConfig():
		case o.Metadata.DeletionTimestamp != "" || pod.Spec.RestartPolicy != "Always":
			h.passing = append(h.passing, o)
		case !o.isReady():
			h.unready = append(h.unready, o)
		}
	}
	for _, e := range events {
		if e.Return != nil && isDataWrite(*events[e.Return.Call].Call) {
			h.write, h.wasWritable = e, h.wasWritable || e.Return.Outcome == history.OK
		}
	}
	return h
}

// PodMoves counts how often a pod has come, has first turned Ready, or has gone.
func PodMoves(events []*history.Event) int {
	type move struct {
		uid            string
		serves, isGone bool
	}
	moves := map[move]bool{}
	for _, e := range events {
		if c := e.Change; c != nil && c.Store == history.Kubernetes && strings.HasPrefix(c.Key, "pods/") {
			o := object{model.ObjectOf(c.Record), e}
			moves[move{o.Metadata.UID, o.serves(), c.Deleted}] = true
		}
	}
	return len(moves)
}

// awaitsConfig spots a pod that lacks a Secret or a ConfigMap, which a later step may bring.
func (o object) awaitsConfig() bool {
	return strings.Contains(string(o.event.Change.Value), `"reason":"CreateContainerConfigError"`)
}

func (h Health) isWritable() bool { return h.write != nil && h.write.Return.Outcome == history.OK }

// hasLostWrites reports whether writes fail that did not before, although there are pods to take them.
func (h Health) hasLostWrites() bool { return h.wasWritable && !h.isWritable() && len(h.serving) > 0 }

// IsRecovering reports whether the pods are still on their way. usual is nil if nothing tells how the
// round should end. needsWrite asks for an acknowledged write, even if there has been none yet.
func (h Health) IsRecovering(usual *Usual, needsWrite bool) bool {
	if usual != nil {
		return len(h.passing) > 0 || h.shortfall(usual) != nil
	}
	return len(h.unready)+len(h.passing) > 0 || h.hasLostWrites() || len(h.serving) > 0 && (len(h.notReady) > 0 || needsWrite && !h.isWritable())
}

// IsWritableSince reports whether the data's latest write began after a position, and was acknowledged.
func (h Health) IsWritableSince(position int) bool {
	return h.isWritable() && h.write.Return.Call > position
}

// shortfall tells what is worse than usual, or returns nil.
func (h Health) shortfall(usual *Usual) *Violation {
	switch {
	case len(h.unready) > usual.Unready:
		return h.unreadyPod()
	case len(h.serving) < usual.Serving[0] || len(h.serving) > usual.Serving[1]:
		v := &Violation{Summary: fmt.Sprintf("%d pods are Ready, and %d without a fault", len(h.serving), usual.Serving[0]), Damage: "size"}
		for _, o := range h.serving {
			v.Evidence = append(v.Evidence, cite(o.event, "%s is Ready", o))
		}
		return v
	case usual.Writable && !h.isWritable():
		return h.failedWrite()
	case len(h.ready) < usual.Ready && len(h.notReady) > 0:
		o := h.notReady[0]
		return &Violation{Summary: fmt.Sprintf("%s does not say Ready", o), Evidence: []Evidence{cite(o.event, "its last status")}, Damage: "status"}
	case len(h.ready) < usual.Ready:
		return &Violation{Summary: fmt.Sprintf("%d custom objects say Ready, and %d without a fault", len(h.ready), usual.Ready), Damage: "status"}
	}
	return nil
}

func (h Health) unreadyPod() *Violation {
	o := slices.MinFunc(h.unready, func(a, b object) int { return strings.Compare(a.Metadata.Name, b.Metadata.Name) })
	return &Violation{Summary: fmt.Sprintf("%s is not Ready", o), Evidence: []Evidence{cite(o.event, "its last status")}, Damage: "unready"}
}

func (h Health) failedWrite() *Violation {
	v := &Violation{Summary: "no write of the data is acknowledged", Damage: "unwritable"}
	if h.write != nil {
		v.Evidence = []Evidence{cite(h.write, "the last write fails: %.200s", h.write.Return.Error)}
	}
	return v
}

// neverHealthy is a part of [Stall].
func (in Input) neverHealthy(events []*history.Event) (evidence []string) {
	if in.RealPods == nil {
		return nil
	}
	now := HealthAfter(events)
	if len(now.unready) > 0 {
		evidence = append(evidence, now.unreadyPod().Summary+"; its containers' logs are beside the operator's")
	}
	if in.RealPods.HasData && !now.wasWritable && now.write != nil {
		evidence = append(evidence, fmt.Sprintf("data.write has never succeeded: %.300s", now.write.Return.Error))
	}
	return evidence
}
