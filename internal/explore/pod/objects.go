package pod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/internal/input/manifests"
)

// NameOf returns the name of a replica's pod.
func (t *Template) NameOf(replica string) string { return t.Owner.GetName() + "-" + replica }

// KnowsName reports whether the container is told the name of its pod.
func (t *Template) KnowsName() bool {
	return slices.ContainsFunc(t.Container.Env, func(variable corev1.EnvVar) bool {
		from := variable.ValueFrom
		return from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.name"
	})
}

// PodObject returns a replica's Pod, for a program that looks itself up. No scheduler takes it.
func (t *Template) PodObject(replica string) (manifests.Object, error) {
	object := corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.NameOf(replica), Labels: t.Labels, Annotations: suppliedMark()},
		Spec:       t.Spec,
	}
	object.Spec.SchedulerName, object.Spec.NodeName, object.Spec.PriorityClassName, object.Spec.RuntimeClassName = "racelab-own-pod", "", "", nil
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&object)
	return manifests.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: t.Owner.Place}, err
}

// OwnerObject returns the Deployment with no replicas, for a program that looks that up.
func (t *Template) OwnerObject() (manifests.Object, error) {
	owner := manifests.Object{Unstructured: t.Owner.DeepCopy(), Place: t.Owner.Place}
	owner.SetAnnotations(suppliedMark())
	return owner, unstructured.SetNestedField(owner.Object, int64(0), "spec", "replicas")
}

func suppliedMark() map[string]string { return map[string]string{manifests.SuppliedAnnotation: "true"} }
