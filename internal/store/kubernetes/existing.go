package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// existing is a cluster of the user's. What is already in it is never changed:
// a manifest that exists is left as it is, and a step that names such an object
// is refused.
type existing struct {
	client
	admin  *rest.Config
	perRun []manifests.Object
	// installed has the manifests that were missing, in order.
	installed []created
	// namespaced and ownKinds are observed. The latter are the cluster-scoped
	// kinds that the manifests define.
	namespaced, ownKinds []schema.GroupVersionKind
	hasNodes             bool
}

// created is an object that racelab, or a client behind its gate, has made.
type created struct {
	key string
	uid types.UID
}

// UseExisting makes the cluster in the kubeconfig serve every session, and installs
// the manifests that it lacks. Call Close even if it fails.
func (p *Pool) UseExisting(ctx context.Context, kubeconfig string) error {
	if p.config.HasWebhooks() {
		return errors.New("an existing cluster cannot call webhooks on this machine, and they would apply to all of it; " +
			"list the CRDs alone under manifests, and turn the operator's webhooks off")
	}
	admin, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("read %s: %w", kubeconfig, err)
	}
	admin.QPS, admin.WarningHandler = -1, rest.NoWarnings{}
	x := &existing{admin: admin}
	if x.client, err = newClient(admin); err != nil {
		return err
	}
	p.existing, p.slots, p.withheld = x, make(chan struct{}, 1), 0
	nodes, err := x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("reach the cluster in %s: %w", kubeconfig, err)
	}
	x.hasNodes = len(nodes.Items) > 0
	for _, o := range inOrder(p.config.Manifests) {
		if err := x.install(ctx, p.config, o); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	x.namespaced, _, err = x.watchable()
	return err
}

func (x *existing) install(ctx context.Context, c *config.Config, o manifests.Object) error {
	place, err := x.locate(plan.TargetOf(o), ownNamespace)
	if err != nil {
		return err
	}
	if isPerRun(c, o, place) {
		x.perRun = append(x.perRun, o)
		return nil
	}
	exists, err := place.exists(ctx, o.GetName())
	if err == nil && !exists {
		// A write that is given up half-way could leave an object that nothing removes.
		var stored *unstructured.Unstructured
		if stored, err = place.put(context.WithoutCancel(ctx), o); err == nil {
			x.installed = append(x.installed, created{place.key, stored.GetUID()})
		}
	}
	if kind, isCRD := o.Stored(); isCRD && err == nil {
		return x.admitKind(ctx, kind, o.DefinesClusterScoped())
	}
	return err
}

// admitKind waits until a custom kind is served. The gate cannot hide
// cluster-scoped objects from the operator, so there must be none.
func (x *existing) admitKind(ctx context.Context, kind schema.GroupVersionKind, clusterScoped bool) error {
	var place located
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (_ bool, err error) {
		place, err = x.locate(plan.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, "")
		if meta.IsNoMatchError(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil || !clusterScoped {
		return err
	}
	x.ownKinds = append(x.ownKinds, kind)
	list, err := place.List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil && len(list.Items) > 0 {
		return fmt.Errorf("the cluster has its own %s %q, which the operator under test would act on; use another cluster", kind.Kind, list.Items[0].GetName())
	}
	return err
}

// uninstall goes on after ctx has ended. It leaves a CRD or a Namespace in which
// somebody else has put objects meanwhile, since those would go with it.
func (x *existing) uninstall(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var err error
	for _, o := range slices.Backward(x.installed) {
		if other := x.contentOf(ctx, o.key); other != "" {
			err = errors.Join(err, fmt.Errorf("%s stays, since it holds %s, which racelab did not create", o.key, other))
		} else {
			err = errors.Join(err, x.removeAndWait(ctx, o))
		}
	}
	if err != nil {
		return fmt.Errorf("remove the manifests from the existing cluster: %w", err)
	}
	return nil
}

// removeAndWait returns once the object is gone. The server clears a CRD in its own
// time, and the next run would take one that is on its way out for the user's.
func (x *existing) removeAndWait(ctx context.Context, o created) error {
	objects, err := x.objectsAt(o.key)
	if err != nil {
		return err
	}
	if err := x.remove(ctx, o.key, o.uid); err != nil {
		return err
	}
	_, _, name := splitKey(o.key)
	if err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		left, err := objects.Get(ctx, name, metav1.GetOptions{})
		return err != nil || left.GetUID() != o.uid, ignoreGone(err)
	}); err != nil {
		return fmt.Errorf("wait until %s is gone: %w", o.key, err)
	}
	return nil
}

