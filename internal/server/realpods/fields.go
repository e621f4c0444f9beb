package realpods

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// heeded has the fields of a pod's spec that have their effect, with all that is below them. One
// with a value has it only for that value. A field that a later Kubernetes adds is so named too.
var heeded = slices.Concat(
	strings.Fields(`activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy=ClusterFirst dnsPolicy=None enableServiceLinks
		hostAliases hostname subdomain nodeName os readinessGates restartPolicy schedulerName schedulingGates serviceAccount serviceAccountName
		terminationGracePeriodSeconds tolerations preemptionPolicy priority priorityClassName`),
	below("securityContext.", `runAsUser runAsGroup runAsNonRoot fsGroup fsGroupChangePolicy`),
	below("volumes.", `name configMap secret downwardAPI persistentVolumeClaim ephemeral emptyDir.medium projected.defaultMode`),
	below("volumes.projected.sources.", `configMap secret downwardAPI serviceAccountToken`),
	below("containers.", ofContainers), below("initContainers.", ofContainers+" restartPolicy=Always"),
)

const ofContainers = `name image imagePullPolicy command args workingDir envFrom livenessProbe readinessProbe startupProbe
	env.name env.value env.valueFrom.fieldRef env.valueFrom.resourceFieldRef env.valueFrom.configMapKeyRef env.valueFrom.secretKeyRef
	lifecycle.postStart lifecycle.preStop ports.name ports.containerPort ports.protocol terminationMessagePath terminationMessagePolicy
	volumeMounts.name volumeMounts.mountPath volumeMounts.readOnly volumeMounts.subPath volumeMounts.subPathExpr
	securityContext.runAsUser securityContext.runAsGroup securityContext.runAsNonRoot securityContext.readOnlyRootFilesystem`

func below(parent, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, parent+name)
	}
	return paths
}

// unheededIn returns the paths of the fields that are set, and have no effect here.
func unheededIn(spec *corev1.PodSpec) []string {
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(spec) // It came from JSON.
	return slices.Compact(slices.Sorted(slices.Values(unheededBelow("", tree))))
}

func unheededBelow(path string, node any) (found []string) {
	if slices.Contains(heeded, path) || slices.Contains(heeded, fmt.Sprint(path, "=", node)) {
		return nil
	}
	isPartly := path == "" || slices.ContainsFunc(heeded, func(field string) bool { return strings.HasPrefix(field, path+".") })
	switch value := node.(type) {
	case nil:
		return nil
	case []any:
		for _, item := range value {
			found = append(found, unheededBelow(path, item)...)
		}
		return found
	case map[string]any:
		if isPartly || len(value) == 0 {
			for name, child := range value {
				found = append(found, unheededBelow(strings.TrimPrefix(path+"."+name, "."), child)...)
			}
			return found
		}
	case bool:
		if !value { // No container is privileged, or shares anything of the machine's.
			return nil
		}
	}
	return []string{path}
}
