package vary

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/racelab/racelab/internal/redact"
)

// change gives a field a value, or removes it if value is nil.
type change struct {
	value any
	isNew bool
}

func (c change) text(p path, hideValue bool) string {
	shown := []rune(redact.Text(string(marshal(c.value))))
	if len(shown) > 80 {
		shown = append(shown[:77], []rune("...")...)
	}
	switch {
	case c.value == nil:
		return "remove " + p.String()
	case hideValue && c.isNew:
		return "add " + p.String()
	case hideValue:
		return "change " + p.String()
	case c.isNew:
		return fmt.Sprintf("add %s as %s", p, string(shown))
	}
	return fmt.Sprintf("set %s to %s", p, string(shown))
}

// changes returns what may be done to the field, the most telling first. Some may
// change nothing, or be invalid beside other fields.
func (f *field) changes(random *rand.Rand) []change {
	s, current := f.schema, f.value
	if current == nil {
		current = s.preset
	}
	var values []any
	switch own := current.(type) {
	case []any:
		values = listChanges(s, own, f.value == nil)
	case map[string]any:
		values = objectChanges(s, own, f.value == nil)
	default:
		values = s.values(current)
	}
	if len(s.Enum) > 0 {
		random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	}
	if f.value == nil && len(f.siblings) > 0 {
		values = newItems(s, f.siblings, values)
	}
	var changes []change
	for _, value := range values {
		changes = append(changes, change{value, f.value == nil})
	}
	if f.value == nil || !f.optional || reflect.DeepEqual(f.value, s.preset) {
		return changes
	}
	// Taking a key away is what operators most often get wrong. But to most of them a
	// missing scalar is just zero, so there a new value comes first.
	if inObject := f.siblings == nil && s.parent != nil && s.parent.elements == nil; inObject && (s.kind == "boolean" || s.kind == "integer") {
		return slices.Insert(changes, min(1, len(changes)), change{})
	}
	return slices.Insert(changes, 0, change{})
}

// listChanges leaves single items to their own fields, unless the list is a default.
func listChanges(s *schema, items []any, isDefault bool) []any {
	var values []any
	if isDefault {
		values = s.values(nil)
	}
	if s.parent == nil || s.parent.embedded == nil || !slices.Contains(s.parent.embedded.fixed, s.name) {
		values = append(values, []any{})
	}
	if len(items) > 1 && !s.named("arg", "command", "env") { // There an item depends on the one before it.
		reversed := slices.Clone(items)
		slices.Reverse(reversed)
		values = append(values, reversed)
	}
	return values
}

func objectChanges(s *schema, fields map[string]any, isDefault bool) []any {
	var values []any
	if isDefault || s.embedded != nil && len(s.embedded.free) == 0 {
		for _, value := range s.values(nil) {
			if example, ok := value.(map[string]any); ok && example["name"] != nil && fields["name"] != nil {
				value = with(example, "name", fields["name"])
			}
			values = append(values, value)
		}
	}
	if s.elements != nil {
		values = append(values, map[string]any{})
	}
	return values
}

// newItems returns at most two items for a list that has some: made-up ones, or the
// last under another name.
func newItems(s *schema, items, madeUp []any) []any {
	var copies []any
	last := items[len(items)-1]
	if fields, ok := last.(map[string]any); ok && s.embedded == nil {
		for _, key := range append(s.parent.listKeys(), "name") {
			if fields[key] != nil {
				for _, other := range s.child(key, fields[key]).values(fields[key]) {
					copies = append(copies, with(fields, key, other))
				}
			}
		}
	} else if !ok && last != nil && s.kind != "array" {
		copies = s.values(last)
	}
	values := slices.DeleteFunc(append(copies, madeUp...), func(value any) bool { return hasRepeats(s.parent, append(slices.Clip(items), value), true) })
	if len(s.Enum) > 0 {
		return values
	}
	return values[:min(2, len(values))]
}
