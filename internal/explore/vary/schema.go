package vary

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// schema describes one field.
type schema struct {
	*spec.Schema
	// name is the field's key. The items of a list have the list's.
	name   string
	parent *schema
	// kind is the JSON type, or intOrString, or "" for any.
	kind       string
	properties map[string]*schema
	// elements describes the items of a list, or the values of a map.
	elements *schema
	preset   any // the default
	// inferred tells that the schema was read off a value.
	inferred bool
	// embedded is the Kubernetes type that the field has, if any.
	embedded *embeddedType
}

const intOrString = "int-or-string"

func isReserved(key string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, key)
}

// schemaOf returns the schema of the object's version, or else one read off the object.
func schemaOf(object map[string]any, crd *unstructured.Unstructured) *schema {
	apiVersion, _ := object["apiVersion"].(string)
	var versions []any
	if crd != nil {
		field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		versions, _ = field.([]any)
	}
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		source, found, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema")
		var declared spec.Schema
		if found && fields["name"] == apiVersion[strings.LastIndex(apiVersion, "/")+1:] && json.Unmarshal(marshal(source), &declared) == nil {
			return newSchema(&declared, "", nil)
		}
	}
	switch kind := object["kind"]; {
	case apiVersion == "v1" && kind == "ConfigMap":
		return newSchema(new(spec.Schema).Typed("object", "").SetProperty("data", *spec.MapProperty(spec.StringProperty())), "", nil)
	case apiVersion == "v1" && kind == "Secret":
		// Not stringData: the server moves it into data, where no undo would find it.
		return newSchema(new(spec.Schema).Typed("object", "").SetProperty("data", *spec.MapProperty(spec.StrFmtProperty("byte"))), "", nil)
	}
	return infer(object, "", nil)
}

func newSchema(declared *spec.Schema, name string, parent *schema) *schema {
	s := &schema{Schema: declared, name: name, parent: parent, preset: normalize(declared.Default), properties: map[string]*schema{}}
	if s.has("x-kubernetes-int-or-string") {
		s.kind = intOrString
	} else if len(declared.Type) > 0 {
		s.kind = declared.Type[0]
	}
	for key, property := range declared.Properties {
		s.properties[key] = newSchema(&property, key, s)
	}
	if declared.Items != nil && declared.Items.Schema != nil {
		s.elements = newSchema(declared.Items.Schema, name, s)
	} else if more := declared.AdditionalProperties; more != nil && more.Schema != nil {
		s.elements = newSchema(more.Schema, name, s)
	}
	s.embedded = recognize(s)
	return s
}

// infer describes a value that has no schema. What it holds is described when reached.
func infer(value any, name string, parent *schema) *schema {
	s := &schema{Schema: &spec.Schema{}, name: name, parent: parent, inferred: true}
	switch value := value.(type) {
	case string:
		s.kind = "string"
	case bool:
		s.kind = "boolean"
	case int64:
		s.kind = "integer"
	case float64:
		s.kind = "number"
	case []any:
		s.kind = "array"
		if len(value) > 0 {
			s.elements = infer(value[0], name, s)
		}
	case map[string]any:
		s.kind = "object"
		if s.isLabels() || s.isResourceList() {
			s.elements = infer("", name, s)
			break
		}
		s.properties = map[string]*schema{}
		for key, child := range value {
			s.properties[key] = infer(child, key, s)
		}
		s.embedded = recognize(s)
	}
	return s
}

func (s *schema) has(extension string) bool { return s.Extensions[extension] == true }

// keepsUnknown reports whether the server stores keys that the schema does not name.
func (s *schema) keepsUnknown() bool {
	return s.inferred || s.has("x-kubernetes-preserve-unknown-fields") || s.AdditionalProperties != nil && s.AdditionalProperties.Allows
}

// describing returns s, or what value tells if s says nothing of its content.
func (s *schema) describing(value any) *schema {
	if value == nil || s.inferred || !s.keepsUnknown() || len(s.properties) > 0 || s.elements != nil || s.kind == intOrString {
		return s
	}
	described := infer(value, s.name, s.parent)
	described.Schema, described.preset = s.Schema, s.preset
	return described
}

