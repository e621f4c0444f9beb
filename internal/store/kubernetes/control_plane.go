package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

const crdResource = "customresourcedefinitions.apiextensions.k8s.io"

// controlPlane is a control plane with the manifests applied. It has one observer of
// all kinds, from whose history each session copies its own changes.
type controlPlane struct {
	client
	site       *fixtures.Site
	kubernetes *fixtures.Kubernetes
	webhooks   *fixtures.Webhooks
	// perRun are the manifests that each session applies for itself.
	perRun []manifests.Object
	// installed has the keys of what was there before any session.
	installed map[string]bool
	// finished has the namespaces of past exclusive sessions.
	finished sync.Map
	observed []schema.GroupKind
}

func (p *Pool) startPlane(ctx context.Context) (*controlPlane, error) {
	site, err := p.host.NewSite(history.NewRecorder(io.Discard, history.Header{}), p.nextLogDir())
	if err != nil {
		return nil, err
	}
	started := &controlPlane{site: site, installed: map[string]bool{}}
	if err := started.start(ctx, p.config); err != nil {
		return nil, errors.Join(err, site.Close(ctx))
	}
	return started, nil
}

func (p *controlPlane) start(ctx context.Context, c *config.Config) (err error) {
	options := fixtures.KubernetesOptions{Dedicated: true}
	var controllers []string
	if len(c.Accounts) > 0 {
		options.Flags, controllers = []string{"--authorization-mode=RBAC"}, []string{"clusterrole-aggregation"}
	}
	if p.kubernetes, err = p.site.Kubernetes(ctx, options); err != nil {
		return err
	}
	if p.client, err = newClient(p.kubernetes.Admin()); err != nil {
		return err
	}
	if c.HasWebhooks() {
		if p.webhooks, err = p.kubernetes.Webhooks(ctx); err != nil {
			return err
		}
	}
	for _, o := range inOrder(c.Manifests) {
		if o.HasWebhooks() {
			o = o.WithWebhooksAt(p.webhooks.Address, p.webhooks.Certificate)
		}
		if err := p.install(ctx, c, o); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	for _, controller := range c.Cluster.Controllers {
		controllers = append(controllers, string(controller))
	}
	if _, err := p.kubernetes.RunControllers(ctx, controllers...); err != nil {
		return err
	}
	if err := awaitAggregation(ctx, p.kubernetes.Admin(), c); err != nil {
		return err
	}
	if err := p.observeNewKinds(ctx, c.Manifests); err != nil {
		return err
	}
	for _, record := range p.contents() {
		p.installed[record.Key] = true
	}
	return nil
}

// inOrder puts first what other objects need.
func inOrder(objects []manifests.Object) []manifests.Object {
	rank := func(o manifests.Object) int {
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
	for _, kind := range slices.Concat(namespaced, clusterScoped) {
		if slices.Contains(p.observed, kind.GroupKind()) {
			continue
		}
		for _, o := range objects {
			if stored, ok := o.Stored(); ok && stored.GroupKind() == kind.GroupKind() {
				kind = stored
			}
		}
		if err := p.kubernetes.Observe(ctx, kind); err != nil {
			return err
		}
		p.observed = append(p.observed, kind.GroupKind())
	}
	return nil
}

func (p *controlPlane) contents() (records []history.Record) {
	p.site.Recorder.View(func(h *history.History) { records = h.Contents(history.Kubernetes, "") })
	return records
}

// isSystem spots what the control plane keeps for itself, some of it late.
func isSystem(key string) bool {
	resource, namespace, name := splitKey(key)
	return strings.HasPrefix(namespace, "kube-") && resource == "configmaps" && strings.Contains(name, "apiserver") ||
		key == "services/default/kubernetes" || resource == "namespaces" && (name == "default" || strings.HasPrefix(name, "kube-")) ||
		resource == "priorityclasses.scheduling.k8s.io" && strings.HasPrefix(name, "system-") ||
		resource == "clustertrustbundles.certificates.k8s.io" && strings.HasPrefix(name, "kubernetes.io:")
}

// reset removes all that an exclusive session left, namespaces last.
func (p *controlPlane) reset(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		var keys, namespaces []string
		for _, record := range p.contents() {
			switch {
			case p.installed[record.Key] || isSystem(record.Key):
			case strings.HasPrefix(record.Key, "namespaces/"):
				namespaces = append(namespaces, record.Key)
			default:
				keys = append(keys, record.Key)
			}
		}
		if len(keys) == 0 {
			keys = namespaces
		}
		for _, key := range keys {
			if err := p.remove(ctx, key, ""); err != nil {
				return false, fmt.Errorf("remove %s: %w", key, err)
			}
		}
		return len(keys) == 0, nil
	})
}
