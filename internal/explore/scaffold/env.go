package scaffold

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/input/manifests"
)

// readEnv carries over the container's environment.
func (g *program) readEnv() {
	for _, from := range g.container.EnvFrom {
		var data map[string]string
		if ref := from.ConfigMapRef; ref != nil {
			data = g.data("ConfigMap", ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data = g.data("Secret", ref.Name, ref.Optional)
		}
		for key, value := range data {
			g.env[from.Prefix+key] = escape(value)
		}
	}
	for _, variable := range g.container.Env {
		if value, ok := g.valueOf(variable); ok {
			g.env[variable.Name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.env)) {
		value, ok := g.carry(name, g.env[name])
		if g.env[name] = value; !ok || slices.Contains([]string{"KUBECONFIG", "HOME", "PATH", "TMPDIR"}, name) {
			delete(g.env, name)
			g.warn("the %s's %s was left out: it names a place that only its pod has", g.name, name)
		}
	}
}

func (g *program) valueOf(variable corev1.EnvVar) (value string, ok bool) {
	from := variable.ValueFrom
	var data map[string]string
	var key string
	var optional *bool
	switch {
	case from == nil:
		return g.interpolate(variable.Value), true
	case from.FieldRef != nil:
		key, data = from.FieldRef.FieldPath, map[string]string{
			"metadata.namespace": manifests.RunNamespace, "metadata.name": "${REPLICA}",
			"spec.serviceAccountName": g.pod.ServiceAccountName, "status.podIP": "127.0.0.1",
		}
	case from.ConfigMapKeyRef != nil:
		key, optional = from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional
		data = g.data("ConfigMap", from.ConfigMapKeyRef.Name, new(true))
	case from.SecretKeyRef != nil:
		key, optional = from.SecretKeyRef.Key, from.SecretKeyRef.Optional
		data = g.data("Secret", from.SecretKeyRef.Name, new(true))
	}
	if value, ok = data[key]; !ok && !isSet(optional) {
		g.warn("the %s takes %s from the cluster; give it a value under env", g.name, variable.Name)
	} else if from.FieldRef == nil {
		value = escape(value)
	}
	return value, ok
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// data returns a ConfigMap's or a Secret's, for the environment.
func (g *program) data(kind, name string, optional *bool) map[string]string {
	data, err := manifests.Data(g.objects, kind, name)
	if err != nil && !isSet(optional) {
		g.warn("the %s takes variables from the %s %s, which the manifests lack; give them values under env", g.name, kind, name)
	} else if kind == "Secret" && len(data) > 0 {
		g.warn("env holds values of the Secret %s; look at them before you commit the file", name)
	}
	return data
}

var (
	ourVariable = regexp.MustCompile(`\$\{\w+\}`)
	podVariable = regexp.MustCompile(`\$\$|\$\([\w.-]+\)`)
)

// escape keeps a config from expanding the text, but for the namespace of a chart.
func escape(text string) string {
	return ourVariable.ReplaceAllStringFunc(text, func(use string) string {
		if use == manifests.RunNamespace {
			return use
		}
		return "$" + use
	})
}

// interpolate replaces $(NAME) as the kubelet does, and escapes the rest.
func (g *program) interpolate(text string) string {
	var out string
	for at := podVariable.FindStringIndex(text); at != nil; at = podVariable.FindStringIndex(text) {
		use := text[at[0]:at[1]]
		if use == "$$" {
			use = "$"
		} else if value, ok := g.env[use[2:len(use)-1]]; ok {
			use = value
		} else {
			g.warn("%s is passed to the %s as it is, since that variable has no value here", use, g.name)
		}
		out, text = out+escape(text[:at[0]])+use, text[at[1]:]
	}
	return out + escape(text)
}
