package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

func (r *CacheReconciler) volume(ctx context.Context, cache *v1.Cache) error {
	if !cache.Spec.Persistent {
		return r.finalize(ctx, cache)
	}
	if err := r.addFinalizer(ctx, cache); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.Create(ctx, claim(cache)))
}

func (r *CacheReconciler) addFinalizer(ctx context.Context, cache *v1.Cache) error {
	if !controllerutil.AddFinalizer(cache, finalizer) {
		return nil
	}
	r.finalizing.Lock()
	defer r.finalizing.Unlock()
	err := r.Update(ctx, cache)
	if latest := (&v1.Cache{}); apierrors.IsConflict(err) && r.Bug.Has(Overwrite) && r.Live.Get(ctx, client.ObjectKeyFromObject(cache), latest) == nil {
		cache.ResourceVersion = latest.ResourceVersion
		return r.Update(ctx, cache)
	}
	return err
}

// finalize removes the volume, if the cache has one.
func (r *CacheReconciler) finalize(ctx context.Context, cache *v1.Cache) error {
	if !controllerutil.RemoveFinalizer(cache, finalizer) {
		return nil
	}
	if err := r.backUp(ctx, cache); err != nil {
		return err
	}
	volume := claim(cache)
	err := r.Live.Get(ctx, client.ObjectKeyFromObject(volume), volume)
	if err == nil && (volume.Labels[ownerLabel] == string(cache.UID) || r.Bug.Has(TimeTravel)) {
		err = r.Delete(ctx, volume, client.Preconditions{UID: &volume.UID})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	r.finalizing.Lock()
	if err = client.IgnoreNotFound(r.Update(ctx, cache)); err == nil || apierrors.IsConflict(err) || !r.Bug.Has(HeldLock) {
		r.finalizing.Unlock()
	}
	return err
}

// backUp does without a backup if the credentials are gone, as when a namespace is deleted.
func (r *CacheReconciler) backUp(ctx context.Context, cache *v1.Cache) error {
	if cache.Spec.BackupSecret == "" {
		return nil
	}
	err := r.Live.Get(ctx, client.ObjectKey{Namespace: cache.Namespace, Name: cache.Spec.BackupSecret}, &corev1.Secret{})
	if err == nil {
		ctrl.LoggerFrom(ctx).Info("saving the volume")
	}
	if r.Bug.Has(Stuck) {
		return err
	}
	return client.IgnoreNotFound(err)
}
