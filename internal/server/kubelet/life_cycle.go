package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/racelab/racelab/internal/store/model"
)

// A container that keeps failing is restarted at once so many times, which takes a
// real kubelet minutes. Each further restart waits for the back-off.
const quickRestarts, backOff = 5, 10 * time.Second

// The reasons for which a container waits.
const (
	creating     = "ContainerCreating"
	initializing = "PodInitializing"
	backingOff   = "CrashLoopBackOff"
	badConfig    = "CreateContainerConfigError"
)

// lifeCycle works out a pod's next status. No container goes on by more than one
// stage at a time, so that a watcher sees each.
type lifeCycle struct {
	pod     *corev1.Pod
	runtime Runtime
	needs   needs
	now     metav1.Time
	// wake asks for another look at the pod.
	wake         func(after time.Duration)
	skipsBackOff bool
}

func (l lifeCycle) advance(ctx context.Context) (err error) {
	pod, before := l.pod, l.pod.Status.DeepCopy()
	admit(pod, l.now)
	switch {
	case pod.DeletionTimestamp != nil:
		err = l.terminate(ctx, pod.DeletionTimestamp.Time)
	case l.isOverdue():
		err = l.terminate(ctx, l.endOfGrace())
		if hasEnded(pod) {
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "DeadlineExceeded"
			pod.Status.Message = "Pod was active on the node longer than the specified deadline"
		}
	default:
		err = l.run(ctx)
	}
	// A condition that somebody else has written stands, until the kubelet has news or a gate to follow.
	if !equality.Semantic.DeepEqual(before, &pod.Status) || len(pod.Spec.ReadinessGates) > 0 {
		setConditions(pod)
	}
	return err
}

func (l lifeCycle) isOverdue() bool {
	seconds := l.pod.Spec.ActiveDeadlineSeconds
	if seconds == nil {
		return false
	}
	left := l.pod.Status.StartTime.Add(time.Duration(*seconds) * time.Second).Sub(l.now.Time)
	if left > 0 {
		l.wake(left)
	}
	return left <= 0
}

func (l lifeCycle) endOfGrace() time.Time {
	seconds := int64(corev1.DefaultTerminationGracePeriodSeconds)
	if l.pod.Spec.TerminationGracePeriodSeconds != nil {
		seconds = *l.pod.Spec.TerminationGracePeriodSeconds
	}
	return l.now.Add(time.Duration(seconds) * time.Second)
}

func (l lifeCycle) run(ctx context.Context) error {
	pod := l.pod
	if pod.Status.Phase == corev1.PodPending && !isTrue(pod, corev1.PodReadyToStartContainers) {
		missing, err := l.needs.ofVolumes(ctx)
		setCondition(pod, corev1.PodReadyToStartContainers, err == nil && missing == "", "")
		if err != nil || missing != "" {
			return err
		}
	}
	var mains []container
	for _, c := range containersOf(pod) {
		if err := l.step(ctx, c); err != nil {
			return err
		}
		switch {
		case c.Role == Main:
			mains = append(mains, c)
		case c.isOver() && !c.hasSucceeded():
			return l.terminate(ctx, l.endOfGrace())
		case pod.Status.Phase == corev1.PodPending && !c.letsNextStart():
			return nil
		}
	}
	switch {
	case every(mains, container.isOver):
		return l.terminate(ctx, l.endOfGrace())
	case every(mains, container.hasRun):
		pod.Status.Phase = corev1.PodRunning
	}
	return nil
}

func every(containers []container, holds func(container) bool) bool {
	return !slices.ContainsFunc(containers, func(c container) bool { return !holds(c) })
}

func (l lifeCycle) step(ctx context.Context, c container) error {
	switch state := c.status.State; {
	case state.Terminated != nil && c.isOver():
		return nil
	case state.Terminated != nil:
		c.awaitRestart(backingOff)
		return nil
	case state.Running == nil:
		return l.start(ctx, c)
	case c.status.Image != c.Spec.Image:
		err := l.stop(ctx, c, l.endOfGrace())
		if c.status.State.Terminated != nil {
			c.awaitRestart(creating)
		}
		return err
	}
	state, err := l.runtime.Run(ctx, c.Container)
	if err == nil {
		c.show(state, l.now)
	}
	return err
}

func (l lifeCycle) start(ctx context.Context, c container) error {
	if last := c.status.LastTerminationState.Terminated; last != nil {
		left := last.FinishedAt.Add(backOff).Sub(l.now.Time)
		if last.ExitCode != 0 && c.Restarts >= quickRestarts && left > 0 && !l.skipsBackOff {
			l.wake(left)
			return nil
		}
		c.Restarts++
	}
	if strings.HasPrefix(c.Spec.Image, model.NoRegistry) {
		c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", c.Spec.Image)}
		return nil
	}
	missing, err := l.needs.ofVariables(ctx, c.Spec)
	if err != nil || missing != "" {
		c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: badConfig, Message: missing}
		return err
	}
	state, err := l.runtime.Run(ctx, c.Container)
	if err != nil || state.Stage == Creating {
		return err
	}
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: l.now}}
	c.status.RestartCount, c.status.Image, c.status.Started = c.Restarts, c.Spec.Image, new(c.Spec.StartupProbe == nil)
	return nil
}

// stop leaves the status as it is while the container runs, so a pod may be Ready while it is Terminating.
func (l lifeCycle) stop(ctx context.Context, c container, deadline time.Time) error {
	state, err := l.runtime.Stop(ctx, c.Container, deadline)
	if err == nil && state.Stage == Exited {
		c.show(state, l.now)
	}
	return err
}

// terminate stops the containers, the sidecars last, and then gives the pod its final phase.
func (l lifeCycle) terminate(ctx context.Context, deadline time.Time) error {
	containers, stillRuns := containersOf(l.pod), false
	for _, c := range slices.Backward(containers) {
		if c.status.State.Running == nil || c.Role == Sidecar && stillRuns {
			continue
		}
		if err := l.stop(ctx, c, deadline); err != nil {
			return err
		}
		stillRuns = stillRuns || c.status.State.Running != nil
	}
	switch {
	case stillRuns:
	case every(containers, func(c container) bool { return c.Role != Main || c.hasSucceeded() }):
		l.pod.Status.Phase = corev1.PodSucceeded
	default:
		l.pod.Status.Phase = corev1.PodFailed
	}
	return nil
}
