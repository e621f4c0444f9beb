package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

// User is the name in a history of the client that takes the steps.
const User = "user"

// ErrNotAlone means that a visit to a shared control plane went beyond its
// namespace. It must be made again, as an exclusive one.
var ErrNotAlone = errors.New("the run goes beyond its namespace, and needs a control plane to itself")

// Visit is one run's use of a cluster. Every change that the run causes, to any
// kind, goes into its site's history.
type Visit struct {
	*fixtures.Kubernetes
	// Webhooks is nil if the manifests declare none.
	Webhooks *fixtures.Webhooks

	pool      *Pool
	site      *fixtures.Site
	plane     *plane // nil in an existing cluster
	exclusive bool
	hasTurn   bool
	// admin is for setting up. user passes the gate.
	admin, user client
	pods        *fixtures.Pods
	perRun      []manifests.Object
	feed        *feed
	// spoilt tells that the run changed what no sweep restores.
	spoilt atomic.Bool
	// created has the keys of the cluster-scoped objects that steps made in an
	// existing cluster.
	created []string
}

// Visit gives the site a namespace. Call Leave even if it fails.
func (p *Pool) Visit(ctx context.Context, site *fixtures.Site, exclusive bool) (*Visit, error) {
	v := &Visit{pool: p, site: site, exclusive: exclusive}
	if exclusive {
		select {
		case p.turns <- struct{}{}:
			v.hasTurn = true
		case <-ctx.Done():
			return v, context.Cause(ctx)
		}
	}
	enter := v.enterPlane
	if p.existing != nil {
		enter = v.enterExisting
	}
	if err := enter(ctx); err != nil {
		return v, err
	}
	gated, err := v.Config(ctx, User)
	if err != nil {
		return v, err
	}
	v.user = v.admin
	v.user.dynamic, err = dynamic.NewForConfig(gated)
	return v, err
}

func (v *Visit) enterPlane(ctx context.Context) (err error) {
	if v.exclusive {
		v.plane, err = v.pool.takeIdleOrStart(ctx)
	} else {
		v.plane, err = v.pool.sharedPlane(ctx)
	}
	if err != nil {
		return err
	}
	if v.Kubernetes, err = v.site.Join(ctx, v.plane.kubernetes, v.exclusive); err != nil {
		return errors.Join(v.Err(), err)
	}
	v.admin, v.Webhooks, v.perRun = v.plane.client, v.plane.webhooks, v.plane.perRun
	v.feed = startFeed(v.plane.site.Recorder, v.take)
	scope := v.Namespace
	if v.exclusive {
		scope = ""
	}
	v.pods, err = fixtures.SimulatePods(v.Admin(), scope)
	return err
}

// take records a change of the control plane, if it is this run's.
func (v *Visit) take(change history.Change) {
	resource, namespace, name := splitKey(change.Key)
	if resource == "namespaces" {
		namespace = name
	}
	_, retired := v.plane.retired.Load(namespace)
	if retired || !v.exclusive && namespace != v.Namespace {
		return
	}
	if v.plane.furniture[change.Key] || resource == crdResource {
		v.spoilt.Store(true)
	}
	if resource != crdResource && (resource != "namespaces" || name != v.Namespace) {
		v.site.Recorder.Add(history.Event{Change: &change})
	}
}

// Sync returns once all that the control plane has committed is in the history.
// In an existing cluster, the site's own Sync does that.
func (v *Visit) Sync(ctx context.Context) error {
	if v.feed == nil {
		return nil
	}
	defer v.feed.flush()
	return v.plane.site.Sync(ctx)
}

// Err returns why the control plane has failed, or nil.
func (v *Visit) Err() error {
	if v.plane == nil {
		return nil
	}
	return v.plane.site.Err()
}

