package kubernetes

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/racelab/racelab/internal/wire/kubewire"
)

// dependentOn returns the key of an object whose owner is of the kind, or "". The collector
// spares such an object while the kind is unknown, and deletes it once a CRD defines that.
// The cluster is read on the first call, which comes before racelab has defined any kind.
func (x *existing) dependentOn(ctx context.Context, kind schema.GroupKind) (key string, err error) {
	x.dependentsMu.Lock()
	defer x.dependentsMu.Unlock()
	if x.dependents == nil {
		x.dependents, err = x.listDependents(ctx)
	}
	return x.dependents[kind], err
}

// listDependents passes over the kinds that the user may not list.
func (x *existing) listDependents(ctx context.Context) (map[schema.GroupKind]string, error) {
	namespaced, clusterScoped, err := x.watchable()
	if err != nil {
		return nil, err
	}
	client, err := metadata.NewForConfig(x.admin)
	if err != nil {
		return nil, err
	}
	dependents := map[schema.GroupKind]string{}
	for _, kind := range slices.Concat(namespaced, clusterScoped) {
		mapping, err := x.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return nil, err
		}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.Resource(mapping.Resource).List(ctx, options)
		})
		err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			o, _ := item.(*metav1.PartialObjectMetadata)
			for _, owner := range o.OwnerReferences {
				ownerKind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
				dependents[ownerKind] = kubewire.Key(mapping.Resource.GroupResource().String(), o.Namespace, o.Name)
			}
			return nil
		})
		if ignoreGone(err) != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return dependents, nil
}
