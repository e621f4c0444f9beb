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

func setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	status := &pod.Status
	if status.Phase = phase; status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		initPhase := corev1.PodSucceeded
		if c.RestartPolicy != nil { // a sidecar
			initPhase = phase
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus(c, initPhase, *status.StartTime))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(c, phase, *status.StartTime))
	}
	setCondition(pod, corev1.PodInitialized, true)
	setContainersReady(pod, phase == corev1.PodRunning)
}

func setContainersReady(pod *corev1.Pod, ready bool) {
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = ready
	}
	setCondition(pod, corev1.ContainersReady, ready)
	applyGates(pod)
}

// applyGates makes the pod Ready if its containers are and each gate's condition
// is True. It reports whether that changed anything.
func applyGates(pod *corev1.Pod) bool {
	isUnmet := func(gate corev1.PodReadinessGate) bool { return !isTrue(pod, gate.ConditionType) }
	return setCondition(pod, corev1.PodReady, isTrue(pod, corev1.ContainersReady) && !slices.ContainsFunc(pod.Spec.ReadinessGates, isUnmet))
}

func isTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) (changed bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	switch at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case at < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	case pod.Status.Conditions[at].Status == condition.Status:
		return false
	default:
		pod.Status.Conditions[at] = condition
	}
	return true
}

func containerStatus(c corev1.Container, phase corev1.PodPhase, started metav1.Time) corev1.ContainerStatus {
	runs := phase == corev1.PodRunning
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: runs, Started: &runs}
	switch phase {
	case corev1.PodRunning:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
	case corev1.PodSucceeded:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: metav1.Now()}
	default:
		status.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: started, FinishedAt: metav1.Now()}
	}
	return status
}
