package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// KeepsGenerated holds if a generated value stays what it first was. Only a password or a key that a fault has replaced is an error,
// and the rest are warnings.
//
//   - Level: error
//   - Fix: Generate only when the Secret is not found, and store the value before using it.
//   - Real bug: https://github.com/eclipse-che/che/issues/14630
type KeepsGenerated struct {
	Run
	Generated []Generated `json:"generated"`
}

// Generated is a field that varies between the runs without a fault.
type Generated struct {
	state.Identity
	Path string `json:"path"`
	// Replaced tells that it changed within those runs too.
	Replaced bool `json:"replaced,omitempty"`
}

// Name is "keeps-generated".
func (KeepsGenerated) Name() string { return "keeps-generated" }

// For implements [Check].
func (KeepsGenerated) For(in Input) []Check {
	return only(len(in.Generated) > 0, KeepsGenerated{in.Run, in.Generated})
}

// LearnGenerated returns the fields that the masks call varying, given the runs
// that they were learnt from.
func LearnGenerated(masks state.Masks, runs []Run, histories []*history.History) []Generated {
	var generated []Generated
	for _, mask := range masks.Fields {
		isStatus := mask.Store == history.Kubernetes && strings.HasPrefix(mask.Path, "status")
		field := Generated{Identity: mask.Identity, Path: mask.Path}
		if mask.IsOfGenerated() && !isStatus && !slices.Contains(generated, field) {
			generated = append(generated, field)
		}
	}
	for i, run := range runs {
		run.Masks = masks
		for _, r := range (KeepsGenerated{run, generated}).replacements(histories[i]) {
			r.field.Replaced = true
		}
	}
	return generated
}

type replacement struct {
	field         *Generated
	first, second *history.Event
}

func (k KeepsGenerated) replacements(h *history.History) []replacement {
	type value struct {
		text, owner string
		event       *history.Event
	}
	var found []replacement
	read, by := k.reader(h), authors(h)
	values, mayGo := map[string]map[string]value{}, map[string]bool{}
	for _, e := range h.Events {
		// What others delete is made anew, and so is all that hangs on it, even if it is written once more before it goes.
		if k.mayDelete(e.Call) {
			for key := range values {
				mayGo[key] = true
			}
			clear(values)
		}
		if e.Change == nil {
			continue
		}
		key := e.Change.Store + ":" + e.Change.Key
		if e.Change.Deleted {
			if mayGo[key] {
				values[key], mayGo[key] = nil, false
			}
			continue
		}
		if op, seen := by[version{e.Change.Key, e.Change.Revision}]; seen && isUser(op) {
			values[key] = nil // It is then the user who has replaced a value.
		}
		item, shown := read(*e.Change)
		owner := fmt.Sprint(model.ObjectOf(e.Change.Record).Metadata.OwnerReferences)
		for i := range k.Generated {
			field := &k.Generated[i]
			if !shown || field.Identity != item.Identity || item.Value(field.Path) == "" {
				continue
			}
			if values[key] == nil {
				values[key] = map[string]value{}
			}
			now := value{item.Value(field.Path), owner, e}
			if before, had := values[key][field.Path]; !had || before.owner != owner {
				values[key][field.Path] = now
			} else if before.text != now.text {
				found, values[key][field.Path] = append(found, replacement{field, before.event, e}), now
			}
		}
	}
	return found
}

// mayDelete spots a call by which another than an actor may take something away.
func (k KeepsGenerated) mayDelete(c *history.Call) bool {
	return c != nil && c.Commits && k.Actors.Of(c.Client) == "" && (c.Verb == "delete" || c.Client == traffic.User && c.Store != history.Kubernetes)
}

var password = regexp.MustCompile(`(?i)passw|passphrase|\bpass\b|encryption[_.-]?key`)

// Check implements [Check].
func (k KeepsGenerated) Check(_ context.Context, h *history.History) (*Violation, error) {
	// Any other value that changes without a fault is derived, like a checksum.
	found := slices.DeleteFunc(k.replacements(h), func(r replacement) bool { return r.field.Replaced && !password.MatchString(r.field.Path) })
	if len(found) == 0 {
		return nil, nil
	}
	isLoss := func(r replacement) bool { return !r.field.Replaced && password.MatchString(r.field.Path) }
	r := found[max(0, slices.IndexFunc(found, isLoss))]
	v := &Violation{
		Summary:  fmt.Sprintf("The generated %s of %s is replaced.", r.field.Path, r.field.Identity),
		Evidence: withFaults(h.Events[:r.second.Seq], cite(r.first, "it gets its value"), cite(r.second, "it gets another")),
		Damage:   r.field.Store + " " + r.field.Kind + " " + r.field.Path,
	}
	if isLoss(r) {
		return v, nil
	}
	return v.warning("An owner may have chosen to renew it."), nil
}
