package vary

import (
	"reflect"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// judge decides which edits of a sample are worth a run.
type judge struct {
	root *schema
	// stored is the sample with its defaults.
	stored any
	// excused are the sample's own faults, such as a variable where a pattern applies.
	excused []string
	rules   rules
}

// newJudge takes a nil sample for an object that is yet to be created.
func newJudge(root *schema, sample map[string]any) *judge {
	j := &judge{root: root, rules: rules{}}
	if sample != nil {
		j.stored = root.withDefaults(sample)
		j.excused = j.faults(j.stored)
	}
	return j
}

// accepts reports whether edited differs from the sample once it is stored, and both
// the edit and its undoing are valid.
func (j *judge) accepts(edited map[string]any) bool {
	stored := j.root.withDefaults(edited)
	isNew := func(fault string) bool { return !slices.Contains(j.excused, fault) }
	return !reflect.DeepEqual(stored, j.stored) && !slices.ContainsFunc(j.faults(stored), isNew) && j.rules.allow(j.root, j.stored, stored)
}

func (j *judge) faults(object any) []string {
	var faults []string
	for _, err := range validate.NewSchemaValidator(j.root.Schema, nil, "", strfmt.Default).Validate(object).Errors {
		faults = append(faults, err.Error())
	}
	return append(faults, conflicts(j.root, object)...)
}

// fits reports whether the schema accepts value, and the server would store all of it.
func (s *schema) fits(value any) bool {
	return s.names(value) && validate.NewSchemaValidator(s.Schema, nil, "", strfmt.Default).Validate(s.withDefaults(value)).IsValid()
}

// names reports whether each key within value is one that the server keeps.
func (s *schema) names(value any) bool {
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !s.item(item).names(item) })
	case map[string]any:
		for key, child := range value {
			if s.properties[key] == nil && s.elements == nil && !s.keepsUnknown() || !s.child(key, child).names(child) {
				return false
			}
		}
	}
	return true
}

// withDefaults returns value as the API server would store it.
func (s *schema) withDefaults(value any) any {
	if s.inferred {
		return value
	}
	switch value := value.(type) {
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = s.item(item).withDefaults(item)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, child := range value {
			out[key] = s.child(key, child).withDefaults(child)
		}
		for key, property := range s.properties {
			if out[key] == nil && property.preset != nil {
				out[key] = property.withDefaults(property.preset)
			}
		}
		return out
	}
	return value
}
