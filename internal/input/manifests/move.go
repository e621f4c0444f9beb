package manifests

import (
	"slices"
	"strings"
)

// MoveToRun returns the objects with those of one namespace in that of each run. In their
// texts, a value or a --flag=value that names the namespace follows.
func MoveToRun(objects []Object, namespace string) []Object {
	moved := slices.Clone(objects)
	for i, o := range moved {
		isClusterWide := strings.HasPrefix(o.GetKind(), "Cluster") || o.IsCRD() || o.HasWebhooks()
		if o.GetNamespace() != namespace || isClusterWide {
			continue
		}
		moved[i].Unstructured = o.DeepCopy()
		moved[i].LeaveNamespace(namespace)
	}
	return moved
}

// LeaveNamespace puts the run's namespace wherever o names the given one.
func (o Object) LeaveNamespace(namespace string) {
	if o.GetNamespace() == namespace {
		o.SetNamespace("")
	}
	rename(o.Object, "", namespace)
}

// rename leaves names and labels alone: an operator is often called as its namespace is.
func rename(value any, key, namespace string) any {
	switch v := value.(type) {
	case string:
		flag, rest, isFlag := strings.Cut(v, "=")
		if isFlag && rest == namespace && mentionsNamespace(flag) {
			return flag + "=" + RunNamespace
		}
		if v == namespace && mentionsNamespace(key) {
			return RunNamespace
		}
	case []any:
		for i := range v {
			v[i] = rename(v[i], key, namespace)
			key, _ = v[i].(string) // A flag's value may be the next word.
		}
	case map[string]any:
		for field := range v {
			meaning := field
			if name, isVariable := v["name"].(string); isVariable && field == "value" {
				meaning = name
			}
			v[field] = rename(v[field], meaning, namespace)
		}
	}
	return value
}

func mentionsNamespace(name string) bool { return strings.Contains(strings.ToLower(name), "namespace") }
