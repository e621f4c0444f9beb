package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
	"github.com/racelab/racelab/examples/operator/internal/cloud"
)

const (
	bucketFinalizer  = "demo.example.com/bucket"
	bucketAnnotation = "demo.example.com/bucket"
)

// bucket gives the cache a place for its snapshots, if there is a cloud.
func (r *CacheReconciler) bucket(ctx context.Context, cache *v1.Cache) error {
	if r.Cloud == nil || cache.Annotations[bucketAnnotation] != "" {
		return nil
	}
	if controllerutil.AddFinalizer(cache, bucketFinalizer) {
		if err := r.Update(ctx, cache); err != nil {
			return err
		}
	}
	key := string(cache.UID) // It makes the call safe to repeat.
	if r.Bug.Has(TwoBuckets) {
		key = ""
	}
	bucket, err := r.Cloud.Create(ctx, cloud.Bucket{Name: cache.Name, Owner: string(cache.UID)}, key)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&cache.ObjectMeta, bucketAnnotation, bucket.ID)
	return r.Update(ctx, cache)
}

// removeBucket asks the cloud, since a bucket may have been made whose id was never noted.
func (r *CacheReconciler) removeBucket(ctx context.Context, cache *v1.Cache) error {
	if r.Cloud == nil || !controllerutil.RemoveFinalizer(cache, bucketFinalizer) {
		return nil
	}
	buckets, err := r.Cloud.List(ctx, string(cache.UID))
	if err != nil {
		return err
	}
	for _, bucket := range buckets {
		if err := r.Cloud.Delete(ctx, bucket.ID); err != nil && !r.Bug.Has(LeakedBucket) {
			return err
		}
	}
	return client.IgnoreNotFound(r.Update(ctx, cache))
}
