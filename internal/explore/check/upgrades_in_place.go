package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// UpgradesInPlace holds if a new release restarts no pod but to give it another image. To replace a claim, a volume or a namespace is
// an error.
//
//   - Level: warning
//   - Fix: Keep your version out of pod templates.
//   - Real bug: https://github.com/vertica/vertica-kubernetes/pull/234
type UpgradesInPlace struct {
	Run
	Upgrade Upgrade `json:"upgrade"`
}

// Name is "upgrades-in-place".
func (UpgradesInPlace) Name() string { return "upgrades-in-place" }

// For implements [Check].
func (UpgradesInPlace) For(in Input) []Check {
	if in.Upgrade == nil || in.Upgrade.Round >= len(in.Settled) {
		return nil
	}
	return []Check{UpgradesInPlace{in.Run, *in.Upgrade}}
}

// held is an item at one moment, with its last change.
type held struct {
	state.Item
	event *history.Event
}

// transition is what an upgrade did to an item that was there before. after is its
// successor if it was deleted.
type transition struct {
	before, after held
	deleted       *history.Event
}

// Check implements [Check].
func (u UpgradesInPlace) Check(_ context.Context, h *history.History) (*Violation, error) {
	if u.fits(h) != nil || u.Upgrade.Round < 0 || u.Upgrade.Round >= len(u.Settled) || u.Upgrade.Began < 0 || u.Upgrade.Began > u.Settled[u.Upgrade.Round].Events {
		return nil, errUpgradeOutside
	}
	events := h.Events[:u.Settled[u.Upgrade.Round].Events]
	transitions := u.transitions(events, u.reader(h))
	for _, t := range transitions {
		if t.deleted != nil && t.before.Identity == t.after.Identity && holdsData(t.before.Identity) {
			v := &Violation{
				Summary:  fmt.Sprintf("The upgrade deletes %s and makes it anew, so what it held is lost.", t.before.Identity),
				Evidence: withFaults(events, cite(t.deleted, "it is deleted"), cite(t.after.event, "it is there again")),
				Damage:   "replaces " + t.before.Store + " " + t.before.Kind,
			}
			if model.IsService(t.before.Store) {
				v.warning("An owner may know that it holds nothing.")
			}
			return v, nil
		}
	}
	// A workload's transition is the cause of its pods'.
	slices.SortStableFunc(transitions, func(a, b transition) int {
		return len(templateOf(b.before.Identity)) - len(templateOf(a.before.Identity))
	})
	for _, t := range transitions {
		if cause, about := t.restart(h); cause != "" {
			return (&Violation{
				Summary:  fmt.Sprintf("The upgrade restarts pods although no image changes: %s.", cause),
				Evidence: withFaults(events, cite(t.before.event, "%s, as the previous release left it", t.before.Identity), cite(about, "%s", cause)),
				Damage:   "restarts " + t.before.Kind,
			}).warning("An owner may have chosen that restart."), nil
		}
	}
	return nil, nil
}

// transitions pairs each item that the upgrade changed with its later state, and each
// that it deleted with those of its kind that it made.
func (u UpgradesInPlace) transitions(events []*history.Event, read state.Reader) []transition {
	before, after, deleted := map[string]held{}, map[string]held{}, map[string]*history.Event{}
	var keys []string
	for _, e := range events {
		if e.Change == nil {
			continue
		}
		key, items := e.Change.Store+":"+e.Change.Key, before
		if e.Seq >= u.Upgrade.Began {
			if items = after; !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
			if e.Change.Deleted && deleted[key] == nil {
				deleted[key] = e
			}
		}
		if item, shown := read(*e.Change); shown && !e.Change.Deleted {
			items[key] = held{item, e}
		} else {
			delete(items, key)
		}
	}
	var transitions []transition
	for _, key := range keys {
		for _, other := range keys {
			old, now := before[key], after[other]
			isMade := before[other].event == nil || deleted[other] != nil
			if old.event != nil && now.event != nil && (other == key || deleted[key] != nil && isMade && old.Store == now.Store && old.Kind == now.Kind) {
				transitions = append(transitions, transition{old, now, deleted[key]})
			}
		}
	}
	return transitions
}

func holdsData(id state.Identity) bool {
	return model.IsService(id.Store) && id.Name != "*" ||
		id.Store == history.Kubernetes && slices.Contains([]kind{{"", "PersistentVolumeClaim"}, {"", "PersistentVolume"}, {"", "Namespace"}}, kind{id.Group, id.Kind})
}

// templateOf returns the path below which a kind has its pods' fields, or "".
func templateOf(id state.Identity) string {
	switch {
	case id.Store != history.Kubernetes:
	case id.Group == "" && id.Kind == "Pod":
		return "spec."
	case id.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, id.Kind):
		return "spec.template."
	}
	return ""
}

// restart says how the transition restarts pods with the images that they had, or returns "".
func (t transition) restart(h *history.History) (cause string, about *history.Event) {
	template, phase := templateOf(t.before.Identity), t.before.Value("status.phase")
	if template == "" || !slices.Equal(imagesOf(t.before.Item, template), imagesOf(t.after.Item, template)) ||
		t.before.Value("spec.replicas") == "0" || phase == `"Succeeded"` || phase == `"Failed"` {
		return "", nil
	}
	if t.deleted != nil && !orphansItsPods(h, t.deleted) {
		return fmt.Sprintf("%s is deleted, and replaced", t.before.Identity), t.deleted
	}
	if t.before.Kind == "Pod" || t.after.Value("spec.updateStrategy.type") == `"OnDelete"` || t.after.Value("spec.paused") == "true" {
		return "", nil
	}
	for _, d := range state.Changes(t.before.Item, t.after.Item) {
		if strings.HasPrefix(d.Path, template) {
			return fmt.Sprintf("%s of %s changes from %.100s to %.100s", d.Path, t.before.Identity, d.Want, d.Got), t.after.event
		}
	}
	return "", nil
}

func imagesOf(item state.Item, template string) []string {
	var images []string
	for _, field := range item.Fields {
		if strings.HasPrefix(field.Path, template) && strings.HasSuffix(field.Path, "].image") {
			images = append(images, field.Value)
		}
	}
	slices.Sort(images)
	return images
}

// orphansItsPods spots the way to edit a field that cannot be edited, with no restart.
func orphansItsPods(h *history.History, deletion *history.Event) bool {
	return slices.ContainsFunc(h.Events[:deletion.Seq], func(e *history.Event) bool {
		return e.Change != nil && e.Change.Key == deletion.Change.Key && slices.Contains(model.ObjectOf(e.Change.Record).Metadata.Finalizers, "orphan")
	})
}
