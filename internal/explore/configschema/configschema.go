// Package configschema generates the JSON Schema of racelab.yaml from the config's types.
// It covers keys and shapes. What depends on files, or on several keys at once, is left to the config's reader.
package configschema

import (
	"go/token"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/racelab/racelab/internal/explore/config"
)

const definitions = "#/$defs/"

// Generate returns the schema.
func Generate() *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, Anonymous: true, ExpandedStruct: true,
		Namer: nameOf, Mapper: ownForm,
	}
	root := reflector.Reflect(config.Config{})
	reflector.ExpandedStruct = false
	for _, t := range unreached {
		maps.Copy(root.Definitions, reflector.ReflectFromType(t).Definitions)
	}
	f := fitter{all: root.Definitions, used: jsonschema.Definitions{}}
	f.fitFields(root)
	// No key is required, since they may be spread over several documents.
	root.Title, root.Definitions = "racelab.yaml", f.used
	return root
}

// nameOf keeps apart the types of one name in two packages.
func nameOf(t reflect.Type) string {
	if t.Name() == "" {
		return ""
	}
	return path.Base(t.PkgPath()) + "." + t.Name()
}

// fitter adapts what the library makes of the types to the way in which package yamlfile reads them.
type fitter struct{ all, used jsonschema.Definitions }

func (f fitter) fit(s *jsonschema.Schema) *jsonschema.Schema {
	switch {
	case s.Ref != "":
		f.use(strings.TrimPrefix(s.Ref, definitions))
	case s.AnyOf != nil:
		for i := range s.AnyOf {
			s.AnyOf[i] = f.fit(s.AnyOf[i])
		}
	case s.Type == "array": // One value stands for a list of one.
		s.Items = f.fit(s.Items)
		return anyOf(s, s.Items, nothing())
	case s.Type == "object" && s.Required == nil:
		f.fitFields(s)
		return anyOf(s, nothing())
	case s.Type == "string" && s.Pattern == "":
		return text()
	case s.Type == "integer" || s.Type == "number": // Quotes make no difference.
		return anyOf(s, &jsonschema.Schema{Type: "string", Pattern: `^[-+]?[0-9.]+$`})
	case s.Type == "boolean":
		return anyOf(s, &jsonschema.Schema{Enum: []any{"true", "false"}})
	}
	return s
}

func (f fitter) use(name string) {
	if f.used[name] != nil {
		return
	}
	f.used[name] = f.all[name] // A type may refer to itself.
	f.used[name] = f.fit(f.all[name])
	if complete := furtherForms[name]; complete != nil {
		f.used[name] = complete(f.all[name])
	}
}

func (f fitter) fitFields(s *jsonschema.Schema) {
	if values := s.AdditionalProperties; values != nil && values != jsonschema.FalseSchema {
		s.AdditionalProperties = f.fit(values)
	}
	if s.Properties == nil {
		return
	}
	for _, key := range slices.Collect(s.Properties.KeysFromOldest()) {
		if token.IsExported(key) { // The field has no tag, so no file sets it.
			s.Properties.Delete(key)
		} else {
			s.Properties.Set(key, f.fit(s.Properties.Value(key)))
		}
	}
}
