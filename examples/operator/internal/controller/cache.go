package controller

import (
	"context"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
	"github.com/racelab/racelab/examples/operator/internal/cloud"
)

const (
	finalizer  = "demo.example.com/clean-up"
	ownerLabel = "demo.example.com/owner"
)

// CacheReconciler gives each cache a password, a Service, a config, a warm-up
// Job, its members and, if it is persistent, a volume.
type CacheReconciler struct {
	client.Client
	// Live reads from the API server, past the informers' cache.
	Live client.Reader
	Bug  Bug
	// Cloud, if set, keeps a bucket for each cache.
	Cloud *cloud.Client
	// FirstRelease makes it act as that release did.
	FirstRelease bool

	written     map[types.UID]string // for FailedWrite
	provisioned map[types.UID]bool   // for Failover
	passwords   map[types.UID][]byte // for NewPassword
	configured  map[types.UID]string // for Flap
	restarted   map[types.UID]bool   // for NeedlessRestart
	finalizing  sync.Mutex           // for HeldLock
}

// SetupWithManager registers the controller.
func (r *CacheReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	r.written, r.provisioned = map[types.UID]string{}, map[types.UID]bool{}
	r.passwords, r.configured, r.restarted = map[types.UID][]byte{}, map[types.UID]string{}, map[types.UID]bool{}
	if r.Bug.Has(Failover) {
		var caches v1.CacheList
		if err := r.Live.List(ctx, &caches); err != nil {
			return err
		}
		for _, cache := range caches.Items {
			r.provisioned[cache.UID] = true
		}
	}
	builder := ctrl.NewControllerManagedBy(mgr).For(&v1.Cache{}).
		Owns(&corev1.Secret{}).Owns(&corev1.Service{}).Owns(&corev1.Pod{}).Owns(&batchv1.Job{})
	if !r.Bug.Has(Drift) {
		builder = builder.Owns(&corev1.ConfigMap{})
	}
	return builder.Complete(r)
}

// Reconcile moves one cache towards its spec.
func (r *CacheReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	err := r.reconcile(ctx, request)
	if err != nil && r.Bug.Has(NoBackOff) {
		return ctrl.Result{RequeueAfter: 20 * time.Millisecond}, nil //nolint:nilerr // That is the bug.
	}
	return ctrl.Result{}, err
}

func (r *CacheReconciler) reconcile(ctx context.Context, request ctrl.Request) error {
	if cached := (&v1.Cache{}); r.Bug.Has(TimeTravel) && r.Get(ctx, request.NamespacedName, cached) == nil && !cached.DeletionTimestamp.IsZero() {
		return r.finalize(ctx, cached)
	}
	cache := &v1.Cache{}
	if err := r.Live.Get(ctx, request.NamespacedName, cache); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !cache.DeletionTimestamp.IsZero() {
		if err := r.removeBucket(ctx, cache); err != nil {
			return err
		}
		return r.finalize(ctx, cache)
	}
	for _, step := range []func(context.Context, *v1.Cache) error{r.volume, r.bucket, r.access, r.config, r.migrate, r.warmUp, r.members, r.status} {
		if err := step(ctx, cache); err != nil {
			return err
		}
	}
	return nil
}

// ensure creates a child that the informers do not know. Its name is fixed, so
// doing that twice is harmless.
func (r *CacheReconciler) ensure(ctx context.Context, child client.Object) (created bool, err error) {
	found := child.DeepCopyObject().(client.Object)
	found.SetOwnerReferences(nil)
	if err = r.Get(ctx, client.ObjectKeyFromObject(child), found); err == nil && adopt(found, child) {
		return false, r.Update(ctx, found)
	} else if !apierrors.IsNotFound(err) {
		return false, err
	}
	err = r.Create(ctx, child)
	return err == nil, client.IgnoreAlreadyExists(err)
}

// adopt gives a child that has no owner, as after a restore, the owner that it is wanted with.
func adopt(found, wanted client.Object) (isChanged bool) {
	if len(found.GetOwnerReferences()) > 0 || len(wanted.GetOwnerReferences()) == 0 || !found.GetDeletionTimestamp().IsZero() {
		return false
	}
	found.SetOwnerReferences(wanted.GetOwnerReferences())
	found.SetLabels(labels.Merge(found.GetLabels(), wanted.GetLabels()))
	if members, isService := found.(*corev1.Service); isService {
		members.Spec.Selector = wanted.GetLabels()
	}
	return true
}

