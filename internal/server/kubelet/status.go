package kubelet

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func setAddresses(pod *corev1.Pod, own, node netip.Addr) {
	pod.Status.PodIP, pod.Status.PodIPs = own.String(), []corev1.PodIP{{IP: own.String()}}
	pod.Status.HostIP, pod.Status.HostIPs = node.String(), []corev1.HostIP{{IP: node.String()}}
}

// end gives a pod a final phase, and its containers the exits that go with that.
func end(pod *corev1.Pod, phase corev1.PodPhase) {
	now, exit := metav1.Now(), State{Stage: Exited}
	if phase == corev1.PodFailed {
		exit.ExitCode = exitFailed
	}
	admit(pod, now)
	for _, c := range containersOf(pod) {
		if c.status.State.Terminated == nil {
			c.show(exit, now)
		}
	}
	pod.Status.Phase = phase
	setConditions(pod)
}

// setConditions derives the kubelet's conditions from the containers' statuses.
func setConditions(pod *corev1.Pod) {
	containers := containersOf(pod)
	initialized := every(containers, func(c container) bool { return c.Role == Main || c.letsNextStart() }) ||
		slices.ContainsFunc(containers, func(c container) bool { return c.Role == Main && c.hasRun() })
	ready := pod.Status.Phase == corev1.PodRunning && every(containers, func(c container) bool { return c.Role == Init || c.status.Ready })
	if pod.Spec.NodeName != "" {
		setCondition(pod, corev1.PodScheduled, true, "")
	}
	hasSandbox := pod.Status.Phase == corev1.PodRunning || !hasEnded(pod) && isTrue(pod, corev1.PodReadyToStartContainers)
	setCondition(pod, corev1.PodReadyToStartContainers, hasSandbox, "")
	setCondition(pod, corev1.PodInitialized, initialized, reasonUnless(initialized, "ContainersNotInitialized"))
	setCondition(pod, corev1.ContainersReady, ready, reasonUnless(ready, whyUnready(pod)))
	setReady(pod)
}

// setReady makes the pod Ready if its containers are, and each gate's condition is True.
func setReady(pod *corev1.Pod) {
	switch {
	case !isTrue(pod, corev1.ContainersReady):
		setCondition(pod, corev1.PodReady, false, whyUnready(pod))
	case slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool { return !isTrue(pod, gate.ConditionType) }):
		setCondition(pod, corev1.PodReady, false, "ReadinessGatesNotReady")
	default:
		setCondition(pod, corev1.PodReady, true, "")
	}
}

func whyUnready(pod *corev1.Pod) string {
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		return "PodCompleted"
	case corev1.PodFailed:
		return "PodFailed"
	default:
		return "ContainersNotReady"
	}
}

func reasonUnless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

// conditionOf returns the pod's own condition, or an empty one.
func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if at < 0 {
		return &corev1.PodCondition{}
	}
	return &pod.Status.Conditions[at]
}

func isTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return conditionOf(pod, kind).Status == corev1.ConditionTrue
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason string) {
	if conditionOf(pod, kind).Type == "" {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind})
	}
	condition, status := conditionOf(pod, kind), corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	if condition.Status != status {
		condition.Status, condition.LastTransitionTime = status, metav1.Now()
	}
	condition.Reason, condition.Message, condition.ObservedGeneration = reason, "", pod.Generation
}
