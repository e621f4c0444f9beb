// Package webhook defaults, validates and converts caches.
package webhook

import (
	"cmp"
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

// Setup registers the webhooks.
func Setup(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &v1.Cache{}).WithDefaulter(cacheHooks{}).WithValidator(cacheHooks{}).Complete()
}

type cacheHooks struct{}

func (cacheHooks) Default(_ context.Context, cache *v1.Cache) error {
	cache.Spec.Eviction = cmp.Or(cache.Spec.Eviction, "lru")
	return nil
}

func (cacheHooks) ValidateCreate(context.Context, *v1.Cache) (admission.Warnings, error) {
	return nil, nil
}

func (cacheHooks) ValidateUpdate(_ context.Context, old, cache *v1.Cache) (admission.Warnings, error) {
	if old.Spec.Persistent != cache.Spec.Persistent {
		return nil, errors.New("spec.persistent cannot change")
	}
	return nil, nil
}

func (cacheHooks) ValidateDelete(context.Context, *v1.Cache) (admission.Warnings, error) {
	return nil, nil
}
