package kubelet

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// advancePod makes at most one write, whose event brings the pod back for the next.
func (k *Kubelet) advancePod(ctx context.Context, name cache.ObjectName) error {
	pod := &corev1.Pod{}
	exists, err := k.read(ctx, pods, name, pod)
	if err != nil {
		return err
	}
	k.forgetAllBut(name, pod.UID)
	if !exists {
		return nil
	}
	known := k.editNote(pod, func(n *note) {
		n.node = cmp.Or(pod.Spec.NodeName, n.node)
		if hasEnded(pod) {
			n.node = ""
		}
		n.waits = !hasEnded(pod) && !isTrue(pod, corev1.ContainersReady)
		if !hasEnded(pod) || !slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
			n.uncounted = time.Time{}
		} else if n.uncounted.IsZero() {
			n.uncounted = time.Now()
		}
	})
	switch {
	case k.lostNode != "" && pod.Spec.NodeName == k.lostNode:
		return nil
	case hasEnded(pod):
		return k.clearAway(ctx, pod)
	case pod.DeletionTimestamp != nil:
	case pod.Spec.NodeName == "":
		return k.schedule(ctx, pod)
	case known.reported != nil && !equality.Semantic.DeepEqual(known.reported, containerStatuses(pod)):
		return nil // Either the cache is behind, or a step has written a status, which then stands.
	}
	return k.report(ctx, pod, known)
}

func (k *Kubelet) clearAway(ctx context.Context, pod *corev1.Pod) error {
	k.runtime.Remove(pod.UID)
	grace := pod.DeletionGracePeriodSeconds
	if pod.DeletionTimestamp == nil || grace != nil && *grace == 0 {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	return k.core.Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

// report takes the pod one stage on, and stores its status if that has changed.
func (k *Kubelet) report(ctx context.Context, pod *corev1.Pod, known note) error {
	name, before := cache.MetaObjectToName(pod), pod.Status.DeepCopy()
	cycle := lifeCycle{
		pod: pod, runtime: k.runtime, needs: needs{k.objects, pod}, now: metav1.Now(), skipsBackOff: known.skipsBackOff,
		wake: func(after time.Duration) { k.wake(name, after) },
	}
	if err := cycle.advance(ctx); err != nil {
		return err
	}
	if pod.Status.PodIP == "" && pod.DeletionTimestamp == nil && isTrue(pod, corev1.PodReadyToStartContainers) {
		setAddresses(pod, k.addresses.of(name), k.hostAddress(pod))
	}
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return nil
	}
	stored, err := k.core.Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	k.editNote(pod, func(n *note) {
		if err == nil {
			n.reported = containerStatuses(stored)
		} else if !apierrors.IsConflict(err) { // It may have been stored.
			n.reported = nil
		}
	})
	return err
}
