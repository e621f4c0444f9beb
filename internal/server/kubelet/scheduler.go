package kubelet

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// schedule gives a pod a node, once its gates are gone and its claims are bound.
func (k *Kubelet) schedule(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.SchedulerName != corev1.DefaultSchedulerName || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name, claim := volume.PersistentVolumeClaim.ClaimName, &corev1.PersistentVolumeClaim{}
		exists, err := k.read(ctx, claims, cache.NewObjectName(pod.Namespace, name), claim)
		switch {
		case err != nil:
			return err
		case !exists:
			return k.refuse(ctx, pod, fmt.Sprintf("persistentvolumeclaim %q not found", name))
		case claim.DeletionTimestamp != nil:
			return k.refuse(ctx, pod, fmt.Sprintf("persistentvolumeclaim %q is being deleted", name))
		case claim.Status.Phase != corev1.ClaimBound:
			return k.awaitBinding(ctx, pod, claim)
		}
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: k.place(pod)}}
	return k.core.Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{})
}

// awaitBinding says nothing of a claim that is about to get a volume.
func (k *Kubelet) awaitBinding(ctx context.Context, pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) error {
	volume, err := k.volumeFor(ctx, claim)
	if err != nil || volume != nil {
		return err
	}
	return k.refuse(ctx, pod, "pod has unbound immediate PersistentVolumeClaims")
}

func (k *Kubelet) refuse(ctx context.Context, pod *corev1.Pod, why string) error {
	message := fmt.Sprintf("0/%d nodes are available: %s.", len(k.nodes), why)
	if conditionOf(pod, corev1.PodScheduled).Message == message {
		return nil
	}
	setCondition(pod, corev1.PodScheduled, false, corev1.PodReasonUnschedulable)
	conditionOf(pod, corev1.PodScheduled).Message = message
	_, err := k.core.Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// namedNode heeds only an affinity that names one node, as that of a DaemonSet's pod does. Otherwise it returns "".
func namedNode(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// place returns the node with the fewest pods, which so spreads the members of a database.
func (k *Kubelet) place(pod *corev1.Pod) string {
	if named := namedNode(pod); named != "" {
		return named
	}
	if len(k.nodes) == 1 {
		return k.nodes[0]
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	load, own := map[string]int{}, cache.MetaObjectToName(pod)
	for name, n := range k.notes {
		if name != own {
			load[n.node]++
		}
	}
	load[k.lostNode] = math.MaxInt32
	chosen := slices.MinFunc(k.nodes, func(a, b string) int { return load[a] - load[b] })
	n := k.notes[own]
	n.node = chosen // The next pod may come before this one's binding is seen.
	k.notes[own] = n
	return chosen
}