// contentOf names an object that the deletion of a CRD or Namespace would take along, or is "".
func (x *existing) contentOf(ctx context.Context, key string) string {
	var collections []dynamic.ResourceInterface
	switch resource, _, name := splitKey(key); resource {
	case crdResource:
		if objects, err := x.objectsAt(name + "//"); err == nil {
			collections = append(collections, objects)
		}
	case "namespaces":
		for _, kind := range x.namespaced {
			if place, err := x.locate(plan.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, name); err == nil {
				collections = append(collections, place)
			}
		}
	}
	for _, objects := range collections {
		list, err := objects.List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		for _, item := range list.Items {
			if !isClustersOwn(item) && item.GetDeletionTimestamp() == nil && len(item.GetOwnerReferences()) == 0 {
				return item.GetKind() + " " + item.GetName()
			}
		}
	}
	return ""
}

// isClustersOwn spots what Kubernetes puts into every namespace.
func isClustersOwn(o unstructured.Unstructured) bool {
	return o.GetAPIVersion() == "v1" && (o.GetKind() == "ServiceAccount" && o.GetName() == "default" || o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt")
}

func (s *Session) enterExisting(ctx context.Context) error {
	x := s.pool.existing
	s.admin, s.perRun = x.client, x.perRun
	// A namespace whose creation is given up half-way could not be removed.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	joined, err := s.site.ExistingKubernetes(creating, x.admin)
	if err != nil {
		return err
	}
	s.Kubernetes = joined
	if err := s.Observe(ctx, x.namespaced...); err != nil {
		return err
	}
	if s.exclusive {
		err = s.Observe(ctx, x.ownKinds...)
	}
	if err == nil && !x.hasNodes {
		if s.pods, err = kubelet.Start(x.admin, s.Namespace, onLoopback.pods, nil); err == nil {
			s.pods.Watch()
		}
	}
	return err
}

// claim lets a step write outside its namespace only an object that the run makes.
func (s *Session) claim(ctx context.Context, place located, target plan.Target) error {
	if place.namespace != "" {
		return fmt.Errorf("in an existing cluster, steps stay in the run's namespace; remove \"namespace: %s\"", place.namespace)
	}
	s.createdMu.Lock()
	defer s.createdMu.Unlock()
	if slices.ContainsFunc(s.created, func(o created) bool { return o.key == place.key }) {
		return nil
	}
	exists, err := place.exists(ctx, target.Name)
	if exists {
		return fmt.Errorf("%s is the existing cluster's own, so no step may change it", target)
	}
	return err
}

// clearExisting removes the run's namespace, and what its clients created elsewhere.
// What another client has put into the namespace is deleted with it, but keeps its finalizers.
func (s *Session) clearExisting(ctx context.Context) error {
	elsewhere := slices.DeleteFunc(s.createdByClients(), func(o created) bool {
		_, namespace, _ := splitKey(o.key)
		return namespace == s.Namespace
	})
	x, objects := s.pool.existing, slices.Concat(s.created, elsewhere)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	// Nothing can be created in a namespace that is being deleted.
	if err := x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Delete(ctx, s.Namespace, metav1.DeleteOptions{}); err != nil {
		return ignoreGone(err)
	}
	written, isHeld := s.writtenInNamespace(), false
	unobserved := []schema.GroupVersionKind{{Version: "v1", Kind: "Event"}, {Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}}
	for _, kind := range slices.Concat(x.namespaced, unobserved) {
		place, err := x.locate(plan.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, s.Namespace)
		if err != nil {
			return err
		}
		list, err := place.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			key := place.key + item.GetName()
			if len(item.GetFinalizers()) == 0 || written[key] {
				objects = append(objects, created{key, item.GetUID()})
				continue
			}
			isHeld = true
			if err := ignoreGone(place.Delete(ctx, item.GetName(), metav1.DeleteOptions{})); err != nil {
				return err
			}
		}
	}
	if !isHeld {
		objects = append(objects, created{key: kubewire.Key("namespaces", "", s.Namespace)})
	}
	var err error
	for _, o := range objects {
		err = errors.Join(err, x.remove(ctx, o.key, o.uid))
	}
	return err
}

// writtenInNamespace has the keys of the objects in the run's namespace that the run created.
func (s *Session) writtenInNamespace() map[string]bool {
	keys := map[string]bool{}
	for _, o := range s.perRun {
		if place, err := s.admin.locate(plan.TargetOf(o), s.Namespace); err == nil {
			resource, _, name := splitKey(place.key)
			keys[kubewire.Key(resource, s.Namespace, name)] = true
		}
	}
	s.site.Recorder.View(func(h *history.History) {
		existed := map[string]bool{}
		for _, e := range h.Events {
			if e.Change != nil {
				existed[e.Change.Key] = !e.Change.Deleted
			}
			// An apply is a patch that creates what does not exist.
			if c := e.Call; c != nil && c.Commits && c.Subresource == "" && (c.Verb == "create" || c.Verb == "patch" && !existed[c.Key]) {
				result := h.Operation(e.Seq).Result
				keys[c.Key] = keys[c.Key] || result.Outcome != history.Failed
				for _, record := range result.Records {
					keys[record.Key] = true
				}
			}
		}
	})
	return keys
}
