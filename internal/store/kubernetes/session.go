package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/model"
)

// ErrNotAlone means that a session to a shared control plane went beyond its
// namespace. It must be made again, as an exclusive one.
var ErrNotAlone = errors.New("the run goes beyond its namespace, and needs a control plane to itself")

// Session is one run's use of a cluster. Every change that the run causes, to any
// kind, goes into its site's history.
type Session struct {
	*fixtures.Kubernetes
	// Webhooks is nil if the manifests declare none.
	Webhooks *fixtures.Webhooks

	pool      *Pool
	site      *fixtures.Site
	plane     *controlPlane // nil in an existing cluster
	exclusive bool
	hasSlot   bool
	// admin is for setting up. user passes the gate.
	admin, user  client
	pods         *fixtures.Pods
	perRun       []manifests.Object
	subscription *subscription
	// dirty tells that the run changed what no reset restores.
	dirty atomic.Bool
	// created has the cluster-scoped objects that steps made in an existing cluster.
	createdMu sync.Mutex
	created   []created
}

// Open gives the site a namespace, and if exclusive is set, a control plane to itself.
func (p *Pool) Open(ctx context.Context, site *fixtures.Site, exclusive bool) (store.Session, error) {
	s := &Session{pool: p, site: site, exclusive: exclusive}
	if exclusive {
		select {
		case p.slots <- struct{}{}:
			s.hasSlot = true
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
	}
	enter := s.enterPlane
	if p.existing != nil {
		enter = s.enterExisting
	}
	if err := enter(ctx); err != nil {
		return s, err
	}
	var err error
	s.user, err = s.gated(ctx, traffic.User)
	return s, err
}

// gated returns a client whose calls are in the history under the given name.
func (s *Session) gated(ctx context.Context, name string) (client, error) {
	c := s.admin
	config, err := s.Config(ctx, name)
	if err == nil {
		c.dynamic, err = dynamic.NewForConfig(config)
	}
	return c, err
}

// Server implements [store.Session].
func (*Session) Server() string { return "apiserver" }

// Connect gives the namespace alone: a kubeconfig is a file, and has its own methods.
func (s *Session) Connect(context.Context, string, bool) (store.Connection, error) {
	return store.Connection{Variables: config.Variables{config.Namespace: s.Namespace}}, nil
}

// Skew does nothing, since runs share the cluster's counters.
func (*Session) Skew(context.Context, int) error { return nil }

func (s *Session) enterPlane(ctx context.Context) (err error) {
	if s.exclusive {
		s.plane, err = s.pool.takeIdleOrStart(ctx)
	} else {
		s.plane, err = s.pool.sharedPlane(ctx)
	}
	if err != nil {
		return err
	}
	if s.Kubernetes, err = s.site.Join(ctx, s.plane.kubernetes, s.exclusive); err != nil {
		return errors.Join(s.Err(), err)
	}
	s.admin, s.Webhooks, s.perRun = s.plane.client, s.plane.webhooks, s.plane.perRun
	s.subscription = subscribe(s.plane.site.Recorder, s.take)
	scope := s.Namespace
	if s.exclusive {
		scope = ""
	}
	s.pods, err = fixtures.SimulatePods(s.Admin(), scope)
	return err
}

// take records a change of the control plane, if it is this run's.
func (s *Session) take(change history.Change) {
	resource, namespace, name := splitKey(change.Key)
	if resource == "namespaces" {
		namespace = name
	}
	_, finished := s.plane.finished.Load(namespace)
	if finished || !s.exclusive && namespace != s.Namespace {
		return
	}
	if s.plane.installed[change.Key] || resource == crdResource {
		s.dirty.Store(true)
	}
	if resource != crdResource && (resource != "namespaces" || name != s.Namespace) {
		s.site.Recorder.Add(history.Event{Change: &change})
	}
}

// Sync returns once all that the control plane has committed is in the history.
// In an existing cluster, the site's own Sync does that.
func (s *Session) Sync(ctx context.Context) error {
	if s.subscription == nil {
		return nil
	}
	defer s.subscription.flush()
	return s.plane.site.Sync(ctx)
}

// Err returns why the control plane has failed, or nil.
func (s *Session) Err() error {
	if s.plane == nil {
		return nil
	}
	return s.plane.site.Err()
}

// Install applies the manifests that belong to this run.
func (s *Session) Install(ctx context.Context, variables config.Variables) error {
	for _, o := range s.perRun {
		if err := s.apply(ctx, s.admin, o, variables); err != nil {
			return o.Place.Errorf("apply %s: %w", o, err)
		}
	}
	return s.awaitGrants(ctx, variables)
}

// ObserveNewKinds follows the kinds of any CRDs that the run has installed.
func (s *Session) ObserveNewKinds(ctx context.Context) error {
	if !s.dirty.Load() {
		return nil
	}
	return s.plane.observeNewKinds(ctx, nil)
}

// NeedsToBeAlone reports whether a client's call shows that the run cannot share a
// control plane: it writes outside the namespace, or the gate has narrowed a
// read that should have seen some of the manifests.
func (s *Session) NeedsToBeAlone(call history.Call) bool {
	if s.exclusive || call.Store != history.Kubernetes {
		return false
	}
	if call.Commits {
		return call.Namespace != s.Namespace && (call.Kind != "namespaces" || call.Name != s.Namespace) && call.Kind != "events" && call.Kind != "events.events.k8s.io"
	}
	// Every installation has these, and they are for the cluster, not for the operator.
	plumbing := call.Kind == "services" || call.Kind == "serviceaccounts" || strings.HasSuffix(call.Kind, ".rbac.authorization.k8s.io")
	if s.plane == nil || !call.Prefix || call.Namespace != s.Namespace || plumbing {
		return false
	}
	for key := range s.plane.installed {
		if resource, namespace, _ := splitKey(key); resource == call.Kind && namespace != "" && !isSystem(key) {
			return true
		}
	}
	return false
}

// Close implements [store.Session].
func (s *Session) Close(ctx context.Context) error {
	if s.hasSlot {
		defer func() { <-s.pool.slots }()
	}
	if s.subscription != nil {
		s.subscription.stop()
	}
	if s.pods != nil {
		s.pods.Stop()
	}
	if s.Webhooks != nil {
		s.Webhooks.Route(nil)
	}
	switch {
	case s.plane != nil && s.exclusive:
		if s.Kubernetes != nil {
			s.plane.finished.Store(s.Namespace, true)
		}
		dirty := s.dirty.Load()
		// No observer follows Leases, so the reset would leave the next operator a rival.
		for _, o := range s.createdElsewhere() {
			dirty = dirty || strings.HasPrefix(o.key, model.Leases+"/") && s.admin.remove(ctx, o.key, o.uid) != nil
		}
		return s.pool.release(ctx, s.plane, dirty)
	case s.plane == nil && s.Kubernetes != nil:
		if err := s.clearExisting(ctx); err != nil {
			return fmt.Errorf("clear the namespace %s of the existing cluster: %w", s.Namespace, err)
		}
	}
	return nil
}

// createdElsewhere returns what the run's clients created outside its namespace.
func (s *Session) createdElsewhere() (objects []created) {
	s.site.Recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			isCreate := op.Store == history.Kubernetes && op.Verb == "create" && op.Subresource == ""
			if isCreate && op.Namespace != s.Namespace && op.Result.Committed && len(op.Result.Records) == 1 {
				objects = append(objects, created{op.Result.Records[0].Key, types.UID(model.ObjectOf(op.Result.Records[0]).Metadata.UID)})
			}
		}
	})
	return objects
}

// NeedsExclusive reports whether the config and the steps are known, before any
// run, to reach beyond one namespace.
func NeedsExclusive(c *config.Config, steps []plan.Step) bool {
	return c.HasWebhooks() || slices.ContainsFunc(steps, func(step plan.Step) bool {
		return slices.ContainsFunc(step.Targets(), func(target plan.Target) bool {
			return target.Namespace != "" && target.Namespace != ownNamespace || slices.ContainsFunc(c.Manifests, func(o manifests.Object) bool {
				stored, ok := o.Stored()
				return ok && stored.Kind == target.Kind && o.DefinesClusterScoped()
			})
		})
	})
}
