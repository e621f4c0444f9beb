package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// The stock namespace controller waits 5 s, which is longer than a step takes to
// settle, and then lists every kind twice. This one knows what a namespace holds.

const sweepers = 4

// startSweepers returns the queue of namespaces to look at, which runs until ctx ends.
func (p *controlPlane) startSweepers(ctx context.Context) workqueue.TypedInterface[string] {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	context.AfterFunc(ctx, queue.ShutDown)
	for range sweepers {
		go func() {
			for namespace, closed := queue.Get(); !closed; namespace, closed = queue.Get() {
				if p.sweep(ctx, namespace) != nil {
					queue.AddRateLimited(namespace)
				} else {
					queue.Forget(namespace)
				}
				queue.Done(namespace)
			}
		}()
	}
	return queue
}

// discard has a past session's namespace removed, whatever holds its objects.
func (p *controlPlane) discard(namespace string) {
	p.finished.Store(namespace, true)
	p.sweeps.Add(namespace)
}

// sweep takes one step in a namespace's deletion, whose events bring it back for the next.
func (p *controlPlane) sweep(ctx context.Context, name string) error {
	_, isFinished := p.finished.Load(name)
	namespace, exists := p.contents.get(kubewire.Key(namespaceResource, "", name))
	isTerminating := exists && model.ObjectOf(namespace).Metadata.DeletionTimestamp != ""
	if isFinished {
		if err := p.deleteAll(ctx, p.volumesOf(name), true); err != nil {
			return err
		}
	}
	switch {
	case !isFinished && !isTerminating:
		return nil
	case exists && !isTerminating: // Nothing can be created in it after this.
		return p.delete(ctx, namespace, true)
	}
	inside := func() []history.Record {
		return slices.DeleteFunc(p.contents.in(name), func(r history.Record) bool { return r.Key == namespace.Key })
	}
	pods := slices.DeleteFunc(inside(), func(r history.Record) bool { return resourceOf(r.Key) != "pods" })
	if len(pods) > 0 && !isFinished { // They go first, while what they need is still there.
		return p.deleteAll(ctx, pods, false)
	}
	switch objects := inside(); {
	case len(objects) > 0 && isFinished:
		return p.purge(ctx, name, objects)
	case len(objects) > 0 || !exists:
		return p.deleteAll(ctx, objects, false)
	}
	if !isFinished {
		if err := errors.Join(p.deleteUnobserved(ctx, name), p.site.Sync(ctx)); err != nil || len(inside()) > 0 {
			return err
		}
	}
	return p.finalize(ctx, namespace, isFinished)
}

// deleteAll takes dependents first, which leaves the collector nothing to do.
func (c client) deleteAll(ctx context.Context, records []history.Record, force bool) (err error) {
	owners := map[string]int{}
	for _, record := range records {
		owners[record.Key] = len(model.ObjectOf(record).Metadata.OwnerReferences)
	}
	slices.SortFunc(records, func(a, b history.Record) int { return cmp.Compare(owners[b.Key], owners[a.Key]) })
	for _, record := range records {
		err = errors.Join(err, c.delete(ctx, record, force))
	}
	return err
}

// collectionOf goes by the record's own version, which needs no conversion webhook.
func (c client) collectionOf(record history.Record, o model.Object) dynamic.ResourceInterface {
	resource, namespace, _ := splitKey(record.Key)
	version := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).Version
	return c.dynamic.Resource(schema.ParseGroupResource(resource).WithVersion(version)).Namespace(namespace)
}

// delete begins an object's deletion. With force, no finalizer or grace period holds it.
func (c client) delete(ctx context.Context, record history.Record, force bool) (err error) {
	o := model.ObjectOf(record)
	objects, options := c.collectionOf(record, o), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if force {
		options.GracePeriodSeconds = new(int64(0))
	}
	if force || o.Metadata.DeletionTimestamp == "" {
		err = objects.Delete(ctx, o.Metadata.Name, options)
	}
	if err == nil && force && len(o.Metadata.Finalizers) > 0 {
		_, err = objects.Patch(ctx, o.Metadata.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	return ignoreGone(err)
}

func (c client) deleteUnobserved(ctx context.Context, namespace string) (err error) {
	for _, resource := range []string{"events", model.Leases} {
		objects := c.dynamic.Resource(schema.ParseGroupResource(resource).WithVersion("v1")).Namespace(namespace)
		err = errors.Join(err, objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	return err
}

// finalize takes Kubernetes' own finalizer off an empty namespace or, with force, every one.
func (c client) finalize(ctx context.Context, record history.Record, force bool) error {
	namespace := &unstructured.Unstructured{}
	if err := namespace.UnmarshalJSON(record.Value); err != nil {
		return err
	}
	held, _, _ := unstructured.NestedStringSlice(namespace.Object, "spec", "finalizers")
	left := slices.DeleteFunc(slices.Clone(held), func(name string) bool { return force || name == string(corev1.FinalizerKubernetes) })
	if force {
		namespace.SetFinalizers(nil)
	} else if len(left) == len(held) {
		return nil
	}
	err := unstructured.SetNestedStringSlice(namespace.Object, left, "spec", "finalizers")
	if err == nil {
		_, err = c.collectionOf(record, model.ObjectOf(record)).Update(ctx, namespace, metav1.UpdateOptions{}, "finalize")
	}
	return ignoreGone(err)
}
