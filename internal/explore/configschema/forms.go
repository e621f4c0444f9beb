package configschema

import (
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/invopop/jsonschema"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// unreached are the types that only [ownForm] refers to.
var unreached = []reflect.Type{reflect.TypeFor[manifests.Chart]()}

// ownForm returns the schema of a type that is not written as its fields are, or nil.
func ownForm(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+$`}
	case reflect.TypeFor[config.Name](), reflect.TypeFor[config.Script](), reflect.TypeFor[config.EtcdRelease]():
		return text()
	case reflect.TypeFor[plan.Command]():
		return listOf(text())
	case reflect.TypeFor[plan.JSON]():
		return &jsonschema.Schema{}
	case reflect.TypeFor[plan.Objects]():
		return listOf(anyOf(text(), object()))
	case reflect.TypeFor[config.Sources]():
		chart := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
		chart.Properties.Set("helm", &jsonschema.Schema{Ref: definitions + nameOf(reflect.TypeFor[manifests.Chart]())})
		return listOf(anyOf(text(), object(), chart))
	case reflect.TypeFor[config.Network]():
		return choice("isolated", string(config.HostNetwork))
	case reflect.TypeFor[config.PodKind]():
		return choice(string(config.SimulatedPods), string(config.RealPods))
	case reflect.TypeFor[config.Controller]():
		return choice("statefulset", "deployment", "replicaset", "job")
	case reflect.TypeFor[plan.RestoreOrder]():
		return choice(string(plan.ChildrenFirst), string(plan.ChildrenStay), string(plan.OwnerFirst))
	case reflect.TypeFor[plan.Phase]():
		return choice("Succeeded", "Failed")
	case reflect.TypeFor[history.Level]():
		return choice(string(history.LevelError), string(history.LevelWarning))
	case reflect.TypeFor[config.Checks]():
		level := choice(string(history.LevelError), string(history.LevelWarning), string(check.Off))
		return &jsonschema.Schema{
			Type: "object", PropertyNames: choice(append(check.Names(), check.MakesProgress)...),
			AdditionalProperties: anyOf(level, &jsonschema.Schema{Enum: []any{false}}), // YAML 1.1 reads a bare off so.
		}
	}
	return nil
}

// furtherForms complete the mapping of a type that also has a short form, or a rule for its keys.
var furtherForms = map[string]func(mapping *jsonschema.Schema) *jsonschema.Schema{
	nameOf(reflect.TypeFor[config.Ignore]()):   orText,
	nameOf(reflect.TypeFor[config.Known]()):    orText,
	nameOf(reflect.TypeFor[manifests.Chart]()): orText,
	nameOf(reflect.TypeFor[plan.HTTP]()):       orText,
	nameOf(reflect.TypeFor[plan.Wait]()):       orText,
	nameOf(reflect.TypeFor[plan.Exec]()): func(mapping *jsonschema.Schema) *jsonschema.Schema {
		return anyOf(mapping, text(), listOf(text()))
	},
	nameOf(reflect.TypeFor[plan.Step]()): func(mapping *jsonschema.Schema) *jsonschema.Schema {
		mapping.MinProperties, mapping.MaxProperties = new(uint64(1)), new(uint64(1))
		return mapping
	},
}

func orText(mapping *jsonschema.Schema) *jsonschema.Schema { return anyOf(mapping, text()) }

func anyOf(forms ...*jsonschema.Schema) *jsonschema.Schema { return &jsonschema.Schema{AnyOf: forms} }

func listOf(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

func nothing() *jsonschema.Schema { return &jsonschema.Schema{Type: "null"} }

// text is any single value, since a number is read as it was typed.
func text() *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

func object() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Required: []string{"apiVersion", "kind"}}
}

// choice offers the words, and accepts them in any case and number, as [plan.Choose] does.
func choice(words ...string) *jsonschema.Schema {
	offered := &jsonschema.Schema{}
	var spellings []string
	for _, word := range words {
		var letters strings.Builder
		for _, letter := range word {
			letters.WriteString("[" + string(unicode.ToLower(letter)) + string(unicode.ToUpper(letter)) + "]")
		}
		offered.Enum, spellings = append(offered.Enum, word), append(spellings, strings.ReplaceAll(letters.String(), "[--]", "-"))
	}
	return anyOf(offered, &jsonschema.Schema{Type: "string", Pattern: "^(" + strings.Join(spellings, "|") + ")[sS]?$"})
}
