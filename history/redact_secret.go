package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/redact"
)

// secrets is the resource of a Kubernetes Secret.
const secrets = "secrets"

func isOnSecrets(call Call) bool { return call.Kind == secrets && call.Store != Postgres }

// secret digests the data of a Secret or of a part of one, and the copies of it in
// annotations. It looks into the items of a list and the rows of a table too.
func (r *redactor) secret(node any) any {
	object, _ := node.(map[string]any)
	metadata, _ := object["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	namespace, _ := metadata["namespace"].(string)
	r.known.Spare(name)
	r.known.SpareNamespace(namespace)
	for field, child := range object {
		if isData, plain := redact.DataField(field); isData {
			object[field] = r.secretData(child, "", plain)
		}
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	for name, value := range annotations {
		if text, ok := value.(string); ok && redact.IsCopy(name, text) {
			annotations[name] = redact.Digest(text)
		}
	}
	items, _ := object["items"].([]any)
	for _, item := range items {
		r.secret(item)
	}
	rows, _ := object["rows"].([]any)
	for _, row := range rows {
		fields, _ := row.(map[string]any)
		r.secret(fields["object"])
	}
	return node
}

// secretData digests each value, which has one digest in data and in stringData.
func (r *redactor) secretData(node any, key string, plain bool) any {
	switch n := node.(type) {
	case json.Number: // The server refuses it, but YAML makes one of an unquoted PIN.
		return r.secretData(n.String(), key, true)
	case string:
		if n == "" || redact.IsDigest(n) {
			return n
		}
		if !plain {
			n = redact.Decoded(n)
		}
		r.known.Meet(key, n)
		return redact.Digest(n)
	case []any:
		for i := range n {
			n[i] = r.secretData(n[i], key, plain)
		}
	case map[string]any:
		for key, child := range n {
			if key != "$patch" && key != "$retainKeys" {
				n[key] = r.secretData(child, key, plain)
			}
		}
	}
	return node
}

// secretPatch digests the values in a patch of any type, and leaves the rest readable.
func (r *redactor) secretPatch(patch any) any {
	operations, ok := patch.([]any)
	if _, isObject := patch.(map[string]any); isObject {
		return r.secret(patch)
	} else if !ok {
		return r.secretData(patch, "", true)
	}
	for i, item := range operations {
		operation, _ := item.(map[string]any)
		if pointer, ok := operation["path"].(string); !ok {
			operations[i] = r.secretData(item, "", true)
		} else if value, has := operation["value"]; has {
			operation["value"] = r.secretAt(strings.FieldsFunc(pointer, func(c rune) bool { return c == '/' }), value)
		}
	}
	return operations
}

// secretAt redacts a value as it would be at that place in a Secret.
func (r *redactor) secretAt(fields []string, value any) any {
	for i, field := range slices.Backward(fields) {
		fields[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(field)
		value = map[string]any{fields[i]: value}
	}
	value = r.secret(value)
	for _, field := range fields {
		object, _ := value.(map[string]any)
		value = object[field]
	}
	return value
}
