package kubelet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// container is the latest run of one, with its place in the pod's status.
type container struct {
	Container
	status *corev1.ContainerStatus
}

// admit gives a pod the status of one that a node has taken on, where it has none.
func admit(pod *corev1.Pod, now metav1.Time) {
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = &now
	}
	reason := creating
	if len(pod.Spec.InitContainers) > 0 {
		reason = initializing
	}
	statusesOf := func(specs []corev1.Container, known []corev1.ContainerStatus) (statuses []corev1.ContainerStatus) {
		for _, spec := range specs {
			status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason}
			at := slices.IndexFunc(known, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name })
			if at >= 0 {
				status = known[at]
			}
			statuses = append(statuses, status)
		}
		return statuses
	}
	pod.Status.InitContainerStatuses = statusesOf(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
	pod.Status.ContainerStatuses = statusesOf(pod.Spec.Containers, pod.Status.ContainerStatuses)
	pod.Status.ObservedGeneration = pod.Generation
}

// containersOf returns those of an admitted pod, in the order of their starts.
func containersOf(pod *corev1.Pod) (containers []container) {
	for i := range pod.Spec.InitContainers {
		spec, status, role := &pod.Spec.InitContainers[i], &pod.Status.InitContainerStatuses[i], Init
		if spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			role = Sidecar
		}
		containers = append(containers, container{Container{pod, spec, role, status.RestartCount}, status})
	}
	for i := range pod.Spec.Containers {
		status := &pod.Status.ContainerStatuses[i]
		containers = append(containers, container{Container{pod, &pod.Spec.Containers[i], Main, status.RestartCount}, status})
	}
	return containers
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// show puts the state of a container that was started into its status.
func (c container) show(state State, now metav1.Time) {
	c.status.Ready = state.Stage == Ready && c.Role != Init
	if state.Stage == Ready || state.HasStarted {
		c.status.Started = new(true)
	}
	if state.Stage != Exited {
		return
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: state.ExitCode, Reason: cmp.Or(state.Reason, "Error"), Message: state.Message, StartedAt: now, FinishedAt: now}
	if running := c.status.State.Running; running != nil {
		ended.StartedAt = running.StartedAt
	}
	if state.ExitCode == 0 {
		ended.Reason, c.status.Ready = "Completed", c.Role == Init
	}
	c.status.State, c.status.Started = corev1.ContainerState{Terminated: ended}, new(false)
}

func (c container) awaitRestart(reason string) {
	c.status.LastTerminationState, c.status.Ready = c.status.State, false
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

func (c container) hasRun() bool {
	return c.status.State.Waiting == nil || c.status.LastTerminationState.Terminated != nil
}

func (c container) hasSucceeded() bool {
	return c.status.State.Terminated != nil && c.status.State.Terminated.ExitCode == 0
}

// isOver reports whether it has ended, and is not to be restarted.
func (c container) isOver() bool {
	switch policy := c.Pod.Spec.RestartPolicy; {
	case c.Role == Sidecar:
		return false
	case policy == corev1.RestartPolicyNever:
		return c.status.State.Terminated != nil
	default:
		return c.hasSucceeded() && (c.Role == Init || policy == corev1.RestartPolicyOnFailure)
	}
}

// letsNextStart is for an init container or a sidecar.
func (c container) letsNextStart() bool {
	if c.Role == Sidecar {
		return c.status.Started != nil && *c.status.Started
	}
	return c.hasSucceeded()
}
