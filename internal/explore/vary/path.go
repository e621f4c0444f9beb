package vary

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// step is a key of an object or, if inList, an index.
type step struct {
	key    string
	index  int
	inList bool
}

type path []step

func (p path) key(key string) path  { return append(slices.Clip(p), step{key: key}) }
func (p path) index(index int) path { return append(slices.Clip(p), step{index: index, inList: true}) }

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func (p path) String() string {
	var out strings.Builder
	for _, s := range p {
		switch {
		case s.inList:
			fmt.Fprintf(&out, "[%d]", s.index)
		case plainKey.MatchString(s.key):
			out.WriteString("." + s.key)
		default:
			fmt.Fprintf(&out, "[%q]", s.key)
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// put returns a copy of value with next at p, or with nothing there if next is nil.
// It makes the parents that are missing, and reports whether it could. The copy
// shares what has not changed, so no value in this package is modified in place.
func put(s *schema, value any, p path, next any) (any, bool) {
	if len(p) == 0 {
		return next, true
	}
	s = s.describing(value)
	if value == nil {
		value = s.parentFor(p[0])
		if value == nil {
			return nil, false
		}
	}
	if p[0].inList {
		list, _ := value.([]any)
		i := p[0].index
		list = slices.Clone(list)
		if i == len(list) {
			list = append(list, nil)
		}
		item, ok := put(s.item(list[i]), list[i], p[1:], next)
		list[i] = item
		if item == nil {
			list = slices.Delete(list, i, i+1)
		}
		return list, ok
	}
	fields, _ := value.(map[string]any)
	key := p[0].key
	child, ok := put(s.child(key, fields[key]), fields[key], p[1:], next)
	return with(fields, key, child), ok
}

// with returns a copy of fields with value at key, or without key if value is nil.
func with(fields map[string]any, key string, value any) map[string]any {
	out := make(map[string]any, len(fields)+1)
	maps.Copy(out, fields)
	out[key] = value
	if value == nil {
		delete(out, key)
	}
	return out
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// marshal cannot fail on values that came from JSON.
func marshal(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// parse reads JSON with whole numbers as int64, or returns nil.
func parse(data []byte) any {
	var value any
	if kubejson.Unmarshal(data, &value) != nil {
		return nil
	}
	return value
}

// normalize returns a copy in which equal JSON values are equal Go values.
func normalize(value any) any {
	if value == nil {
		return nil
	}
	return parse(marshal(value))
}

func withoutNulls(value any) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	out := map[string]any{}
	for key, child := range fields {
		if child != nil {
			out[key] = withoutNulls(child)
		}
	}
	return out
}
