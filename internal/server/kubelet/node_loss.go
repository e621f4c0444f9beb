package kubelet

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// LoseNode ends a node's containers, and reports nothing more of its pods. As the node controller
// would in the end, it marks the node unreachable and the pods not Ready. replace does what follows
// when such a node is given up: its pods are deleted at once, and an empty node takes its place.
func (k *Kubelet) LoseNode(ctx context.Context, node string) (replace func(context.Context) error, err error) {
	if len(k.nodes) < 2 {
		return nil, errors.New("there is no other node")
	}
	k.setLost(node)
	err = k.eachPodOn(ctx, node, func(pod *corev1.Pod) error {
		k.runtime.Remove(pod.UID)
		return k.editStatus(ctx, cache.MetaObjectToName(pod), func(pod *corev1.Pod) { setCondition(pod, corev1.PodReady, false, "") })
	})
	replace = func(ctx context.Context) error {
		var deleted []cache.ObjectName
		err := k.eachPodOn(ctx, node, func(pod *corev1.Pod) error {
			deleted = append(deleted, cache.MetaObjectToName(pod))
			k.addresses.retire(cache.MetaObjectToName(pod))
			return k.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		})
		err = errors.Join(err, k.setReachable(ctx, node, true))
		k.setLost("")
		for _, name := range deleted { // A finalizer may hold one.
			k.wake(name, 0)
		}
		return err
	}
	return replace, errors.Join(err, k.setReachable(ctx, node, false))
}

// setLost returns once the worker is between two objects, so that it starts nothing more on the node.
func (k *Kubelet) setLost(node string) {
	k.working.Lock()
	defer k.working.Unlock()
	k.lostNode = node
}

func (k *Kubelet) eachPodOn(ctx context.Context, node string, do func(*corev1.Pod) error) error {
	list, err := k.core.Pods(k.namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return err
	}
	for _, pod := range slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return hasEnded(&pod) && pod.DeletionTimestamp == nil }) {
		if err := do(&pod); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) { // Then it is gone.
			return err
		}
	}
	return nil
}

func (k *Kubelet) setReachable(ctx context.Context, name string, isReachable bool) error {
	node, err := k.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := &node.Status.Conditions[0]
	ready.Status, ready.Reason, ready.LastTransitionTime = corev1.ConditionUnknown, "NodeStatusUnknown", metav1.Now()
	taints := []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}, {Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
	if isReachable {
		ready.Status, ready.Reason, taints = corev1.ConditionTrue, "KubeletReady", nil
	}
	if node, err = k.core.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	node.Spec.Taints = taints
	_, err = k.core.Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}
