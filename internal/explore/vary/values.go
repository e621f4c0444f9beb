package vary

import (
	"math"
	"reflect"
	"slices"
	"strings"
)

// values returns values that s accepts, other than current, which may be nil. The
// first is the one to use where any will do.
func (s *schema) values(current any) []any {
	var valid []any
	for _, value := range s.candidates(current) {
		isRepeat := slices.ContainsFunc(valid, func(other any) bool { return reflect.DeepEqual(other, value) })
		if !isRepeat && !reflect.DeepEqual(value, current) && s.fits(value) {
			valid = append(valid, value)
		}
	}
	return valid
}

func (s *schema) candidates(current any) []any {
	_, isText := current.(string)
	switch {
	case len(s.Enum) > 0:
		values, _ := normalize(s.Enum).([]any)
		return slices.DeleteFunc(values, func(value any) bool { return value == nil })
	case s.embedded != nil:
		values, _ := parse([]byte("[" + s.embedded.examples + "]")).([]any)
		return values
	case s.kind == "boolean":
		return []any{true, false}
	case s.kind == "string" || s.kind == intOrString && (isText || s.isQuantity()):
		return s.texts(current)
	case s.kind == "integer" || s.kind == "number":
		return s.numbers(current)
	case s.kind == intOrString && s.named("available", "unavailable", "surge"):
		return []any{int64(1), "50%"}
	case s.kind == intOrString:
		return append(s.numbers(current), s.matches()...)
	case s.kind == "array":
		return s.lists()
	case s.kind == "object" && s.elements != nil:
		return s.maps()
	case s.kind == "object" && !s.inferred:
		return s.objects("")
	}
	return nil
}

func count(bound *int64) int {
	if bound == nil {
		return 0
	}
	return int(*bound)
}

// lists returns the shortest list that is not empty, and one with a further item.
func (s *schema) lists() []any {
	if s.elements == nil {
		return nil
	}
	var items []any
	for _, item := range s.elements.values(nil) {
		if longer := append(slices.Clip(items), item); !hasRepeats(s, longer, true) {
			items = longer
		}
	}
	least := max(1, count(s.MinItems))
	for len(items) > 0 && len(items) < min(least, 100) {
		more := newItems(s.elements, items, nil)
		items = append(items, append(more, items[0])[0])
	}
	var lists []any
	for size := least; size <= min(least+1, len(items)); size++ {
		lists = append(lists, items[:size:size])
	}
	return lists
}

// newKeys returns the keys that a map may gain.
func (s *schema) newKeys() []string {
	switch isResources := s.isResourceList(); {
	case isResources && s.within("storage", "volume", "persist"):
		return []string{"storage"}
	case isResources:
		return []string{"cpu", "memory", "ephemeral-storage"}
	}
	return []string{"example", "other", "third", "fourth"}
}

func (s *schema) maps() []any {
	var all []any
	entries := map[string]any{}
	for _, key := range s.newKeys() {
		if values := s.child(key, nil).values(nil); len(values) > 0 && len(all) < 2 {
			entries = with(entries, key, values[0])
			if len(entries) >= count(s.MinProperties) {
				all = append(all, entries)
			}
		}
	}
	return all
}

// objects returns up to two objects with no more than they need, given that the key
// beside is about to be set.
func (s *schema) objects(beside string) []any {
	first, second := map[string]any{}, map[string]any{}
	fill := func(key string) {
		if child := s.properties[key]; child != nil && first[key] == nil {
			values := child.values(nil)
			if child.preset != nil && child.preset != "" {
				values = slices.Insert(values, 0, child.preset)
			}
			if len(values) > 0 {
				first[key], second[key] = values[0], values[0]
			}
			if len(values) > 1 && (s.isIdentity(key) || child.kind == "string" && len(child.Enum) == 0) {
				second[key] = values[1]
			}
		}
	}
	for _, key := range s.needs(beside) {
		fill(key)
	}
	for _, key := range sortedKeys(s.properties) {
		if len(first) < count(s.MinProperties) && (beside == "" || key == beside || count(s.MinProperties) > 1) {
			fill(key)
		}
	}
	// In a union, an enum names the one member that is set.
	for _, key := range s.Required {
		if member, choice := s.unionMember(key, beside); choice != nil {
			first[key], second[key] = choice, choice
			fill(member)
		}
	}
	return []any{first, second}
}

