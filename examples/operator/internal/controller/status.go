package controller

import (
	"context"
	"fmt"
	"log"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

func (r *CacheReconciler) status(ctx context.Context, cache *v1.Cache) error {
	var pods corev1.PodList
	if err := r.List(ctx, &pods, childrenOf(cache)); err != nil {
		return err
	}
	running := 0
	for _, pod := range pods.Items {
		if r.serves(pod) {
			running++
		}
		if r.Bug.Has(CrashLoop) && pod.Status.Phase == corev1.PodRunning {
			ctrl.LoggerFrom(ctx).V(1).Info("a member is up", "since", pod.Status.ContainerStatuses[0].State.Running.StartedAt)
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
	if r.Bug.Has(HotLoop) {
		cache.Status.Conditions = nil
	}
	if meta.SetStatusCondition(&cache.Status.Conditions, ready) {
		return r.report(ctx, cache)
	}
	return nil
}

func (r *CacheReconciler) serves(pod corev1.Pod) bool {
	isUp := isReady(pod) || r.Bug.Has(EarlyReady) || r.Bug.Has(RunningIsReady) && pod.Status.Phase == corev1.PodRunning
	return isUp && (pod.DeletionTimestamp.IsZero() || r.Bug.Has(CountsTerminating))
}

func isReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (r *CacheReconciler) report(ctx context.Context, cache *v1.Cache) error {
	err := r.Status().Update(ctx, cache)
	failed := err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err)
	if failed && r.Bug.Has(Exit) {
		log.Fatal(err)
	}
	if failed && r.Bug.Has(RBAC) {
		err = r.Status().Patch(ctx, cache, client.Merge)
	}
	return err
}
