package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// clear removes all that has passed the guard, and goes on after ctx has ended.
func (g *guard) clear(ctx context.Context) error {
	g.close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	objects := g.made.all()
	slices.Reverse(objects)
	rank := func(o created) int { return slices.Index([]string{namespaceResource, crdResource}, resourceOf(o.key)) }
	slices.SortStableFunc(objects, func(a, b created) int { return rank(a) - rank(b) })
	var err error
	for _, o := range objects {
		err = errors.Join(err, g.removeMade(ctx, o))
	}
	return err
}

// removeMade leaves a CRD, or a Namespace of the manifests, in which somebody else
// has put objects meanwhile, since those would go with it.
func (g *guard) removeMade(ctx context.Context, o created) error {
	x := g.cluster
	resource, _, name := splitKey(o.key)
	objects, err := x.objectsAt(o.key)
	if err != nil {
		return ignoreGone(err)
	}
	current, err := objects.Get(ctx, name, metav1.GetOptions{})
	if err != nil || current.GetUID() != o.uid {
		return ignoreGone(err)
	}
	var other string
	if resource == crdResource {
		other, err = x.objectOfCRD(ctx, name)
	} else if resource == namespaceResource && g.installs() {
		other, err = x.objectInNamespace(ctx, name)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s stays, since racelab cannot see what it holds: %w", o.key, err)
	case other != "":
		return fmt.Errorf("%s stays, since it holds %s, which racelab did not create", o.key, other)
	case resource == namespaceResource:
		if isHeld, err := x.emptyNamespace(ctx, name, g.made.writtenIn(name)); isHeld || err != nil {
			return err
		}
	}
	if err := x.remove(ctx, o.key, o.uid); err != nil {
		return err
	}
	// The server clears a CRD in its own time, and the next run would take one that is on its way out for the user's.
	err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		left, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil || left.GetUID() != o.uid {
			return true, ignoreGone(err)
		}
		return false, x.remove(ctx, o.key, o.uid) // A namespace has two kinds of finalizers.
	})
	if err != nil {
		return fmt.Errorf("wait until %s is gone: %w", o.key, err)
	}
	return nil
}

// objectOfCRD names an object that the CRD's deletion would take along, or is "".
func (x *existing) objectOfCRD(ctx context.Context, name string) (string, error) {
	objects, err := x.objectsAt(kubewire.Key(name, "", ""))
	if err != nil {
		return "", ignoreGone(err)
	}
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", ignoreGone(err)
	}
	for _, item := range list.Items {
		if item.GetDeletionTimestamp() == nil {
			return item.GetKind() + " " + item.GetName(), nil
		}
	}
	return "", nil
}

// objectInNamespace is the same for a namespace. What has an owner goes by its owner.
func (x *existing) objectInNamespace(ctx context.Context, name string) (string, error) {
	contents, err := x.contents(ctx, name)
	for _, item := range contents {
		isDerived := model.IsBackgroundResource(resourceOf(item.key)) || isEndpoints(resourceOf(item.key)) || len(item.GetOwnerReferences()) > 0
		if !isDerived && !isClustersOwn(item.Unstructured) && item.GetDeletionTimestamp() == nil {
			return item.GetKind() + " " + item.GetName(), nil
		}
	}
	return "", err
}

// isClustersOwn spots what Kubernetes puts into every namespace.
func isClustersOwn(o unstructured.Unstructured) bool {
	return o.GetAPIVersion() == "v1" && (o.GetKind() == "ServiceAccount" && o.GetName() == "default" || o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt")
}

// keyed is an object with its key.
type keyed struct {
	unstructured.Unstructured
	key string
}

// contents lists a namespace's objects, of the kinds that were served at the start.
func (x *existing) contents(ctx context.Context, namespace string) (contents []keyed, err error) {
	unobserved := []schema.GroupVersionKind{{Version: "v1", Kind: "Event"}, {Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}}
	for _, kind := range slices.Concat(x.namespaced, unobserved) {
		place, err := x.locate(plan.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, namespace)
		var list *unstructured.UnstructuredList
		if err == nil {
			list, err = place.List(ctx, metav1.ListOptions{})
		}
		if ignoreGone(err) != nil {
			return nil, err
		} else if err != nil {
			continue
		}
		for _, item := range list.Items {
			contents = append(contents, keyed{item, place.key + item.GetName()})
		}
	}
	return contents, nil
}

// emptyNamespace deletes a namespace and its objects. One that the run never wrote
// keeps its finalizers, and isHeld tells that the namespace waits for those.
func (x *existing) emptyNamespace(ctx context.Context, name string, written []string) (isHeld bool, err error) {
	// Nothing can be created in a namespace that is being deleted.
	err = x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource(namespaceResource)).Delete(ctx, name, metav1.DeleteOptions{})
	if ignoreGone(err) != nil && !apierrors.IsConflict(err) {
		return false, err
	}
	contents, err := x.contents(ctx, name)
	if err != nil {
		return false, err
	}
	keys := slices.Clone(written) // Some may be of a kind that the run defined.
	for _, item := range contents {
		if len(item.GetFinalizers()) == 0 || slices.Contains(written, item.key) {
			keys = append(keys, item.key)
			continue
		}
		isHeld = true
		objects, missing := x.objectsAt(item.key)
		if missing == nil {
			missing = objects.Delete(ctx, item.GetName(), metav1.DeleteOptions{})
		}
		err = errors.Join(err, ignoreGone(missing))
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		err = errors.Join(err, x.remove(ctx, key, ""))
	}
	return isHeld, err
}