// unionMember returns a property, the wanted one if it can, and the value of the enum
// at key that names it. The value is nil if the enum names no property.
func (s *schema) unionMember(key, wanted string) (member string, choice any) {
	if s.properties[key] == nil || len(s.properties[key].Enum) == 0 {
		return "", nil
	}
	for _, member := range append([]string{wanted}, sortedKeys(s.properties)...) {
		for _, choice := range s.properties[key].Enum {
			if text, ok := choice.(string); ok && member != "" && strings.EqualFold(text, member) {
				return member, choice
			}
		}
	}
	return "", nil
}

// parentFor makes the object or list that next leads into, or returns nil.
func (s *schema) parentFor(next step) any {
	switch {
	case s.preset != nil:
		return s.preset
	case next.inList && count(s.MinItems) <= 1:
		return []any{}
	case next.inList || s.embedded != nil:
		return append(s.values(nil), nil)[0]
	}
	return s.objects(next.key)[0]
}

func (s *schema) isPort() bool { return s.named("port", "port number") }

// A number may be a count of pods, so it goes to its maximum only if that is at most
// largestMaximum, and otherwise no more than headroom above where it is.
const (
	largestMaximum = 10
	headroom       = 3
)

func (s *schema) numbers(current any) []any {
	var own float64
	switch current := current.(type) {
	case int64:
		own = float64(current)
	case float64:
		own = current
	}
	var numbers []float64
	switch {
	case s.named("node port", "host port"): // Two runs on one cluster would collide.
	case s.isPort() && own > 0:
		numbers = []float64{own + 1, 8080}
	case s.isPort():
		numbers = []float64{8080, 8081}
	case s.named("run as user", "run as group", "fs group", "supplemental group", "uid", "gid"):
		numbers = []float64{1000, 2000}
	case s.isTimer() && !s.isInEmbeddedType(): // None must fall due in some runs only.
		const long = 60
		numbers = slices.DeleteFunc(append(s.boundsAndNeighbours(own, current != nil), long*long), func(n float64) bool { return n < long && (n <= own || own == 0) })
	case s.isCount():
		numbers = append([]float64{0}, s.boundsAndNeighbours(own, current != nil)...)
	default:
		numbers = s.boundsAndNeighbours(own, current != nil)
	}
	var values []any
	for _, number := range numbers {
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			values = append(values, int64(number))
		} else if s.kind == "number" {
			values = append(values, number)
		}
	}
	return values
}

func (s *schema) boundsAndNeighbours(own float64, hasOwn bool) []float64 {
	unit := 1.0
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		unit = *s.MultipleOf
	}
	lowest := 0.0
	if s.Minimum != nil {
		lowest = math.Ceil(*s.Minimum/unit) * unit
		if s.ExclusiveMinimum && lowest == *s.Minimum {
			lowest += unit
		}
	}
	highest := max(own, lowest, 0) + max(1, math.Floor(headroom/unit))*unit
	var between []float64
	if s.Maximum != nil {
		bound := math.Floor(*s.Maximum/unit) * unit
		if s.ExclusiveMaximum && bound == *s.Maximum {
			bound -= unit
		}
		if bound <= max(highest, largestMaximum) || s.named("percent", "percentage", "weight", "second", "priority") {
			highest = bound
		}
		if s.kind == "number" && s.Minimum != nil && highest == bound {
			between = []float64{(*s.Minimum + *s.Maximum) / 2}
		}
	}
	numbers := []float64{max(unit, lowest), 0, highest, lowest}
	if hasOwn {
		numbers = []float64{own + unit, 0, highest, lowest}
		if own-unit > 0 {
			numbers = slices.Insert(numbers, 0, own-unit)
		}
	}
	return append(numbers, between...)
}