// child returns the schema of an object's key, which holds value.
func (s *schema) child(key string, value any) *schema {
	switch {
	case s.properties[key] != nil:
		return s.properties[key]
	case s.elements == nil || s.inferred && value != nil:
		return infer(value, key, s)
	}
	named := *s.elements
	named.name = key
	return &named
}

// item returns the schema of a list's item, which is value.
func (s *schema) item(value any) *schema {
	if s.elements == nil || s.inferred && value != nil {
		return infer(value, s.name, s)
	}
	return s.elements
}

// listKeys returns the keys that tell the items of a list apart, if the schema names them.
func (s *schema) listKeys() []string {
	keys, _ := s.Extensions.GetStringSlice("x-kubernetes-list-map-keys")
	return keys
}

// needs returns the keys that a new object must have, given that it has the key beside.
func (s *schema) needs(beside string) []string {
	keys := slices.Clone(s.Required)
	for _, part := range s.AllOf {
		keys = append(keys, part.Required...)
	}
	for _, choices := range [][]spec.Schema{s.OneOf, s.AnyOf} {
		if len(choices) > 0 {
			at := slices.IndexFunc(choices, func(choice spec.Schema) bool { return slices.Contains(choice.Required, beside) })
			keys = append(keys, choices[max(at, 0)].Required...)
		}
	}
	if s.isItem() {
		keys = append(keys, s.parent.listKeys()...)
	}
	if s.isIdentity("name") && s.properties["name"] != nil {
		keys = append(keys, "name")
	}
	return keys
}

func (s *schema) isItem() bool { return s.parent != nil && s.parent.kind == "array" }

// isIdentity reports whether an item or a reference makes no sense without the key,
// even if the schema does not require it.
func (s *schema) isIdentity(key string) bool {
	isReference := s.named("ref", "reference", "secret", "map") || s.properties["key"] != nil
	return key == "name" && (s.isItem() || isReference) || s.isItem() && slices.Contains(s.parent.listKeys(), key)
}

var wordOfName = regexp.MustCompile(`[A-Z]+s\b|[A-Z]?[a-z0-9]+|[A-Z]+`)

// named reports whether the field's name ends with any of the endings, in the
// singular or the plural. An ending is one or more words, as in "pull policy".
func (s *schema) named(endings ...string) bool {
	if lower := strings.ToLower(s.name); !slices.ContainsFunc(endings, func(ending string) bool {
		return strings.Contains(lower, ending[strings.LastIndex(ending, " ")+1:])
	}) {
		return false
	}
	name := " " + strings.ToLower(strings.Join(wordOfName.FindAllString(s.name, -1), " "))
	return slices.ContainsFunc(endings, func(ending string) bool {
		return strings.HasSuffix(name, " "+ending) || strings.HasSuffix(name, " "+ending+"s") || strings.HasSuffix(name, " "+ending+"es")
	})
}

// within reports whether the name of the field, or of one that holds it, has any of the words.
func (s *schema) within(words ...string) bool {
	has := func(word string) bool { return strings.Contains(strings.ToLower(s.name), word) }
	return slices.ContainsFunc(words, has) || s.parent != nil && s.parent.within(words...)
}

func (s *schema) isCount() bool {
	return s.kind == "integer" && s.named("replica", "size", "count", "instance", "member", "shard", "worker", "parallelism", "completion")
}

// isTimer spots a field that says when something is due.
func (s *schema) isTimer() bool {
	isSingle := s.kind == "integer" || s.kind == "string"
	return isSingle && (strings.HasPrefix(strings.ToLower(s.name), "ttl") ||
		s.named("ttl", "second", "duration", "timeout", "interval", "period", "deadline", "delay", "expiry", "expiration", "schedule", "cron"))
}

func (s *schema) isLabels() bool { return s.named("label", "annotation", "node selector") }

func (s *schema) isResourceList() bool {
	return s.kind == "object" && (s.name == "limits" || s.name == "requests") && s.within("resources") ||
		s.kind == "object" && s.elements != nil && s.elements.isQuantity()
}

// isQuantity knows the pattern that controller-gen writes for a resource.Quantity.
func (s *schema) isQuantity() bool { return strings.Contains(s.Pattern, "[KMGTPE]i") }
