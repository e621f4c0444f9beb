package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/server/apiserver"
	"github.com/racelab/racelab/internal/server/kubelet"
)

const crdResource = "customresourcedefinitions.apiextensions.k8s.io"

// controlPlane is a control plane with the manifests applied. It has one observer of
// all kinds, which hands each change to the session that it belongs to.
type controlPlane struct {
	client
	site       *fixtures.Site
	kubernetes *fixtures.Kubernetes
	webhooks   *fixtures.Webhooks
	// second is nil unless it has parts to strike.
	second *fixtures.APIServer
	// hosts are the names of the Services for which the webhooks' stand-in has a certificate.
	hosts []string
	// perRun are the manifests that each session applies for itself.
	perRun []manifests.Object
	// installed has what was there before any session.
	installed map[string]*history.Record
	// life ends when the control plane is closed, or fails.
	life     context.Context
	contents contents
	// sessions has each by its namespace, or an exclusive one by "".
	sessions sync.Map
	// finished has the namespaces of past sessions, and sweeps those that have changed.
	finished sync.Map
	sweeps   workqueue.TypedInterface[string]

	controllers *fixtures.Server
	observed    []schema.GroupKind
	// uncollected has the resources that came after the collector's start.
	uncollected  []string
	endpoints    sync.Once
	endpointsErr error
}

// startPlane gives one with parts a second API server, and three members of etcd.
func (p *Pool) startPlane(ctx context.Context, withParts bool) (*controlPlane, error) {
	site, err := p.host.NewSite(history.NewRecorder(io.Discard, history.Header{}), p.nextLogDir())
	if err != nil {
		return nil, err
	}
	started := &controlPlane{site: site, installed: map[string]*history.Record{}, contents: contents{objects: map[string]map[string]history.Record{}}}
	// Closing the site ends it, and client-go would log each call that is then cut short.
	started.life, _ = site.Context(logr.NewContext(context.Background(), logr.Discard()))
	started.sweeps = started.startSweepers(started.life)
	if p.config.HasPods() || p.config.HasRealPods() {
		if err := backstage.Of(site).TunnelServices(ctx); err != nil {
			return nil, errors.Join(err, site.Close(ctx))
		}
	}
	if err := started.start(ctx, p.config, p.addresses, withParts); err != nil {
		return nil, errors.Join(err, site.Close(ctx))
	}
	if withParts {
		if err := started.startSecond(ctx, p.config); err != nil {
			return nil, errors.Join(err, site.Close(ctx))
		}
	}
	return started, nil
}

func (p *controlPlane) start(ctx context.Context, c *config.Config, ranges addresses, withParts bool) (err error) {
	// Events are not swept with their namespace, so they must expire.
	options := fixtures.KubernetesOptions{Services: ranges.services, Direct: true, Flags: []string{"--event-ttl=5m"}}
	if withParts {
		options.EtcdMembers = 3
	}
	if len(c.Accounts) > 0 {
		options.Flags = append(options.Flags, "--authorization-mode=RBAC")
	}
	if c.HasRealPods() {
		options.Flags = append(options.Flags, apiserver.RealPodFlags()...)
	}
	if p.kubernetes, err = p.site.Kubernetes(ctx, options); err != nil {
		return err
	}
	if p.client, err = newClient(p.kubernetes.Admin()); err != nil {
		return err
	}
	if err := kubelet.Register(ctx, p.kubernetes.Admin(), ranges.pods, c.Cluster.Nodes); err != nil {
		return fmt.Errorf("create the node: %w", err)
	}
	if err := p.addDefaultClass(ctx, c); err != nil {
		return err
	}
	if err := p.startWebhooks(ctx, c); err != nil {
		return err
	}
	if err := p.installAll(ctx, c); err != nil {
		return err
	}
	// The first read of a custom kind fills its cache, and is told to come back in a second. So the observer goes first.
	if err := p.observeNewKinds(ctx, c.Manifests); err != nil {
		return err
	}
	if p.controllers, err = p.kubernetes.RunControllers(ctx, controllersOf(c)...); err != nil {
		return err
	}
	if err := awaitAggregation(ctx, p.kubernetes.Admin(), c); err != nil {
		return err
	}
	if err := p.site.Sync(ctx); err != nil {
		return err
	}
	if err := p.startWorkloads(ctx, c, ranges); err != nil {
		return err
	}
	for _, record := range slices.DeleteFunc(p.contents.all(), isStandard) {
		p.installed[record.Key] = &record
	}
	return nil
}

// callsAtOnce keeps the API server busy while a control plane starts.
const callsAtOnce = 8

