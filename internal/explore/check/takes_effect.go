package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// TakesEffect holds if an edit by `vary` changes more than a status, and pods are replaced when a program changes their ConfigMap.
//
//   - Level: warning
//   - Fix: Pass the field on. Put the ConfigMap's hash into the pod template.
type TakesEffect struct {
	Run
	// Field, unless it is empty, is edited in Round.
	Field string `json:"field,omitempty"`
	Round int    `json:"round,omitempty"`
}

// Name is "takes-effect".
func (TakesEffect) Name() string { return "takes-effect" }

// For implements [Check].
func (TakesEffect) For(in Input) []Check {
	t := TakesEffect{Run: in.Run}
	if o := in.Oracle; o.Field != "" && o.Round < len(in.Settled) && in.Reference != nil && endsTheSame(*in.Reference, o.Round) {
		t.Field, t.Round = o.Field, o.Round
	}
	return only(!in.HasFaults, t)
}

// endsTheSame reports whether the reference has no effect of a round either: only one item differs, outside its status.
// A run alone may have gone on before a slow effect came.
func endsTheSame(reference state.Reference, round int) bool {
	if round < 1 || len(reference.Steps[round]) == 0 {
		return false
	}
	differences := reference.StateDiff(round-1, reference.Steps[round][0])
	return !slices.ContainsFunc(differences, func(d state.Difference) bool {
		return d.Identity != differences[0].Identity || !d.IsOfField() || d.IsInStatus()
	})
}

// Check implements [Check].
func (t TakesEffect) Check(_ context.Context, h *history.History) (*Violation, error) {
	var found *Violation
	for i := 1; i < len(t.Settled) && found == nil; i++ {
		round, err := t.stretchOf(h, i)
		if err != nil {
			return nil, err
		}
		if found = t.unreadSettings(h, round); t.Field != "" && i == t.Round {
			found = cmp.Or(found, t.idleField(h, round))
		}
	}
	return found, nil
}

func (t TakesEffect) idleField(h *history.History, round Stretch) *Violation {
	var edit history.Operation
	for op := range h.Operations() {
		switch {
		case !round.holds(op.Began.Seq) || !traffic.Changed(*op.Result):
		case isUser(op):
			edit = op
		case t.Actors.IsWork(*op.Call) && op.Subresource != "status":
			return nil
		}
	}
	if edit.Call == nil {
		return nil
	}
	return (&Violation{
		Summary:  fmt.Sprintf("An edit of %s changes nothing anywhere.", t.Field),
		Evidence: []Evidence{cite(edit.Began, "the user edits it")}, Damage: "field of " + edit.Kind,
	}).warning("An owner may have chosen a field that counts only later.")
}

func (t TakesEffect) unreadSettings(h *history.History, round Stretch) *Violation {
	isOfConfigMap := func(e *history.Event) bool { return e.Call != nil && e.Call.Commits && e.Call.Kind == "configmaps" }
	if !slices.ContainsFunc(h.Events[round.From:round.To], isOfConfigMap) {
		return nil
	}
	before, after := objectsAfter(h.Events[:round.From]), objectsAfter(h.Events[:round.To])
	read, by := t.reader(h), authors(h)
	for _, settings := range after {
		was := slices.IndexFunc(before, settings.is)
		op, seen := by[version{settings.event.Change.Key, settings.event.Change.Revision}]
		if settings.Kind != "ConfigMap" || was < 0 || !seen || !t.Actors.IsWork(*op.Call) {
			continue
		}
		old, _ := read(*before[was].event.Change)
		now, _ := read(*settings.event.Change)
		stays := slices.IndexFunc(after, func(o object) bool { return o.serves() && o.mounts(settings) && slices.ContainsFunc(before, o.is) })
		if stays >= 0 && slices.ContainsFunc(state.Changes(old, now), func(d state.Difference) bool { return strings.HasPrefix(d.Path, "data") }) {
			return (&Violation{
				Summary:  fmt.Sprintf("%s is changed, and no pod that mounts it restarts.", now.Identity),
				Evidence: []Evidence{cite(after[stays].event, "%s goes on running", after[stays]), cite(settings.event, "it is changed")}, Damage: "mounted",
			}).warning("An owner may know that the pods read it again.")
		}
	}
	return nil
}

func (o object) mounts(configMap object) bool {
	pod, _ := history.Decode[corev1.Pod](o.event.Change.Value)
	return o.Metadata.Namespace == configMap.Metadata.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.ConfigMap != nil && v.ConfigMap.Name == configMap.Metadata.Name
	})
}