// Install applies the manifests that belong to this run.
func (v *Visit) Install(ctx context.Context, variables config.Variables) error {
	for _, o := range v.perRun {
		if err := v.apply(ctx, v.admin, o, variables); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	return nil
}

// ObserveNewKinds follows the kinds of any CRDs that the run has installed.
func (v *Visit) ObserveNewKinds(ctx context.Context) error {
	if !v.spoilt.Load() {
		return nil
	}
	return v.plane.observeNewKinds(ctx, nil)
}

// Strayed reports whether a client's call shows that the run cannot share a
// control plane: it writes outside the namespace, or the gate has narrowed a
// read that should have seen some of the manifests.
func (v *Visit) Strayed(call history.Call) bool {
	if v.exclusive || call.Store != history.Kubernetes {
		return false
	}
	if call.Commits {
		return call.Namespace != v.Namespace && (call.Kind != "namespaces" || call.Name != v.Namespace) && !strings.HasPrefix(call.Kind, "events")
	}
	// Every installation has these, and they are for the cluster, not for the operator.
	plumbing := call.Kind == "services" || call.Kind == "serviceaccounts" || strings.HasSuffix(call.Kind, ".rbac.authorization.k8s.io")
	if v.plane == nil || !call.Prefix || call.Namespace != v.Namespace || plumbing {
		return false
	}
	for key := range v.plane.furniture {
		if resource, namespace, _ := splitKey(key); resource == call.Kind && namespace != "" && !isSystem(key) {
			return true
		}
	}
	return false
}

// locate finds a step's object, if the run may write it.
func (v *Visit) locate(ctx context.Context, as client, target config.Target, variables config.Variables) (located, error) {
	target.Namespace = variables.Expand(target.Namespace)
	target.Name = variables.Expand(target.Name)
	place, err := as.locate(target, v.Namespace)
	switch {
	case err != nil || place.namespace == v.Namespace:
		return place, err
	case !v.exclusive:
		return place, ErrNotAlone
	case v.plane == nil:
		return place, v.claim(ctx, place, target)
	}
	return place, v.admin.ensureNamespace(ctx, place.namespace)
}

func (v *Visit) apply(ctx context.Context, as client, o manifests.Object, variables config.Variables) error {
	expanded, _ := variables.ExpandJSON(o.Object).(map[string]any)
	o.Unstructured = &unstructured.Unstructured{Object: expanded}
	place, err := v.locate(ctx, as, targetOf(o), variables)
	if err != nil {
		return err
	}
	return place.put(ctx, o)
}

// Do takes an apply, patch, delete or finish step.
func (v *Visit) Do(ctx context.Context, step config.Step, variables config.Variables) error {
	for _, o := range step.Apply {
		if err := v.apply(ctx, v.user, o, variables); err != nil {
			return err
		}
	}
	switch {
	case step.Patch != nil:
		return v.patch(ctx, *step.Patch, variables)
	case step.Delete != nil:
		place, err := v.locate(ctx, v.user, *step.Delete, variables)
		if err != nil {
			return err
		}
		return place.Delete(ctx, variables.Expand(step.Delete.Name), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	case step.Finish != nil && v.pods == nil:
		return errors.New("this cluster has nodes, so its pods are real and cannot be told to finish")
	case step.Finish != nil:
		selectors := metav1.ListOptions{LabelSelector: step.Finish.Selector}
		if step.Finish.Name != "" {
			selectors.FieldSelector = fields.OneTermEqualSelector("metadata.name", step.Finish.Name).String()
		}
		return v.pods.Finish(ctx, selectors, corev1.PodPhase(step.Finish.Phase))
	}
	return nil
}

func (v *Visit) patch(ctx context.Context, patch config.Patch, variables config.Variables) error {
	place, err := v.locate(ctx, v.user, patch.Target, variables)
	if err != nil {
		return err
	}
	kind, body := types.MergePatchType, patch.Merge
	if body == nil {
		kind, body = types.JSONPatchType, patch.JSON
	}
	options := metav1.PatchOptions{FieldManager: "racelab", FieldValidation: metav1.FieldValidationStrict}
	_, err = place.Patch(ctx, variables.Expand(patch.Name), kind, history.ValueOf(variables.ExpandJSON(body.Value)), options, strings.Fields(patch.Subresource)...)
	return err
}

// Resource returns the name that a history gives the target's kind.
func (v *Visit) Resource(target config.Target) (string, error) {
	place, err := v.admin.locate(target, v.Namespace)
	resource, _, _ := splitKey(place.key)
	return resource, err
}

// Leave ends the visit. Close the site first, so that the operator is gone.
func (v *Visit) Leave(ctx context.Context) error {
	if v.hasTurn {
		defer func() { <-v.pool.turns }()
	}
	if v.feed != nil {
		v.feed.stop()
	}
	if v.pods != nil {
		v.pods.Stop()
	}
	if v.Webhooks != nil {
		v.Webhooks.Route(nil)
	}
	switch {
	case v.plane != nil && v.exclusive:
		if v.Kubernetes != nil {
			v.plane.retired.Store(v.Namespace, true)
		}
		spoilt := v.spoilt.Load()
		// No observer follows Leases, so the sweep would leave the next operator a rival.
		for _, key := range v.createdElsewhere() {
			spoilt = spoilt || strings.HasPrefix(key, "leases.") && v.admin.remove(ctx, key) != nil
		}
		return v.pool.giveBack(ctx, v.plane, spoilt)
	case v.plane == nil && v.Kubernetes != nil:
		if err := v.clearExisting(ctx); err != nil {
			return fmt.Errorf("clear the namespace %s of the existing cluster: %w", v.Namespace, err)
		}
	}
	return nil
}

// createdElsewhere returns the keys of what the run's clients created outside its
// namespace.
func (v *Visit) createdElsewhere() (keys []string) {
	v.site.Recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			isCreate := op.Store == history.Kubernetes && op.Verb == "create" && op.Subresource == ""
			if isCreate && op.Namespace != v.Namespace && op.Result.Committed && len(op.Result.Records) == 1 {
				keys = append(keys, op.Result.Records[0].Key)
			}
		}
	})
	return keys
}

// NeedsExclusive reports whether the config and the steps are known, before any
// run, to reach beyond one namespace.
func NeedsExclusive(c *config.Config, steps []config.Step) bool {
	return c.HasWebhooks() || slices.ContainsFunc(steps, func(step config.Step) bool {
		return slices.ContainsFunc(step.Targets(), func(target config.Target) bool {
			return target.Namespace != "" && target.Namespace != ownNamespace || slices.ContainsFunc(c.Manifests, func(o manifests.Object) bool {
				stored, ok := o.Stored()
				return ok && stored.Kind == target.Kind && o.DefinesClusterScoped()
			})
		})
	})
}