// installAll takes the CRDs side by side, since each is waited for until it is served.
func (p *controlPlane) installAll(ctx context.Context, c *config.Config) error {
	objects := inOrder(slices.Concat(c.Manifests, c.OwnObjects))
	var defining errgroup.Group
	defining.SetLimit(callsAtOnce)
	defined := map[string]bool{}
	for _, o := range objects {
		install := func() error {
			if err := p.install(ctx, c, p.pointWebhooks(c, o)); err != nil {
				return o.Place.Errorf("apply %s: %w", o, err)
			}
			return nil
		}
		if o.IsCRD() && !defined[o.GetName()] {
			defined[o.GetName()] = true
			defining.Go(install)
			continue
		}
		if err := defining.Wait(); err != nil {
			return err
		}
		if err := install(); err != nil {
			return err
		}
	}
	return defining.Wait()
}

// inOrder puts first what other objects need.
func inOrder(objects []manifests.Object) []manifests.Object {
	rank := func(o manifests.Object) int {
		if o.HasWebhooks() && !o.IsCRD() { // It could be asked about the rest, and need its Service for that.
			return -2
		}
		return slices.Index([]string{"Namespace", "CustomResourceDefinition"}, o.GetKind())
	}
	return slices.SortedStableFunc(slices.Values(objects), func(a, b manifests.Object) int { return rank(b) - rank(a) })
}

func (p *controlPlane) install(ctx context.Context, c *config.Config, o manifests.Object) error {
	if o.IsCRD() {
		return p.kubernetes.Apply(ctx, history.ValueOf(o.Object))
	}
	place, err := p.locate(plan.TargetOf(o), ownNamespace)
	switch {
	case err != nil:
		return err
	case isPerRun(c, o, place):
		p.perRun = append(p.perRun, o)
		return nil
	}
	if err := p.ensureNamespace(ctx, place.namespace); err != nil {
		return err
	}
	if c.HasRealPods() && o.GetKind() == "Pod" {
		if err := p.addDefaultAccount(ctx, place.namespace); err != nil {
			return err
		}
	}
	_, err = place.put(ctx, o)
	return err
}

// ownNamespace stands for that of a session.
const ownNamespace = "${" + config.Namespace + "}"

func isPerRun(c *config.Config, o manifests.Object, place located) bool {
	return place.namespace == ownNamespace || !o.IsCRD() && c.UsesVariables(history.ValueOf(o.Object).String())
}

func (c client) ensureNamespace(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	namespace := manifests.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}}
	namespace.SetName(name)
	place, err := c.locate(plan.TargetOf(namespace), "")
	if err != nil {
		return err
	}
	if exists, err := place.exists(ctx, name); exists || err != nil {
		return err
	}
	_, err = place.put(ctx, namespace)
	return err
}

// observeNewKinds watches a custom kind in the version that is stored, which
// needs no conversion webhook, and so no operator.
func (p *controlPlane) observeNewKinds(ctx context.Context, objects []manifests.Object) error {
	namespaced, clusterScoped, err := p.watchable()
	if err != nil {
		return err
	}
	var following errgroup.Group
	following.SetLimit(callsAtOnce)
	for _, kind := range slices.Concat(namespaced, clusterScoped) {
		if slices.Contains(p.observed, kind.GroupKind()) {
			continue
		}
		for _, o := range objects {
			if stored, ok := o.Stored(); ok && stored.GroupKind() == kind.GroupKind() {
				kind = stored
			}
		}
		following.Go(func() error { return backstage.Of(p.kubernetes).Follow(ctx, p.take, kind) })
		p.observed = append(p.observed, kind.GroupKind())
	}
	return following.Wait()
}

// take is told of every change.
func (p *controlPlane) take(change history.Change) {
	p.contents.apply(change.Record)
	home := tenantOf(change.Record)
	if home != "" {
		p.sweeps.Add(home)
	}
	if _, finished := p.finished.Load(home); finished || home == p.kubernetes.Namespace || isSystem(change.Key) || isDerived(change.Record) {
		return
	}
	for _, scope := range slices.Compact([]string{home, ""}) {
		found, _ := p.sessions.Load(scope)
		if session, exists := found.(*Session); exists {
			session.take(change)
		}
	}
}

// isSystem spots what the control plane keeps for itself, some of it late.
func isSystem(key string) bool {
	resource, namespace, name := splitKey(key)
	return strings.HasPrefix(namespace, "kube-") && resource == "configmaps" && strings.Contains(name, "apiserver") ||
		key == "services/default/kubernetes" || resource == "namespaces" && (name == "default" || strings.HasPrefix(name, "kube-")) ||
		resource == "priorityclasses.scheduling.k8s.io" && strings.HasPrefix(name, "system-") ||
		resource == "clustertrustbundles.certificates.k8s.io" && strings.HasPrefix(name, "kubernetes.io:")
}
