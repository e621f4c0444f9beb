package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// ErrNotAlone means that a session to a shared control plane went beyond its
// namespace. It must be made again, as an exclusive one.
var ErrNotAlone = errors.New("the run goes beyond its namespace, and needs a control plane to itself")

// Session is one run's use of a cluster. Every change that the run causes, to any
// kind, goes into its site's history.
type Session struct {
	*fixtures.Kubernetes
	// Webhooks is nil if the manifests declare none, and no actor runs as in its pod.
	Webhooks *fixtures.Webhooks

	pool      *Pool
	site      *fixtures.Site
	plane     *controlPlane // nil in an existing cluster
	exclusive bool
	hasSlot   bool
	// fails tells that its control plane has parts to strike, and repairs has what puts those right.
	fails   bool
	repairs []func(context.Context) error
	// hold is nil unless the second API server's cache has been held.
	hold *toxics.EventHold
	// admin is for setting up. user passes the gate.
	admin, user client
	// pods is nil in an existing cluster. real is set if it starts containers.
	pods   *kubelet.Kubelet
	real   atomic.Pointer[realpods.Pods]
	perRun []manifests.Object
	// hasEndpoints tells that the run has asked for the endpoint controllers, and
	// definedKinds that it has changed a CRD since the observer last looked.
	hasEndpoints bool
	definedKinds atomic.Bool
	// editedAccounts has the keys of the default accounts that are in the history.
	editedAccounts sync.Map
	// dirty tells that the run changed what no reset restores.
	dirty        atomic.Bool
	dialWebhooks atomic.Pointer[WebhookDialer]
	// guard is nil unless the cluster is an existing one.
	guard *guard
}