func (r *CacheReconciler) access(ctx context.Context, cache *v1.Cache) error {
	created, err := r.password(ctx, cache)
	if err != nil || r.Bug.Has(Crash) && !created {
		return err
	}
	members := service(cache)
	if r.Bug.Has(Leak) {
		members.OwnerReferences = nil
	}
	_, err = r.ensure(ctx, members)
	return err
}

func (r *CacheReconciler) password(ctx context.Context, cache *v1.Cache) (created bool, err error) {
	password := secret(cache)
	switch {
	case r.Bug.Has(StaleCache):
		var secrets corev1.SecretList
		if err := r.List(ctx, &secrets, childrenOf(cache)); err != nil || len(secrets.Items) > 0 {
			return false, err
		}
		password.Name, password.GenerateName = "", password.Name+"-"
		return true, r.Create(ctx, password)
	case r.Bug.Has(Failover) && !r.provisioned[cache.UID]:
		// A cache that is new must not inherit a password.
		if err := r.Delete(ctx, password); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		r.provisioned[cache.UID] = true
	case r.Bug.Has(NewPassword):
		if r.passwords[cache.UID] == nil {
			r.passwords[cache.UID] = []byte(password.StringData["password"])
		}
		_, err := controllerutil.CreateOrUpdate(ctx, r.Client, password, func() error {
			password.StringData, password.Data = nil, map[string][]byte{"password": r.passwords[cache.UID]}
			return nil
		})
		return false, client.IgnoreAlreadyExists(err)
	}
	return r.ensure(ctx, password)
}

func (r *CacheReconciler) config(ctx context.Context, cache *v1.Cache) error {
	setting := "eviction=" + cache.Spec.Eviction
	if r.Bug.Has(FailedWrite) && r.written[cache.UID] == setting {
		return nil
	}
	r.written[cache.UID] = setting
	if r.Bug.Has(Flap) && r.configured[cache.UID] != cache.ResourceVersion {
		r.configured[cache.UID] = cache.ResourceVersion
		defaults := client.RawPatch(types.MergePatchType, []byte(`{"data":{"cache.conf":"eviction=none"}}`))
		if err := r.Patch(ctx, &corev1.ConfigMap{ObjectMeta: childMeta(cache, "config")}, defaults); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	config := &corev1.ConfigMap{ObjectMeta: childMeta(cache, r.configName())}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, config, func() error {
		adopt(config, &corev1.ConfigMap{ObjectMeta: childMeta(cache, r.configName())})
		if config.Data == nil || cache.Spec.Eviction != "" || !r.Bug.Has(LeftOver) {
			config.Data = map[string]string{"cache.conf": setting}
		}
		return nil
	})
	return client.IgnoreAlreadyExists(err)
}

func (r *CacheReconciler) warmUp(ctx context.Context, cache *v1.Cache) error {
	job := warmUpJob(cache)
	if !r.Bug.Has(LostReply) {
		_, err := r.ensure(ctx, job)
		return err
	}
	var jobs batchv1.JobList
	if err := r.Live.List(ctx, &jobs, childrenOf(cache)); err != nil || len(jobs.Items) > 0 {
		return err
	}
	job.Name, job.GenerateName = "", job.Name+"-"
	if r.Create(ctx, job.DeepCopy()) == nil {
		return nil
	}
	return r.Create(ctx, job)
}

func (r *CacheReconciler) members(ctx context.Context, cache *v1.Cache) error {
	if r.Bug.Has(Panic) {
		ctrl.LoggerFrom(ctx).Info("sharing out the memory", "MiB", 1024/cache.Spec.Replicas)
	}
	for i := range cache.Spec.Replicas {
		if _, err := r.ensure(ctx, member(cache, i)); err != nil {
			return err
		}
	}
	var pods corev1.PodList
	if err := r.List(ctx, &pods, childrenOf(cache)); err != nil {
		return err
	}
	// The highest member leaves first, in whatever order the cache lists them. One
	// that has failed makes way for a new one.
	for i := maxMembers - 1; i >= 0; i-- {
		isSpare := i == cache.Spec.Replicas || i > cache.Spec.Replicas && !r.Bug.Has(Coalesce)
		for _, pod := range pods.Items {
			if pod.Name != member(cache, i).Name || !pod.DeletionTimestamp.IsZero() || !isSpare && pod.Status.Phase != corev1.PodFailed {
				continue
			}
			if err := r.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
