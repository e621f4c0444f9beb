package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

// firstConfigName is what the first release called the config.
const firstConfigName = "settings"

func (r *CacheReconciler) configName() string {
	if r.FirstRelease {
		return firstConfigName
	}
	return "config"
}

// migrate removes the first release's config, once the new one is there.
func (r *CacheReconciler) migrate(ctx context.Context, cache *v1.Cache) error {
	if r.FirstRelease {
		return nil
	}
	old := &corev1.ConfigMap{ObjectMeta: childMeta(cache, firstConfigName)}
	if err := r.Get(ctx, client.ObjectKeyFromObject(old), old); err != nil {
		return client.IgnoreNotFound(err)
	}
	if r.Bug.Has(NeedlessRestart) && !r.restarted[cache.UID] {
		r.restarted[cache.UID] = true
		if err := r.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(cache.Namespace), childrenOf(cache)); err != nil {
			return err
		}
	}
	if r.Bug.Has(NoMigration) {
		return nil
	}
	return client.IgnoreNotFound(r.Delete(ctx, old))
}
