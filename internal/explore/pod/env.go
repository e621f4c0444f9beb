package pod

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Source names a Secret or a ConfigMap in the pod's namespace.
type Source struct{ Kind, Name string }

// The kinds of a [Source].
const (
	Secret    = "Secret"
	ConfigMap = "ConfigMap"
)

// RootCA is in every namespace of a cluster.
var RootCA = Source{ConfigMap, "kube-root-ca.crt"}

// Pod is one copy of a template in one run.
type Pod struct {
	*Template
	Name, UID string
	// Home is the template's Namespace, as the run has it.
	Home string
	// Token is what the pod shows to the API server.
	Token string
	// Node, Address and NodeAddress are empty for a program that only runs as in a pod.
	Node, Address, NodeAddress string
	// Data has the entries of each of its sources that exists.
	Data map[Source]map[string]string
}

// Sources lists what the container's variables and mounts are read from.
func (t *Template) Sources() []Source {
	var sources []Source
	for _, from := range t.Container.EnvFrom {
		source, _ := sourceOfAll(from)
		sources = append(sources, source)
	}
	for _, variable := range t.Container.Env {
		if key, ok := keyOf(variable); ok {
			sources = append(sources, key.Source)
		}
	}
	for _, volume := range t.Volumes() {
		for _, part := range partsOf(volume) {
			if source, _, ok := sourceOf(part); ok {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

func isSet(flag *bool) bool { return flag != nil && *flag }

func sourceOfAll(from corev1.EnvFromSource) (_ Source, optional bool) {
	if ref := from.SecretRef; ref != nil {
		return Source{Secret, ref.Name}, isSet(ref.Optional)
	}
	if ref := from.ConfigMapRef; ref != nil {
		return Source{ConfigMap, ref.Name}, isSet(ref.Optional)
	}
	return Source{}, true
}

// entry is one key of a source.
type entry struct {
	Source
	key      string
	optional bool
}

func keyOf(variable corev1.EnvVar) (entry, bool) {
	switch from := variable.ValueFrom; {
	case from == nil:
	case from.SecretKeyRef != nil:
		return entry{Source{Secret, from.SecretKeyRef.Name}, from.SecretKeyRef.Key, isSet(from.SecretKeyRef.Optional)}, true
	case from.ConfigMapKeyRef != nil:
		return entry{Source{ConfigMap, from.ConfigMapKeyRef.Name}, from.ConfigMapKeyRef.Key, isSet(from.ConfigMapKeyRef.Optional)}, true
	}
	return entry{}, false
}

// Env returns the container's variables, of which overrides replace some. It fails
// where a kubelet would not start the container.
func (p Pod) Env(overrides map[string]string) (map[string]string, error) {
	return p.EnvOver(map[string]string{"HOSTNAME": p.Name}, overrides)
}

// EnvOver is Env with the variables that every container has, which its own replace and may refer to.
func (p Pod) EnvOver(common, overrides map[string]string) (map[string]string, error) {
	env := maps.Clone(common)
	for _, from := range p.Container.EnvFrom {
		source, optional := sourceOfAll(from)
		data, exists := p.Data[source]
		if !exists && !optional {
			return nil, fmt.Errorf("the %s takes variables from the %s %s, which is not there; add it to the manifests", p.Owner, source.Kind, source.Name)
		}
		for key, value := range data {
			env[from.Prefix+key] = value
		}
	}
	maps.Copy(env, overrides)
	for _, variable := range p.Container.Env {
		if _, isOverridden := overrides[variable.Name]; isOverridden {
			continue
		}
		from, isEntry := keyOf(variable)
		value, exists := p.Data[from.Source][from.key]
		switch {
		case variable.ValueFrom == nil:
			env[variable.Name] = Expand(variable.Value, env)
		case !isEntry:
			env[variable.Name] = p.downward(variable.ValueFrom.FieldRef, variable.ValueFrom.ResourceFieldRef)
		case exists:
			env[variable.Name] = value
		case !from.optional:
			return nil, fmt.Errorf("the %s takes %s from the key %s of the %s %s, which is not there; add that to the manifests, or set env: {%[2]s: VALUE}",
				p.Owner, variable.Name, from.key, from.Kind, from.Name)
		}
	}
	return env, nil
}

// downward returns a value of the downward API.
func (p Pod) downward(field *corev1.ObjectFieldSelector, amount *corev1.ResourceFieldSelector) string {
	if amount != nil {
		return p.amount(*amount)
	}
	if field == nil {
		return ""
	}
	name, key, hasKey := strings.Cut(strings.TrimSuffix(field.FieldPath, "']"), "['")
	entries := p.Labels
	switch name {
	case "metadata.name":
		return p.Name
	case "metadata.namespace":
		return p.Home
	case "metadata.uid":
		return p.UID
	case "spec.serviceAccountName":
		return p.Account()
	case "spec.nodeName":
		return cmp.Or(p.Node, "racelab")
	case "status.podIP", "status.podIPs":
		return cmp.Or(p.Address, "127.0.0.1")
	case "status.hostIP", "status.hostIPs":
		return cmp.Or(p.NodeAddress, "127.0.0.1")
	case "metadata.annotations":
		entries = p.Annotations
	}
	if hasKey {
		return entries[key]
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, entries[key]))
	}
	return strings.Join(lines, "\n")
}

// node stands for the limits that a container does not set.
var node = corev1.ResourceList{
	corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
}

func (p Pod) amount(wanted corev1.ResourceFieldSelector) string {
	bound, name, _ := strings.Cut(wanted.Resource, ".")
	lists := []corev1.ResourceList{p.Container.Resources.Limits, node}
	if bound == "requests" {
		lists = []corev1.ResourceList{p.Container.Resources.Requests, p.Container.Resources.Limits}
	}
	for _, list := range lists {
		if quantity, ok := list[corev1.ResourceName(name)]; ok {
			divisor := cmp.Or(wanted.Divisor.MilliValue(), 1000)
			return fmt.Sprint(int64(math.Ceil(float64(quantity.MilliValue()) / float64(divisor))))
		}
	}
	return "0"
}
