package state

import (
	"maps"
	"slices"
	"strings"
)

// Schema is what a CRD says of its kind that the names of the fields do not. It has
// only the exceptions, since each history stores it. Each is a field's keys joined
// by dots, with * for any key of a map.
type Schema struct {
	// Sets are the lists outside the status whose type is set or map.
	Sets []string `json:"sets,omitempty"`
	// Sequences are the lists in the status whose type is declared as atomic.
	Sequences  []string `json:"sequences,omitempty"`
	Quantities []string `json:"quantities,omitempty"`
}

// Schemas has those of the custom kinds, by "Kind.group".
type Schemas map[string]Schema

// Add reads the stored version of a decoded CustomResourceDefinition.
func (s Schemas) Add(crd map[string]any) {
	var schema Schema
	versions, _ := lookup(crd, "spec", "versions").([]any)
	for _, version := range versions {
		if lookup(version, "storage") == true {
			schema.read(nil, lookup(version, "schema", "openAPIV3Schema"))
		}
	}
	s[text(crd, "spec", "names", "kind")+"."+text(crd, "spec", "group")] = schema
}

func (s *Schema) read(at trail, node any) {
	if node == nil {
		return
	}
	listType := text(node, "x-kubernetes-list-type")
	switch {
	case at.namesSequence() || at.namesSet() || at.namesQuantity():
	case listType == "atomic" && at.isInStatus():
		s.Sequences = append(s.Sequences, at.String())
	case (listType == "set" || listType == "map") && !at.isInStatus():
		s.Sets = append(s.Sets, at.String())
	case strings.Contains(text(node, "pattern"), "[KMGTPE]i"): // Generators all copy this pattern from resource.Quantity.
		s.Quantities = append(s.Quantities, at.String())
	}
	properties, _ := lookup(node, "properties").(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		s.read(append(at, key), properties[key])
	}
	s.read(append(at, "*"), lookup(node, "additionalProperties"))
	s.read(at, lookup(node, "items"))
}

// trail is the keys that lead to a field. A list adds none.
type trail []string

func (t trail) String() string { return strings.Join(t, ".") }

// key returns the last key if back is 0, the one before it if back is 1, or "".
func (t trail) key(back int) string {
	if back >= len(t) {
		return ""
	}
	return t[len(t)-1-back]
}

func (t trail) isInStatus() bool { return len(t) > 0 && t[0] == "status" }

func (t trail) isAmong(fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		return slices.EqualFunc(strings.Split(field, "."), t, func(want, key string) bool { return want == key || want == "*" })
	})
}

// The list type of a built-in field says how it is merged, and not whether its order
// means anything: env is a map, and a Role's verbs are atomic. So these follow the
// API's descriptions. They go by name, since custom kinds embed the same types.
var (
	sequences = strings.Fields(`command args env envFrom initContainers nameservers searches ipFamilies`)
	// sequencesIn has those whose name alone is too common, each after its parent's.
	sequencesIn = [][2]string{{"podFailurePolicy", "rules"}, {"successPolicy", "rules"}, {"projected", "sources"}}
	sets        = strings.Fields(`accessModes conditions containers ephemeralContainers finalizers hostAliases imagePullSecrets
		matchExpressions matchFields ownerReferences ports readinessGates resourceClaims schedulingGates supplementalGroups sysctls
		tolerations topologySpreadConstraints volumeDevices volumeMounts volumes`)
	// holdersOfSets have no other lists below them.
	holdersOfSets = strings.Fields(`affinity capabilities matchExpressions matchFields`)
	// resourceLists map the name of a resource to a quantity.
	resourceLists = strings.Fields(`requests limits capacity allocatable allocatedResources overhead hard used`)
)

func (t trail) namesSequence() bool {
	return slices.Contains(sequences, t.key(0)) || slices.Contains(sequencesIn, [2]string{t.key(1), t.key(0)})
}

func (t trail) namesSet() bool {
	return slices.Contains(sets, t.key(0)) || slices.ContainsFunc(t, func(key string) bool { return slices.Contains(holdersOfSets, key) })
}

func (t trail) namesQuantity() bool {
	return slices.Contains(resourceLists, t.key(1)) || t.key(0) == "sizeLimit"
}

// namesSelector spots a label selector, which selects all if it is empty and nothing
// if it is missing. A nodeSelector is a plain map.
func (t trail) namesSelector() bool {
	key := t.key(0)
	return (key == "selector" || strings.HasSuffix(key, "Selector")) && key != "nodeSelector" && !t.isInStatus()
}

// isOrdered tells whether the order of a list counts. The schema is nil for a kind
// that no CRD among the manifests defines.
func (s *Schema) isOrdered(at trail) bool {
	switch {
	case at.namesSequence():
		return true
	case s == nil || at.namesSet() || len(at) == 0 || at[0] == "metadata":
		return false
	case at.isInStatus(): // A status lists things as they were seen, and few CRDs give such a list a type.
		return at.isAmong(s.Sequences)
	}
	return !at.isAmong(s.Sets)
}

func (s *Schema) isQuantity(at trail) bool {
	return at.namesQuantity() || s != nil && at.isAmong(s.Quantities)
}
