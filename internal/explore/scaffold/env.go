package scaffold

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/explore/config"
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
			g.env[from.Prefix+key] = value
		}
	}
	for _, variable := range g.container.Env {
		if value, ok := g.valueOf(variable); ok {
			g.env[variable.Name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.env)) {
		if g.leaks(name, g.env[name]) {
			delete(g.env, name)
			continue
		}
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
	}
	return value, ok
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// data returns what stands for each entry of a ConfigMap or a Secret in the environment.
func (g *program) data(kind, name string, optional *bool) map[string]string {
	data, err := manifests.Data(g.objects, kind, name)
	if err != nil && !isSet(optional) {
		g.warn("the %s takes variables from the %s %s, which the manifests lack; give them values under env", g.name, kind, name)
	}
	for key, value := range data {
		if kind == "Secret" {
			data[key] = config.SecretUse(name, key)
		} else {
			data[key] = g.escape(value)
		}
	}
	return data
}

// secretValue is a value of a Secret among the manifests, and what stands for it in a config.
type secretValue struct{ value, use string }

// readSecrets notes the values that a chart may also have put into an argument or a ConfigMap.
func (g *program) readSecrets() {
	for _, o := range g.objects {
		g.known.Spare(o.GetName(), o.GetNamespace())
	}
	for _, o := range g.objects {
		if o.GetKind() != "Secret" {
			continue
		}
		data, _ := manifests.Data(g.objects, "Secret", o.GetName()) // A faulty one is named where it is used.
		for _, key := range slices.Sorted(maps.Keys(data)) {
			g.secrets = append(g.secrets, secretValue{data[key], config.SecretUse(o.GetName(), key)})
			g.known.Declare(data[key])
		}
	}
	slices.SortStableFunc(g.secrets, func(a, b secretValue) int { return len(b.value) - len(a.value) })
}

var (
	secretUse   = regexp.MustCompile(`\$\{secret:[^}]*\}`)
	podVariable = regexp.MustCompile(`\$\$|\$\([\w.-]+\)`)
)

// escape keeps a config from expanding the text, and refers to each Secret whose value it holds.
func (g *program) escape(text string) string {
	for _, secret := range g.secrets {
		before, after, found := strings.Cut(text, secret.value)
		if found && secret.value != "" && g.known.InText(secret.value) != secret.value {
			return g.escape(before) + secret.use + g.escape(after)
		}
	}
	return secretUse.ReplaceAllString(config.Escape(text), "$$$0")
}

// leaks reports, and warns, if an escaped text still holds a value, in a form that a config cannot refer to.
func (g *program) leaks(name, text string) bool {
	bare := secretUse.ReplaceAllString(text, " ")
	if g.known.InText(bare) == bare {
		return false
	}
	g.warn("the %s's %s was left out: it holds a value of a Secret, encoded or in part; add it, with ${secret:NAME/KEY} if you can", g.name, name)
	return true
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
		out, text = out+g.escape(text[:at[0]])+use, text[at[1]:]
	}
	return out + g.escape(text)
}
