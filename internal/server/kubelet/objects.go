package kubelet

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedstoragev1 "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/tools/cache"
)

const (
	pods       = "pods"
	claims     = "persistentvolumeclaims"
	volumes    = "persistentvolumes"
	secrets    = "secrets"
	configMaps = "configmaps"
	classes    = "storageclasses.storage.k8s.io"
)

// Cache has the JSON of objects as they were last noticed.
type Cache interface {
	// Value returns nil if the object is not there.
	Value(resource string, name cache.ObjectName) []byte
	// Values lists a resource that has no namespace.
	Values(resource string) [][]byte
}

// objects reads from the cache, if there is one. A write that rests on a stale object meets a conflict.
type objects struct {
	core    typedcorev1.CoreV1Interface
	storage typedstoragev1.StorageV1Interface
	seen    Cache
}

// read fills in an object of the core group, and reports whether it is there.
func (o objects) read(ctx context.Context, resource string, name cache.ObjectName, object runtime.Object) (bool, error) {
	if o.seen != nil {
		data := o.seen.Value(resource, name)
		if data == nil {
			return false, nil
		}
		return true, json.Unmarshal(data, object)
	}
	err := o.core.RESTClient().Get().NamespaceIfScoped(name.Namespace, name.Namespace != "").Resource(resource).Name(name.Name).Do(ctx).Into(object)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func (o objects) listVolumes(ctx context.Context) ([]corev1.PersistentVolume, error) {
	if o.seen != nil {
		return decodeAll[corev1.PersistentVolume](o.seen.Values(volumes))
	}
	list, err := o.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (o objects) listClasses(ctx context.Context) ([]storagev1.StorageClass, error) {
	if o.seen != nil {
		return decodeAll[storagev1.StorageClass](o.seen.Values(classes))
	}
	list, err := o.storage.StorageClasses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func decodeAll[T any](values [][]byte) ([]T, error) {
	decoded := make([]T, len(values))
	for i, value := range values {
		if err := json.Unmarshal(value, &decoded[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}
