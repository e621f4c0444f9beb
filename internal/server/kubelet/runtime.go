package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Runtime runs containers. No call waits for one: the runtime wakes the pod when
// a state has changed. Each call may be repeated.
type Runtime interface {
	// Run starts the container, unless it has been started, and tells how it stands.
	Run(context.Context, Container) (State, error)
	// Stop asks it to end, and kills it at the deadline. If that is zero, it only kills.
	Stop(ctx context.Context, c Container, deadline time.Time) (State, error)
	// Remove ends and forgets all that is left of a pod.
	Remove(pod types.UID)
}

// Container is one run of a container. A restart is another.
type Container struct {
	Pod  *corev1.Pod
	Spec *corev1.Container
	Role Role
	// Restarts counts the runs before this one.
	Restarts int32
}

// hasProbe reports whether a probe must pass before it is Ready.
func (c Container) hasProbe() bool { return c.Spec.ReadinessProbe != nil || c.Spec.StartupProbe != nil }

// Role is a container's part in its pod.
type Role int

// The roles.
const (
	Main Role = iota
	// Init ends before the next container starts.
	Init
	// Sidecar starts among the init containers, and runs as long as the main ones.
	Sidecar
)

// State is how a container stands.
type State struct {
	Stage Stage
	// HasStarted tells that it has passed its startup probe. Ready implies that.
	HasStarted bool
	// ExitCode counts once it has Exited. Reason, if set, is why, and Message is its last word.
	ExitCode        int32
	Reason, Message string
}

// Stage is how far a container has come.
type Stage int

// The stages.
const (
	Creating Stage = iota
	// Unready means that it runs, and does not pass its probes.
	Unready
	Ready
	Exited
)
