package manifests

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// RunNamespace is the variable that stands for the namespace of each run.
const RunNamespace = "${NAMESPACE}"

// ForLab splits an operator's installation into what a lab applies and what it
// leaves out: the manager's Deployment, since the lab runs the operator itself,
// the objects of add-ons that the lab does not have, Helm's chores and absent charts, and an
// APIService that leads to a pod, which would fail every client's discovery.
func ForLab(objects []Object) (kept, left []Object) {
	defined := map[string]bool{}
	for _, o := range objects {
		if o.IsCRD() {
			group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
			defined[group] = true
		}
	}
	for _, o := range objects {
		group := o.GroupVersionKind().Group
		_, isManager := o.Manager()
		isAddOn := strings.HasSuffix(group, "cert-manager.io") || group == "monitoring.coreos.com"
		_, leadsToPod, _ := unstructured.NestedString(o.Object, "spec", "service", "name")
		if isManager || isAddOn && !defined[group] || o.isChore() || o.IsAbsentChart() || leadsToPod && o.GetKind() == "APIService" {
			left = append(left, o)
		} else {
			kept = append(kept, o)
		}
	}
	return kept, left
}

// IsCRD reports whether o is a CustomResourceDefinition.
func (o Object) IsCRD() bool { return o.GetKind() == "CustomResourceDefinition" }

// Stored returns the kind that a CRD defines, in the version that is stored.
func (o Object) Stored() (kind schema.GroupVersionKind, isCRD bool) {
	kind.Group, _, _ = unstructured.NestedString(o.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(o.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, version := range versions {
		if fields, _ := version.(map[string]any); fields["storage"] == true {
			kind.Version, _ = fields["name"].(string)
		}
	}
	return kind, o.IsCRD()
}

// DefinesClusterScoped reports whether o is the CRD of a kind without namespaces.
func (o Object) DefinesClusterScoped() bool {
	scope, _, _ := unstructured.NestedString(o.Object, "spec", "scope")
	return o.IsCRD() && scope == "Cluster"
}

// Pod returns the pod of a Deployment or a StatefulSet.
func (o Object) Pod() (pod corev1.PodSpec, ok bool) {
	if o.GetKind() != "Deployment" && o.GetKind() != "StatefulSet" {
		return pod, false
	}
	spec, _, _ := unstructured.NestedMap(o.Object, "spec", "template", "spec")
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &pod)
	pod.ServiceAccountName = cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
	return pod, err == nil && len(pod.Containers) > 0
}

// Manager returns the operator's container, if o is the Deployment that runs it.
func (o Object) Manager() (corev1.Container, bool) {
	pod, ok := o.Pod()
	if !ok || o.GetKind() != "Deployment" {
		return corev1.Container{}, false
	}
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "manager" }); i >= 0 {
		return pod.Containers[i], true
	}
	name := o.GetName()
	return pod.Containers[0], o.GetLabels()["control-plane"] != "" ||
		strings.HasSuffix(name, "controller-manager") || strings.HasSuffix(name, "operator") || strings.HasSuffix(name, "controller")
}
