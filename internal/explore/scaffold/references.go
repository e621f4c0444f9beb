package scaffold

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/manifests"
)

// walk visits each value below value, with the path of keys that leads to it.
func walk(keys []string, value any, visit func(keys []string, value any)) {
	visit(keys, value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(keys, item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(append(slices.Clip(keys), key), value[key], visit)
		}
	}
}

// texts yields each string in an object, after its key.
func texts(object map[string]any) iter.Seq2[string, string] {
	return func(yield func(key, text string) bool) {
		goesOn := true
		walk(nil, object, func(keys []string, value any) {
			if text, ok := value.(string); ok && goesOn {
				goesOn = yield(keys[len(keys)-1], text)
			}
		})
	}
}

// mention is a value that may be the name of another object.
type mention struct {
	name string
	// context has the keys above it and a kind beside it, in lower case.
	context string
}

// incidental matches the keys of values that only happen to be like a name: a container's, an image, a label that is selected.
var incidental = regexp.MustCompile(`(?i)(containers|ports|env|volumes|volumeMounts|metadata)\.name$|\.image$|(matchLabels|labels|selector)\.[^.]*$|^metadata\.|^(kind|apiVersion)$`)

func mentionsIn(o manifests.Object) (all []mention) {
	for key, value := range o.GetLabels() {
		if isOwnKey(key) {
			all = append(all, mention{value, strings.ToLower(key)})
		}
	}
	if o.GetNamespace() != "" {
		all = append(all, mention{o.GetNamespace(), "namespace"})
	}
	walk(nil, o.Object, func(keys []string, value any) {
		path := strings.Join(keys, ".")
		if text, ok := value.(string); ok && !incidental.MatchString(path) {
			all = append(all, mention{text, strings.ToLower(path)})
		}
		fields, _ := value.(map[string]any)
		name, _ := fields["name"].(string)
		if kind, ok := fields["kind"].(string); ok && name != "" {
			all = append(all, mention{name, strings.ToLower(kind)})
		}
	})
	return all
}

var lastWord = regexp.MustCompile(`[A-Z]*[a-z]*$`)

// fits reports whether the keys around a mention speak of o's kind.
func (m mention) fits(o manifests.Object) bool {
	return strings.Contains(m.context, strings.ToLower(lastWord.FindString(o.GetKind())))
}

// refersTo reports whether o has the name of other among its values.
func refersTo(o, other manifests.Object) bool {
	return o.String() != other.String() && slices.ContainsFunc(mentionsIn(o), func(m mention) bool { return m.name == other.GetName() })
}

// input is a ConfigMap or a Secret that an object cannot do without, and the keys that it names.
type input struct {
	kind, name string
	keys       []string
}

var inputKey = regexp.MustCompile(`^(secret|configMap)(Key)?Ref$`)

// inputsOf knows them by the fields that pods use, which custom kinds have taken over.
func inputsOf(o manifests.Object) (inputs []input) {
	walk(nil, o.Object, func(keys []string, value any) {
		fields, _ := value.(map[string]any)
		if len(keys) == 0 || fields == nil || fields["optional"] == true {
			return
		}
		field := keys[len(keys)-1]
		isVolume := len(keys) > 1 && keys[len(keys)-2] == "volumes" && (field == "secret" || field == "configMap")
		name, _ := fields["name"].(string)
		if secret, ok := fields["secretName"].(string); ok {
			name = secret
		}
		if name == "" || !isVolume && !inputKey.MatchString(field) {
			return
		}
		next := input{kind: "ConfigMap", name: name}
		if strings.HasPrefix(field, "secret") {
			next.kind = "Secret"
		}
		at := slices.IndexFunc(inputs, func(in input) bool { return in.kind == next.kind && in.name == name })
		if at < 0 {
			at, inputs = len(inputs), append(inputs, next)
		}
		key, _ := fields["key"].(string)
		inputs[at].keys = append(inputs[at].keys, key)
	})
	return inputs
}
