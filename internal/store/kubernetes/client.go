package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// client reaches objects of any kind.
type client struct {
	dynamic   dynamic.Interface
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

func newClient(admin *rest.Config) (client, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(admin)
	if err != nil {
		return client{}, err
	}
	c := client{discovery: memory.NewMemCacheClient(direct)}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(c.discovery)
	c.dynamic, err = dynamic.NewForConfig(admin)
	return c, err
}

// through returns a client that knows the same kinds, and makes its calls with config.
func (c client) through(config *rest.Config) (_ client, err error) {
	c.dynamic, err = dynamic.NewForConfig(config)
	return c, err
}

// located is where an object lives.
type located struct {
	dynamic.ResourceInterface
	// namespace is empty for a cluster-scoped object. key is as in a history.
	namespace, key string
}

func (c client) locate(target plan.Target, defaultNamespace string) (located, error) {
	kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind)
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return located{}, fmt.Errorf("%w; is its CRD among the manifests?", err)
	}
	switch {
	case mapping.Scope.Name() == meta.RESTScopeNameRoot:
		target.Namespace = ""
	case target.Namespace == "":
		target.Namespace = defaultNamespace
	}
	key := kubewire.Key(mapping.Resource.GroupResource().String(), target.Namespace, target.Name)
	return located{c.dynamic.Resource(mapping.Resource).Namespace(target.Namespace), target.Namespace, key}, nil
}

// put applies the object on the server's side, or creates it if the server is to
// name it.
func (l located) put(ctx context.Context, o manifests.Object) (*unstructured.Unstructured, error) {
	object := o.DeepCopy()
	object.SetNamespace(l.namespace)
	if object.GetName() == "" {
		return l.Create(ctx, object, metav1.CreateOptions{FieldManager: "racelab", FieldValidation: metav1.FieldValidationStrict})
	}
	return l.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "racelab", Force: true})
}

func (l located) exists(ctx context.Context, name string) (bool, error) {
	if name == "" {
		return false, nil
	}
	_, err := l.Get(ctx, name, metav1.GetOptions{})
	return err == nil, ignoreGone(err)
}

// splitKey undoes kubewire.Key.
func splitKey(key string) (resource, namespace, name string) {
	resource, rest, _ := strings.Cut(key, "/")
	namespace, name, _ = strings.Cut(rest, "/")
	return resource, namespace, name
}

func namespaceKey(name string) string { return kubewire.Key(namespaceResource, "", name) }

// objectsAt returns the collection that holds the object with the given key.
func (c client) objectsAt(key string) (dynamic.ResourceInterface, error) {
	name, namespace, _ := splitKey(key)
	wanted := schema.ParseGroupResource(name).WithVersion("")
	resource, err := c.mapper.ResourceFor(wanted)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		resource, err = c.mapper.ResourceFor(wanted)
	}
	return c.dynamic.Resource(resource).Namespace(namespace), err
}

// remove deletes the object with the given key at once, whatever holds it. If a
// UID is given, it leaves any other object of that name alone.
func (c client) remove(ctx context.Context, key string, uid types.UID) error {
	name, _, object := splitKey(key)
	objects, err := c.objectsAt(key)
	if err != nil {
		return ignoreGone(err)
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	err = objects.Delete(ctx, object, options)
	if err != nil && !apierrors.IsConflict(err) { // A namespace that is on its way out says so.
		return ignoreGone(err)
	}
	left, err := objects.Get(ctx, object, metav1.GetOptions{})
	switch {
	case err != nil, uid != "" && left.GetUID() != uid, name == crdResource: // The server clears a CRD itself.
	case len(left.GetFinalizers()) > 0:
		_, err = objects.Patch(ctx, object, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	case name == "namespaces":
		delete(left.Object, "spec")
		_, err = objects.Update(ctx, left, metav1.UpdateOptions{}, "finalize")
	}
	return ignoreGone(err)
}

// ignoreGone drops the error of an object, or a whole kind, that is not there.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	return err
}

// watchable lists the kinds that can hold an operator's work.
func (c client) watchable() (namespaced, clusterScoped []schema.GroupVersionKind, err error) {
	c.mapper.Reset()
	lists, err := c.discovery.ServerPreferredResources()
	if _, partial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); err != nil && !partial {
		return nil, nil, fmt.Errorf("list the cluster's kinds: %w", err)
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			switch {
			case model.IsBackgroundResource(version.WithResource(resource.Name).GroupResource().String()),
				version.Group == "flowcontrol.apiserver.k8s.io", version.Group == "apiregistration.k8s.io",
				version.Group == "networking.k8s.io" && (resource.Name == "ipaddresses" || resource.Name == "servicecidrs"):
			case resource.Namespaced:
				namespaced = append(namespaced, version.WithKind(resource.Kind))
			default:
				clusterScoped = append(clusterScoped, version.WithKind(resource.Kind))
			}
		}
	}
	return namespaced, clusterScoped, nil
}

// Kinds lists those that the cluster serves.
func (s *Session) Kinds() []string {
	lists, _ := s.admin.discovery.ServerPreferredResources() // It was read whole at the start.
	var kinds []string
	for _, list := range lists {
		for _, resource := range list.APIResources {
			kinds = append(kinds, resource.Kind)
		}
	}
	return kinds
}
