package controller

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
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

	written     map[types.UID]string // for FailedWrite
	provisioned map[types.UID]bool   // for Failover
}

// SetupWithManager registers the controller.
func (r *CacheReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	r.written, r.provisioned = map[types.UID]string{}, map[types.UID]bool{}
	if r.Bug == Failover {
		var caches v1.CacheList
		if err := r.Live.List(ctx, &caches); err != nil {
			return err
		}
		for _, cache := range caches.Items {
			r.provisioned[cache.UID] = true
		}
	}
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Cache{}).
		Owns(&corev1.Secret{}).Owns(&corev1.Service{}).Owns(&corev1.ConfigMap{}).Owns(&corev1.Pod{}).Owns(&batchv1.Job{}).
		Complete(r)
}

// Reconcile moves one cache towards its spec.
func (r *CacheReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	reader := r.Live
	if r.Bug == TimeTravel {
		reader = r.Client
	}
	cache := &v1.Cache{}
	if err := reader.Get(ctx, request.NamespacedName, cache); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !cache.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.finalize(ctx, cache)
	}
	for _, step := range []func(context.Context, *v1.Cache) error{r.volume, r.access, r.config, r.warmUp, r.members, r.status} {
		if err := step(ctx, cache); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, nil
}

// ensure creates a child that the informers do not know. Its name is fixed, so
// doing that twice is harmless.
func (r *CacheReconciler) ensure(ctx context.Context, child client.Object) (created bool, err error) {
	err = r.Get(ctx, client.ObjectKeyFromObject(child), child.DeepCopyObject().(client.Object))
	if !apierrors.IsNotFound(err) {
		return false, err
	}
	err = r.Create(ctx, child)
	return err == nil, client.IgnoreAlreadyExists(err)
}

func (r *CacheReconciler) volume(ctx context.Context, cache *v1.Cache) error {
	if !cache.Spec.Persistent {
		return nil
	}
	if controllerutil.AddFinalizer(cache, finalizer) {
		if err := r.Update(ctx, cache); err != nil {
			return err
		}
	}
	return client.IgnoreAlreadyExists(r.Create(ctx, claim(cache)))
}

func (r *CacheReconciler) finalize(ctx context.Context, cache *v1.Cache) error {
	volume := claim(cache)
	err := r.Live.Get(ctx, client.ObjectKeyFromObject(volume), volume)
	if err == nil && (volume.Labels[ownerLabel] == string(cache.UID) || r.Bug == TimeTravel) {
		err = r.Delete(ctx, volume, client.Preconditions{UID: &volume.UID})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if controllerutil.RemoveFinalizer(cache, finalizer) {
		return client.IgnoreNotFound(r.Update(ctx, cache))
	}
	return nil
}

func (r *CacheReconciler) access(ctx context.Context, cache *v1.Cache) error {
	created, err := r.password(ctx, cache)
	if err != nil || r.Bug == Crash && !created {
		return err
	}
	_, err = r.ensure(ctx, service(cache))
	return err
}

func (r *CacheReconciler) password(ctx context.Context, cache *v1.Cache) (created bool, err error) {
	password := secret(cache)
	switch {
	case r.Bug == StaleCache:
		var secrets corev1.SecretList
		if err := r.List(ctx, &secrets, childrenOf(cache)); err != nil || len(secrets.Items) > 0 {
			return false, err
		}
		password.Name, password.GenerateName = "", password.Name+"-"
		return true, r.Create(ctx, password)
	case r.Bug == Failover && !r.provisioned[cache.UID]:
		// A cache that is new must not inherit a password.
		if err := r.Delete(ctx, password); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		r.provisioned[cache.UID] = true
	}
	return r.ensure(ctx, password)
}

func (r *CacheReconciler) config(ctx context.Context, cache *v1.Cache) error {
	setting := "eviction=" + cache.Spec.Eviction
	if r.Bug == FailedWrite && r.written[cache.UID] == setting {
		return nil
	}
	r.written[cache.UID] = setting
	config := &corev1.ConfigMap{ObjectMeta: childMeta(cache, "config")}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, config, func() error {
		config.Data = map[string]string{"cache.conf": setting}
		return nil
	})
	return client.IgnoreAlreadyExists(err)
}

func (r *CacheReconciler) warmUp(ctx context.Context, cache *v1.Cache) error {
	job := warmUpJob(cache)
	if r.Bug != LostReply {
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
	for i := range cache.Spec.Replicas {
		if _, err := r.ensure(ctx, member(cache, i)); err != nil {
			return err
		}
	}
	var pods corev1.PodList
	if err := r.List(ctx, &pods, childrenOf(cache)); err != nil {
		return err
	}
	// The highest member leaves first, in whatever order the cache lists them.
	for i := maxMembers - 1; i >= cache.Spec.Replicas; i-- {
		if r.Bug == Coalesce && i != cache.Spec.Replicas {
			continue
		}
		for _, pod := range pods.Items {
			if pod.Name != member(cache, i).Name || !pod.DeletionTimestamp.IsZero() {
				continue
			}
			if err := r.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (r *CacheReconciler) status(ctx context.Context, cache *v1.Cache) error {
	var pods corev1.PodList
	if err := r.List(ctx, &pods, childrenOf(cache)); err != nil {
		return err
	}
	running := 0
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning {
			running++
		}
	}
	if running < cache.Spec.Replicas && len(cache.Status.Conditions) == 0 {
		return nil // There is nothing to tell yet.
	}
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Running", ObservedGeneration: cache.Generation,
		Message: fmt.Sprintf("%d members run", cache.Spec.Replicas),
	}
	if running < cache.Spec.Replicas {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Starting", "Some members do not run yet"
	}
	if meta.SetStatusCondition(&cache.Status.Conditions, ready) {
		return r.Status().Update(ctx, cache)
	}
	return nil
}
