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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// existing is a cluster of the user's. What is already in it is never changed:
// a manifest that exists is left as it is, and a step that names such an object
// is refused.
type existing struct {
	client
	admin  *rest.Config
	perRun []manifests.Object
	// installed has the keys of the manifests that were missing, in order.
	installed []string
	// namespaced and ownKinds are observed. The latter are the cluster-scoped
	// kinds that the manifests define.
	namespaced, ownKinds []schema.GroupVersionKind
	hasNodes             bool
}

// UseExisting makes the cluster in the kubeconfig serve every visit, and installs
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
	p.existing, p.turns = x, make(chan struct{}, 1)
	nodes, err := x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("reach the cluster in %s: %w", kubeconfig, err)
	}
	x.hasNodes = len(nodes.Items) > 0
	for _, o := range inOrder(p.config.Manifests) {
		if err := x.install(ctx, o); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	x.namespaced, _, err = x.watchable()
	return err
}

func (x *existing) install(ctx context.Context, o manifests.Object) error {
	place, err := x.locate(targetOf(o), ownNamespace)
	if err != nil {
		return err
	}
	if isPerRun(o, place) {
		x.perRun = append(x.perRun, o)
		return nil
	}
	exists, err := place.exists(ctx, o.GetName())
	if err == nil && !exists {
		x.installed = append(x.installed, place.key)
		err = place.put(ctx, o)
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
		place, err = x.locate(config.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, "")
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

// removeAll goes on after ctx has ended.
func (x *existing) removeAll(ctx context.Context, keys []string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var err error
	for _, key := range keys {
		err = errors.Join(err, x.remove(ctx, key))
	}
	return err
}

func (x *existing) uninstall(ctx context.Context) error {
	slices.Reverse(x.installed)
	if err := x.removeAll(ctx, x.installed); err != nil {
		return fmt.Errorf("remove the manifests from the existing cluster: %w", err)
	}
	return nil
}

func (v *Visit) enterExisting(ctx context.Context) error {
	x := v.pool.existing
	v.admin, v.perRun = x.client, x.perRun
	// A namespace whose creation is given up half-way could not be removed.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	joined, err := v.site.ExistingKubernetes(creating, x.admin)
	if err != nil {
		return err
	}
	v.Kubernetes = joined
	if err := v.Observe(ctx, x.namespaced...); err != nil {
		return err
	}
	if v.exclusive {
		err = v.Observe(ctx, x.ownKinds...)
	}
	if err == nil && !x.hasNodes {
		v.pods, err = fixtures.SimulatePods(x.admin, v.Namespace)
	}
	return err
}

// claim lets a step write outside its namespace only an object that the run makes.
func (v *Visit) claim(ctx context.Context, place located, target config.Target) error {
	if place.namespace != "" {
		return fmt.Errorf("in an existing cluster, steps stay in the run's namespace; remove \"namespace: %s\"", place.namespace)
	}
	if slices.Contains(v.created, place.key) {
		return nil
	}
	if exists, err := place.exists(ctx, target.Name); err != nil {
		return err
	} else if exists {
		return fmt.Errorf("%s is the existing cluster's own, so no step may change it", target)
	}
	if target.Name != "" {
		v.created = append(v.created, place.key)
	}
	return nil
}

// clearExisting removes the run's namespace, and what its clients created elsewhere.
func (v *Visit) clearExisting(ctx context.Context) error {
	x, keys := v.pool.existing, slices.Concat(v.created, v.createdElsewhere())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	// Nothing can be created in a namespace that is being deleted.
	if err := x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Delete(ctx, v.Namespace, metav1.DeleteOptions{}); err != nil {
		return ignoreGone(err)
	}
	unobserved := []schema.GroupVersionKind{{Version: "v1", Kind: "Event"}, {Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}}
	for _, kind := range slices.Concat(x.namespaced, unobserved) {
		place, err := x.locate(config.Target{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, v.Namespace)
		if err != nil {
			return err
		}
		list, err := place.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			keys = append(keys, place.key+item.GetName())
		}
	}
	return x.removeAll(ctx, append(keys, kubewire.Key("namespaces", "", v.Namespace)))
}
