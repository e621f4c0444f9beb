package vary

import (
	"reflect"
	"slices"
	"strings"
)

// embeddedType is a type of Kubernetes' own within a CRD. The rules for its values
// are in the API server's code, not in the schema, so they are told here.
type embeddedType struct {
	// keys are all that the type has, and marks are those by which it is known.
	keys, marks []string
	// names end the name of such a field. They serve where there is no schema.
	names []string
	// examples are valid values, in JSON, with commas between them.
	examples string
	// free keys may be added, changed and removed one at a time. A type that has none
	// is replaced whole by an example. Fixed keys may only change.
	free, fixed []string
}

// embed describes T. Each list is of words with spaces between them, except names, which has commas.
func embed[T any](marks, names, free, fixed, examples string) *embeddedType {
	return &embeddedType{
		keys: jsonKeys(reflect.TypeFor[T]()), marks: strings.Fields(marks), names: strings.FieldsFunc(names, func(r rune) bool { return r == ',' }),
		examples: examples, free: strings.Fields(free), fixed: strings.Fields(fixed),
	}
}

func jsonKeys(t reflect.Type) []string {
	var keys []string
	for i := range t.NumField() {
		if key, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		} else if t.Field(i).Anonymous {
			keys = append(keys, jsonKeys(t.Field(i).Type)...)
		}
	}
	return keys
}

// recognize returns the Kubernetes type of an object, or nil.
func recognize(s *schema) *embeddedType {
	if s.kind != "object" || s.parent == nil || s.elements != nil {
		return nil
	}
	isOpen := s.inferred || len(s.properties) == 0 && s.keepsUnknown()
	for _, t := range embeddedTypes {
		isMarked := !slices.ContainsFunc(t.marks, func(key string) bool { return s.properties[key] == nil })
		if !isMarked && (!isOpen || !s.named(t.names...)) {
			continue
		}
		foreign := 0
		for key := range s.properties {
			if !slices.Contains(t.keys, key) {
				foreign++
			}
		}
		// A later Kubernetes may have a few more keys. A type of the operator's own has many.
		if foreign*5 <= len(s.properties) && (foreign == 0 || s.parent.parent != nil) {
			return t
		}
	}
	return nil
}

// allows tells whether a key may be edited on its own, and whether it may be removed.
func (t *embeddedType) allows(key string, isSet, isOptional bool) (editable, removable bool) {
	switch {
	case slices.Contains(t.free, key), isSet && !slices.Contains(t.keys, key):
		return true, isOptional
	case slices.Contains(t.fixed, key):
		return isSet, false
	}
	return false, false
}