// Open gives the site a namespace, and if it needs that, a control plane to itself.
func (p *Pool) Open(ctx context.Context, site *fixtures.Site, needs store.Needs) (store.Session, error) {
	s := &Session{pool: p, site: site, exclusive: needs.Exclusive, fails: needs.Fails == history.Kubernetes}
	if s.exclusive {
		if err := p.slots.take(ctx); err != nil {
			return s, err
		}
		s.hasSlot = true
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
	config, err := s.Config(ctx, name)
	if err != nil {
		return client{}, err
	}
	return s.admin.through(config)
}

// Servers implements [store.Session].
func (*Session) Servers() []string { return []string{"apiserver"} }

// Connect gives the namespace alone: a kubeconfig is a file, and has its own methods.
func (s *Session) Connect(context.Context, store.Client) (store.Connection, error) {
	return store.Connection{Variables: config.Variables{config.Namespace: s.Namespace}, Symbols: s.NodeSymbols()}, nil
}

// Skew does nothing, since runs share the cluster's counters.
func (*Session) Skew(context.Context, int) error { return nil }

func (s *Session) enterPlane(ctx context.Context) (err error) {
	if s.exclusive {
		s.plane, err = s.pool.takeIdleOrStart(ctx, s.fails)
	} else {
		s.plane, err = s.pool.sharedPlane(ctx)
	}
	if err != nil {
		return err
	}
	if s.Kubernetes, err = backstage.Of(s.site).Join(ctx, s.plane.kubernetes, s.exclusive); err != nil {
		return errors.Join(s.Err(), err)
	}
	s.admin, s.Webhooks, s.perRun = s.plane.client, s.plane.webhooks, s.plane.perRun
	options := kubelet.Options{Namespace: s.scope(), Addresses: s.pool.addresses.pods, Seen: &s.plane.contents, JobLull: jobLull(s.pool.config)}
	options.Nodes = s.pool.config.Cluster.Nodes
	if options.Runtime, err = s.startRealPods(ctx); err != nil {
		return err
	}
	if s.pods, err = kubelet.Start(s.Admin(), options); err != nil {
		return err
	}
	s.plane.sessions.Store(s.scope(), s)
	if s.exclusive { // The manifests may have pods and claims.
		for key := range s.plane.installed {
			resource, namespace, name := splitKey(key)
			s.notice(resource, cache.NewObjectName(namespace, name))
		}
	}
	return nil
}

// scope is the namespace whose changes are the run's, or "" for all.
func (s *Session) scope() string {
	if s.exclusive {
		return ""
	}
	return s.Namespace
}

// take records a change that is this run's.
func (s *Session) take(change history.Change) {
	resource, namespace, name := splitKey(change.Key)
	if _, isInstalled := s.plane.installed[change.Key]; isInstalled && change.Deleted || !isInstalled && resource == crdResource || s.spoilsPlane(change.Key) {
		s.dirty.Store(true)
	}
	if resource == crdResource {
		s.definedKinds.Store(true)
	} else if (resource != namespaceResource || name != s.Namespace) && s.isNews(change.Record) {
		s.site.Recorder.Add(history.Event{Change: &change})
	}
	s.notice(resource, cache.NewObjectName(namespace, name))
}

// Sync returns once all that the control plane has committed for this run is in the history.
// In an existing cluster, the site's own Sync does that.
func (s *Session) Sync(ctx context.Context) error {
	if s.plane == nil {
		return nil
	}
	return backstage.Of(s.plane.kubernetes).SyncNamespace(ctx, s.scope())
}

// Err returns why the control plane has failed, or which writes were kept from an existing cluster, or nil.
func (s *Session) Err() error {
	switch {
	case s.guard != nil:
		return s.guard.err()
	case s.RealPods() != nil:
		return cmp.Or(s.plane.site.Err(), s.RealPods().Err())
	case s.plane != nil:
		return s.plane.site.Err()
	}
	return nil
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

// NeedsToBeAlone reports whether a client's call shows that the run cannot share a
// control plane: it writes outside the namespace, or the gate has narrowed a
// read that should have seen some of the manifests.
func (s *Session) NeedsToBeAlone(call history.Call) bool {
	if s.exclusive || call.Store != history.Kubernetes {
		return false
	}
	if s.pool.startsAlone.Load() || call.Prefix && call.Kind == model.Leases && s.pool.config.HasPods() { // The gate keeps only single Leases apart.
		return true
	}
	if call.Commits {
		return call.Namespace != s.Namespace && (call.Kind != "namespaces" || call.Name != s.Namespace) && !isEvent(call.Kind)
	}
	if s.plane != nil && call.Prefix && call.Kind == volumeResource { // It would see those of other runs.
		return true
	}
	// Every installation has these, and they are for the cluster, not for the operator.
	plumbing := call.Kind == "services" || call.Kind == "serviceaccounts" || strings.HasSuffix(call.Kind, ".rbac.authorization.k8s.io")
	if s.plane == nil || !call.Prefix || call.Namespace != s.Namespace || plumbing {
		return false
	}
	for key, record := range s.plane.installed {
		if resource, namespace, _ := splitKey(key); resource == call.Kind && namespace != "" && !isSystem(key) && !isIssued(*record) {
			return true
		}
	}
	return false
}

// Close implements [store.Session].
func (s *Session) Close(ctx context.Context) (err error) {
	if s.hasSlot {
		defer s.pool.slots.release()
	}
	s.repair(ctx)
	if s.pods != nil {
		s.pods.Stop()
	}
	if s.RealPods() != nil {
		closing := s.RealPods().Close()
		defer func() { err = errors.Join(err, closing) }()
	}
	s.RouteWebhooks(nil)
	if s.plane != nil && s.Kubernetes != nil {
		s.plane.sessions.Delete(s.scope())
		// No observer follows Leases, and one that stayed would be the next operator's rival.
		for _, o := range s.createdByClients() {
			if resourceOf(o.key) == model.Leases && s.admin.remove(ctx, o.key, o.uid) != nil {
				s.dirty.Store(true)
			}
		}
		s.plane.discard(s.Namespace)
	}
	switch {
	case s.plane != nil && s.exclusive:
		return s.pool.release(ctx, s.plane, s.dirty.Load())
	case s.guard != nil:
		if err := s.guard.clear(ctx); err != nil {
			return fmt.Errorf("remove what the run made from the existing cluster: %w", err)
		}
		if s.guard.strayed.Load() { // It may have done so as it ended.
			return ErrNotAlone
		}
	}
	return nil
}

// createdByClients returns what the run's clients created.
func (s *Session) createdByClients() (objects []created) {
	s.site.Recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			isCreate := op.Store == history.Kubernetes && op.Verb == "create" && op.Subresource == ""
			if isCreate && op.Result.Committed && len(op.Result.Records) == 1 {
				objects = append(objects, created{op.Result.Records[0].Key, types.UID(model.ObjectOf(op.Result.Records[0]).Metadata.UID)})
			}
		}
	})
	return objects
}

// NeedsExclusive reports whether the config and the steps are known, before any
// run, to reach beyond one namespace. A conversion webhook does: the API server has
// one cache of each version, which stalls for all runs while one operator is down.
func NeedsExclusive(c *config.Config, steps []plan.Step) bool {
	converts := func(o manifests.Object) bool { return o.IsCRD() && o.HasWebhooks() }
	isVolume := func(o manifests.Object) bool { return o.GetKind() == "PersistentVolume" } // Only one run can claim it.
	if slices.ContainsFunc(c.Manifests, isVolume) || c.HasRealPods() {
		return true
	}
	return c.WritesOwnCA() || slices.ContainsFunc(c.Manifests, converts) || slices.ContainsFunc(steps, func(step plan.Step) bool {
		return slices.ContainsFunc(step.Targets(), func(target plan.Target) bool {
			return target.Namespace != "" && target.Namespace != ownNamespace || slices.ContainsFunc(c.Manifests, func(o manifests.Object) bool {
				stored, ok := o.Stored()
				return ok && stored.Kind == target.Kind && o.DefinesClusterScoped()
			})
		})
	})
}
