package kubelet

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// needs looks for the Secrets and ConfigMaps that a pod cannot do without.
type needs struct {
	objects
	pod *corev1.Pod
}

// need is a Secret or a ConfigMap, with the keys that it must have.
type need struct {
	resource, name string
	optional       *bool
	keys           []string
}

func keysOf(items []corev1.KeyToPath) (keys []string) {
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

// ofVolumes says what is missing for the volumes that a container mounts, or returns "".
func (n needs) ofVolumes(ctx context.Context) (string, error) {
	mounted := map[string]bool{}
	for _, c := range containersOf(n.pod) {
		for _, mount := range c.Spec.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	var all []need
	for _, v := range n.pod.Spec.Volumes {
		switch {
		case !mounted[v.Name]:
		case v.Secret != nil:
			all = append(all, need{secrets, v.Secret.SecretName, v.Secret.Optional, keysOf(v.Secret.Items)})
		case v.ConfigMap != nil:
			all = append(all, need{configMaps, v.ConfigMap.Name, v.ConfigMap.Optional, keysOf(v.ConfigMap.Items)})
		case v.Projected != nil:
			all = append(all, projected(v.Projected.Sources)...)
		}
	}
	return n.firstMissing(ctx, all)
}

func projected(sources []corev1.VolumeProjection) (all []need) {
	for _, source := range sources {
		if from := source.Secret; from != nil {
			all = append(all, need{secrets, from.Name, from.Optional, keysOf(from.Items)})
		}
		if from := source.ConfigMap; from != nil {
			all = append(all, need{configMaps, from.Name, from.Optional, keysOf(from.Items)})
		}
	}
	return all
}

// ofVariables says what is missing for a container's environment, or returns "".
func (n needs) ofVariables(ctx context.Context, c *corev1.Container) (string, error) {
	var all []need
	for _, source := range c.EnvFrom {
		if from := source.SecretRef; from != nil {
			all = append(all, need{secrets, from.Name, from.Optional, nil})
		}
		if from := source.ConfigMapRef; from != nil {
			all = append(all, need{configMaps, from.Name, from.Optional, nil})
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if from := variable.ValueFrom.SecretKeyRef; from != nil {
			all = append(all, need{secrets, from.Name, from.Optional, []string{from.Key}})
		}
		if from := variable.ValueFrom.ConfigMapKeyRef; from != nil {
			all = append(all, need{configMaps, from.Name, from.Optional, []string{from.Key}})
		}
	}
	return n.firstMissing(ctx, all)
}

func (n needs) firstMissing(ctx context.Context, all []need) (string, error) {
	for _, wanted := range all {
		if wanted.optional != nil && *wanted.optional {
			continue
		}
		keys, exists, err := n.keysIn(ctx, wanted)
		kind := strings.TrimSuffix(wanted.resource, "s")
		if err != nil || !exists {
			return fmt.Sprintf("%s %q not found", kind, wanted.name), err
		}
		for _, key := range wanted.keys {
			if !keys[key] {
				return fmt.Sprintf("couldn't find key %s in %s %q", key, kind, wanted.name), nil
			}
		}
	}
	return "", nil
}

func (n needs) keysIn(ctx context.Context, wanted need) (keys map[string]bool, exists bool, err error) {
	name, secret, configMap := cache.NewObjectName(n.pod.Namespace, wanted.name), &corev1.Secret{}, &corev1.ConfigMap{}
	if wanted.resource == secrets {
		exists, err = n.read(ctx, secrets, name, secret)
	} else {
		exists, err = n.read(ctx, configMaps, name, configMap)
	}
	keys = map[string]bool{}
	for key := range secret.Data {
		keys[key] = true
	}
	for key := range configMap.Data {
		keys[key] = true
	}
	for key := range configMap.BinaryData {
		keys[key] = true
	}
	return keys, exists, err
}
