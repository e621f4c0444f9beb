package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// existing is a cluster of the user's. What is already in it is never changed: a
// manifest that exists is left as it is, and each write but a removal passes a [guard].
type existing struct {
	// client and admin pass no guard.
	client
	admin *rest.Config
	// basePath is that under which the API server is served, if any.
	basePath string
	// installer has made the manifests that were missing.
	installer *guard
	// refused has the refusals of all runs.
	refused refusals
	perRun  []manifests.Object
	// namespaced and ownKinds are observed. The latter are the cluster-scoped
	// kinds that the manifests define.
	namespaced, ownKinds []schema.GroupVersionKind
	hasNodes             bool

	// dependents has one of the user's objects for each kind of owner. It is nil until it is needed.
	dependentsMu sync.Mutex
	dependents   map[schema.GroupKind]string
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
	server, _, err := rest.DefaultServerUrlFor(admin)
	if err != nil {
		return fmt.Errorf("read %s: %w", kubeconfig, err)
	}
	x := &existing{admin: admin, basePath: strings.TrimSuffix(server.Path, "/")}
	x.installer = &guard{cluster: x}
	if x.client, err = newClient(admin); err != nil {
		return err
	}
	p.existing, p.slots = x, newSlots(1, 1)
	nodes, err := x.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("reach the cluster in %s: %w", kubeconfig, err)
	}
	x.hasNodes = len(nodes.Items) > 0
	installing, err := x.through(x.installer.config())
	if err != nil {
		return err
	}
	// If the installation fails, its removal must know what a namespace can hold.
	if x.namespaced, _, err = x.watchable(); err != nil {
		return err
	}
	for _, o := range inOrder(p.config.Manifests) {
		if err := x.install(ctx, installing, p.config, o); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	x.namespaced, _, err = x.watchable()
	return err
}

func (x *existing) install(ctx context.Context, as client, c *config.Config, o manifests.Object) error {
	place, err := as.locate(plan.TargetOf(o), ownNamespace)
	if err == nil && resourceOf(place.key) == clusterRoleResource {
		o, err = x.ungathered(ctx, o)
	}
	if err != nil {
		return err
	}
	if isPerRun(c, o, place) {
		x.perRun = append(x.perRun, o)
		return nil
	}
	exists, err := place.exists(ctx, o.GetName())
	if err == nil && !exists {
		_, err = place.put(ctx, o)
	}
	if kind, isCRD := o.Stored(); isCRD && err == nil {
		return x.admitKind(ctx, kind, o.DefinesClusterScoped())
	}
	return err
}

// ungathered returns a ClusterRole without the labels that would add its rules to the user's roles.
func (x *existing) ungathered(ctx context.Context, role manifests.Object) (manifests.Object, error) {
	keys, err := x.gatheringLabels(ctx, role.GetLabels(), x.installer.owns)
	role.Unstructured = role.DeepCopy()
	for _, key := range keys {
		unstructured.RemoveNestedField(role.Object, "metadata", "labels", key)
	}
	return role, err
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

// close removes the manifests. Its error names what any run was refused, so that no
// search ends as if all were well.
func (x *existing) close(ctx context.Context) error {
	err := x.installer.clear(ctx)
	if err != nil {
		err = fmt.Errorf("remove the manifests from the existing cluster: %w", err)
	}
	return errors.Join(x.refused.err(), err)
}

func (s *Session) enterExisting(ctx context.Context) (err error) {
	x := s.pool.existing
	s.guard, s.perRun = &guard{cluster: x}, x.perRun
	guarded := s.guard.config()
	if s.admin, err = x.through(guarded); err != nil {
		return err
	}
	if s.Kubernetes, err = backstage.Of(s.site).ExistingKubernetes(ctx, guarded); err != nil {
		return err
	}
	if !s.exclusive {
		s.guard.confinedTo.Store(&s.Namespace)
	}
	if err := s.Observe(ctx, x.namespaced...); err != nil {
		return err
	}
	if s.exclusive {
		err = s.Observe(ctx, x.ownKinds...)
	}
	if err == nil && !x.hasNodes {
		options := kubelet.Options{Namespace: s.Namespace, Addresses: onLoopback.pods, JobLull: jobLull(s.pool.config)}
		if s.pods, err = kubelet.Start(guarded, options); err == nil {
			s.pods.Watch()
		}
	}
	return err
}
