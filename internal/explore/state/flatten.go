package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// flattener lists the leaves of one entry. An empty list or mapping equals a
// missing one, unless it is an item of a list or a selector.
type flattener struct {
	symbols    *symbols
	generation string
	byMeaning  bool
	// isObject tells that Kubernetes' meanings apply. schema is nil unless a known CRD defines the kind.
	isObject bool
	schema   *Schema

	// at and in lead to the node in hand, which is within so many strings.
	at       trail
	in       []slot
	embedded int

	leaves []leaf
}

func (r *Run) flatten(e *entry, s *symbols, byMeaning bool) []leaf {
	f := flattener{symbols: s, byMeaning: byMeaning, isObject: byMeaning && e.store == history.Kubernetes}
	if schema, isCustom := r.setting.Schemas[e.kind+"."+e.group]; isCustom {
		f.schema = &schema
	}
	tree := e.tree
	if object, ok := tree.(map[string]any); ok && e.store == history.Kubernetes {
		metadata, _ := object["metadata"].(map[string]any)
		f.generation = scalar(metadata["generation"])
		object, metadata = maps.Clone(object), maps.Clone(metadata)
		for _, key := range []string{"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			delete(metadata, key)
		}
		delete(object, "kind")
		delete(object, "apiVersion")
		object["metadata"], tree = metadata, object
	} else if ok && model.IsService(e.store) {
		tree = e.withoutCounters(object)
	}
	f.walk("", tree)
	slices.SortFunc(f.leaves, func(a, b leaf) int { return compareFields(a.Field, b.Field) })
	return f.leaves
}

func (f *flattener) walk(path string, node any) {
	if symbol := f.symbols.numberedID(path, node); symbol != "" {
		f.add(path, symbol)
		return
	}
	switch n := node.(type) {
	case nil:
	case map[string]any:
		f.walkMapping(path, n)
	case []any:
		f.walkList(path, n)
	case string:
		f.walkText(path, n)
	default:
		f.addScalar(path, scalar(n))
	}
}

func (f *flattener) walkMapping(path string, fields map[string]any) {
	before := len(f.leaves)
	for key, child := range fields {
		f.at = append(f.at, key)
		if key = f.symbols.replace(key); strings.ContainsAny(key, "./ ") {
			f.walk(path+"["+key+"]", child)
		} else {
			f.walk(strings.TrimPrefix(path+"."+key, "."), child)
		}
		f.at = f.at[:len(f.at)-1]
	}
	isItem := len(f.in) > 0 && f.in[len(f.in)-1].item == path
	if len(f.leaves) == before && (f.byMeaning && isItem || f.isObject && f.at.namesSelector()) {
		f.add(path, "{}")
	}
}

func (f *flattener) walkList(path string, items []any) {
	schema, outer := f.schema, f.in
	if f.embedded > 0 {
		schema = nil // To the CRD, this is a string.
	}
	isOrdered := f.isObject && schema.isOrdered(f.at)
	for i, child := range items {
		item := path + "[" + f.symbols.replace(cmp.Or(text(child, "name"), text(child, "type"))) + "]"
		f.in = append(slices.Clip(outer), slot{list: path, item: item, index: i, isOrdered: isOrdered})
		f.walk(item, child)
	}
	f.in = outer
}

func (f *flattener) walkText(path, value string) {
	switch {
	case f.isObject && f.at.key(1) == "annotations" && model.IsLockAnnotation(value):
	case f.embedded < 3 && len(value) > 2 && (value[0] == '{' || value[0] == '[') && json.Valid([]byte(value)):
		// JSON in an annotation or a text column is compared field by field.
		f.embedded++
		f.walk(path, decode([]byte(value)))
		f.embedded--
	default:
		f.add(path, `"`+cmp.Or(f.quantity(value), f.symbols.replaceInValue(value))+`"`)
	}
}

func (f *flattener) addScalar(path, value string) {
	if spelling := f.quantity(value); spelling != "" {
		f.add(path, `"`+spelling+`"`)
		return
	}
	value = f.symbols.replace(value)
	// How many edits an object went through depends on timing. Whether the
	// last one was observed does not.
	if strings.HasSuffix(path, "observedGeneration") && f.generation != "" {
		if value == f.generation {
			value = "<current>"
		} else {
			value = "<outdated>"
		}
	}
	f.add(path, value)
}

// quantity returns the canonical spelling of the value in hand, or "" if it is no quantity.
func (f *flattener) quantity(value string) string {
	if !f.isObject {
		return ""
	}
	return canonicalQuantity(value, f.schema.isQuantity(f.at))
}

func (f *flattener) add(path, value string) {
	f.leaves = append(f.leaves, leaf{Field{Path: cmp.Or(path, "value"), Value: value}, f.in})
}

func scalar(node any) string {
	if node == nil {
		return ""
	}
	return fmt.Sprint(node)
}
