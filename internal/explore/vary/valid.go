package vary

import (
	"slices"

	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// fits reports whether the schema accepts value, and the server would store all of it.
func (s *schema) fits(value any) bool {
	return s.names(value) && validate.NewSchemaValidator(s.Schema, nil, "", strfmt.Default).Validate(value).IsValid()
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
