package vary

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// conflicts names the values of an object that are each valid, but that Kubernetes
// would refuse together, in the object or in a child made from it.
func conflicts(root *schema, object any) []string {
	var c conflictFinder
	c.visit(root, nil, object)
	for _, mount := range c.mounts {
		if !slices.Contains(c.volumes, mount) {
			c.found = append(c.found, "no volume "+mount)
		}
	}
	return c.found
}

type conflictFinder struct{ found, volumes, mounts []string }

func (c *conflictFinder) visit(s *schema, p path, value any) {
	switch value := value.(type) {
	case []any:
		if hasRepeats(s, value, false) {
			c.found = append(c.found, p.String()+" repeats an item")
		}
		for _, item := range value {
			c.noteItem(s, p, item, len(value))
			c.visit(s.item(item), p, item)
		}
	case map[string]any:
		for _, conflict := range conflictsAmong(value) {
			c.found = append(c.found, p.String()+": "+conflict)
		}
		for key, child := range value {
			c.visit(s.child(key, child), p.key(key), child)
		}
	}
}

func (c *conflictFinder) noteItem(list *schema, p path, item any, length int) {
	fields, _ := item.(map[string]any)
	switch name, _ := fields["name"].(string); {
	case fields["mountPath"] != nil:
		c.mounts = append(c.mounts, name)
	case list.named("volume"):
		c.volumes = append(c.volumes, name)
	case list.isPort() && fields["port"] != nil && name == "" && length > 1 && list.item(item).properties["targetPort"] != nil:
		c.found = append(c.found, p.String()+" has several ports, and one has no name")
	}
}

func conflictsAmong(fields map[string]any) []string {
	var found []string
	requests, _ := fields["requests"].(map[string]any)
	limits, _ := fields["limits"].(map[string]any)
	for key, request := range requests {
		if exceeds(request, limits[key]) || strings.Contains(key, "/") && !reflect.DeepEqual(request, limits[key]) {
			found = append(found, "the request for "+key+" does not suit its limit")
		}
	}
	for key, least := range fields {
		if rest, ok := strings.CutPrefix(key, "min"); ok && exceeds(least, fields["max"+rest]) {
			found = append(found, key+" exceeds its maximum")
		}
	}
	if fields["minAvailable"] != nil && fields["maxUnavailable"] != nil {
		found = append(found, "a budget has both bounds")
	}
	if fields["privileged"] == true && fields["allowPrivilegeEscalation"] == false {
		found = append(found, "a privileged container cannot give up escalation")
	}
	if fields["dnsPolicy"] == "None" && fields["dnsConfig"] == nil {
		found = append(found, "no DNS")
	}
	selector, _, _ := unstructured.NestedStringMap(fields, "selector", "matchLabels")
	labels, _, _ := unstructured.NestedStringMap(fields, "template", "metadata", "labels")
	for key, value := range selector {
		if fields["template"] != nil && labels[key] != value {
			found = append(found, "the template lacks the selector's "+key)
		}
	}
	return found
}

// exceeds compares two numbers or quantities. Anything else does not exceed.
func exceeds(a, b any) bool {
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return errX == nil && errY == nil && x.Cmp(y) > 0
}

// hasRepeats reports whether two items clash. Equal scalars do so in a set, or if strict.
func hasRepeats(list *schema, items []any, strict bool) bool {
	strict = strict || list.UniqueItems || list.Extensions["x-kubernetes-list-type"] == "set"
	identities := [][]string{list.listKeys()}
	switch {
	case list.named("mount"):
		identities = append(identities, []string{"mountPath"})
	case list.isPort():
		identities = append(identities, []string{"name"}, []string{"port"}, []string{"containerPort"})
	case list.named("spread constraint"):
		identities = append(identities, []string{"topologyKey"})
	case len(identities[0]) == 0:
		identities[0] = []string{"name"}
	}
	for i, a := range items {
		for _, b := range items[:i] {
			if strict && reflect.DeepEqual(a, b) || slices.ContainsFunc(identities, func(keys []string) bool { return agree(a, b, keys...) }) {
				return true
			}
		}
	}
	return false
}

// agree reports whether two objects have the same values at the keys, and any at all.
func agree(a, b any, keys ...string) bool {
	x, _ := a.(map[string]any)
	y, _ := b.(map[string]any)
	return slices.ContainsFunc(keys, func(key string) bool { return x[key] != nil }) &&
		!slices.ContainsFunc(keys, func(key string) bool { return !reflect.DeepEqual(x[key], y[key]) })
}
