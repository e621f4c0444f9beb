package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// ErrNoPod means that Finish found no running pod.
var ErrNoPod = errors.New("no running pod fits")

// Finish ends the running pods that fit the selectors, as Succeeded or Failed.
func (k *Kubelet) Finish(ctx context.Context, selectors metav1.ListOptions, phase corev1.PodPhase) error {
	list, err := k.core.Pods(k.namespace).List(ctx, selectors)
	if err != nil {
		return err
	}
	running := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	if len(running) == 0 {
		return ErrNoPod
	}
	for _, listed := range running {
		if err := k.editStatus(ctx, cache.MetaObjectToName(&listed), func(pod *corev1.Pod) { setPhase(pod, phase) }); err != nil {
			return fmt.Errorf("finish the pod %s: %w", listed.Name, err)
		}
	}
	return nil
}

// Probe reports the result of a running pod's readiness probe.
func (k *Kubelet) Probe(ctx context.Context, name cache.ObjectName, passes bool) error {
	return k.editStatus(ctx, name, func(pod *corev1.Pod) { setContainersReady(pod, passes && pod.Status.Phase == corev1.PodRunning) })
}

// Fail ends a pod as a node that is short of memory does: it stays, as Failed,
// whatever its restart policy. The next pod of its name gets another address.
func (k *Kubelet) Fail(ctx context.Context, name cache.ObjectName) error {
	k.addresses.retire(name)
	return k.editStatus(ctx, name, func(pod *corev1.Pod) {
		setPhase(pod, corev1.PodFailed)
		setCondition(pod, corev1.DisruptionTarget, true)
		pod.Status.Reason, pod.Status.Message = "Evicted", "The node was low on resource: memory."
	})
}

// Evict asks once for a pod's eviction, as a drain does, so a budget may refuse.
// The next pod of its name gets another address.
func (k *Kubelet) Evict(ctx context.Context, name cache.ObjectName) error {
	k.addresses.retire(name)
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	return k.core.RESTClient().Post().Namespace(name.Namespace).Resource(pods).Name(name.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
}

func (k *Kubelet) editStatus(ctx context.Context, name cache.ObjectName, edit func(*corev1.Pod)) error {
	client := k.core.Pods(name.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := client.Get(ctx, name.Name, metav1.GetOptions{})
		if err == nil {
			edit(pod)
			_, err = client.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
		return err
	})
}
