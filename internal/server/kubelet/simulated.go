package kubelet

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// simulated is the [Runtime] that only pretends. Unless a fault says otherwise, a
// container starts, passes its probes and stops at once, and an init container succeeds.
type simulated struct {
	wake    func(pod cache.ObjectName, after time.Duration)
	jobLull time.Duration

	mu   sync.Mutex
	pods map[types.UID]*simulatedPod
	// holds counts those in force.
	holds map[Hold]int
	// stirred is when any object last changed.
	stirred time.Time
}

type simulatedPod struct {
	name    cache.ObjectName
	trouble Trouble
	runs    map[runKey]*run
}

type runKey struct {
	container string
	restarts  int32
}

type run struct {
	began time.Time
	State
}

// The exit codes of a program that fails, and of one that SIGTERM ends.
const exitFailed, exitTerminated = 1, 143

// longestJob bounds the wait for a lull, in lulls.
const longestJob = 30

func newSimulated(wake func(cache.ObjectName, time.Duration), jobLull time.Duration) *simulated {
	return &simulated{wake: wake, jobLull: jobLull, pods: map[types.UID]*simulatedPod{}, holds: map[Hold]int{}}
}

func (s *simulated) podOf(pod *corev1.Pod) *simulatedPod {
	if s.pods[pod.UID] == nil {
		s.pods[pod.UID] = &simulatedPod{name: cache.MetaObjectToName(pod), runs: map[runKey]*run{}}
	}
	return s.pods[pod.UID]
}

// Run implements [Runtime].
func (s *simulated) Run(_ context.Context, c Container) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod, key := s.podOf(c.Pod), runKey{c.Spec.Name, c.Restarts}
	if pod.runs[key] == nil {
		if s.holds[HoldPending] > 0 {
			return State{Stage: Creating}, nil
		}
		pod.runs[key] = &run{time.Now(), State{Stage: Unready}}
	}
	r := pod.runs[key]
	switch {
	case r.Stage == Exited:
	case c.Role == Init, c.Role == Main && s.jobIsDone(c.Pod, r):
		r.Stage = Exited
	case c.Role == Main && pod.trouble == Crashes:
		r.State = State{Stage: Exited, ExitCode: exitFailed}
	case c.Role == Main && pod.trouble == FailsProbes:
		r.Stage = Unready
	case s.holds[HoldUnready] == 0 || !c.hasProbe():
		r.Stage = Ready
	}
	return r.State, nil
}

// jobIsDone waits for a lull, so that every run's operator sees the pod run before it ends.
func (s *simulated) jobIsDone(pod *corev1.Pod, r *run) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if s.jobLull == 0 || owner == nil || owner.APIVersion != "batch/v1" || owner.Kind != "Job" {
		return false
	}
	ran := time.Since(r.began)
	left := min(s.jobLull-min(ran, time.Since(s.stirred)), longestJob*s.jobLull-ran)
	if left > 0 {
		s.wake(cache.MetaObjectToName(pod), left)
	}
	return left <= 0
}

// Stop implements [Runtime]. A container that a fault holds outlasts the deadline,
// as on a node that is slow to kill it or to say so.
func (s *simulated) Stop(_ context.Context, c Container, _ time.Time) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod, key := s.podOf(c.Pod), runKey{c.Spec.Name, c.Restarts}
	if pod.runs[key] == nil {
		pod.runs[key] = &run{time.Now(), State{Stage: Unready}}
	}
	r := pod.runs[key]
	switch {
	case r.Stage == Exited:
	case c.Pod.DeletionTimestamp != nil && (s.holds[HoldTerminating] > 0 || pod.trouble == Lingers):
	case c.Role == Sidecar || c.Role == Main && c.Pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		r.Stage = Exited // A server shuts down in good order.
	default:
		r.State = State{Stage: Exited, ExitCode: exitTerminated}
	}
	return r.State, nil
}

// Remove implements [Runtime].
func (s *simulated) Remove(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pods, pod)
}

func (s *simulated) stir() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stirred = time.Now()
}

func (s *simulated) hold(what Hold) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[what]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holds[what]--
		for _, pod := range s.pods {
			s.wake(pod.name, 0)
		}
	})
}

func (s *simulated) setTrouble(pod *corev1.Pod, trouble Trouble) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.podOf(pod).trouble = trouble
	s.wake(cache.MetaObjectToName(pod), 0)
}
