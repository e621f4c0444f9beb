package kubelet

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// troubled is a [Runtime] with real containers, on which the holds and troubles act as on simulated ones.
type troubled struct {
	real Runtime
	// faults only keeps them, and runs nothing.
	faults *simulated

	mu sync.Mutex
	// reached has the furthest stage that each run has been let into.
	reached map[types.UID]map[runKey]Stage
}

func (s *simulated) faultsOn(c Container) (holds map[Hold]bool, trouble Trouble) {
	s.mu.Lock()
	defer s.mu.Unlock()
	holds = map[Hold]bool{}
	for hold, count := range s.holds {
		holds[hold] = count > 0
	}
	return holds, s.podOf(c.Pod).trouble
}

// Run implements [Runtime].
func (t *troubled) Run(ctx context.Context, c Container) (State, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reached[c.Pod.UID] == nil {
		t.reached[c.Pod.UID] = map[runKey]Stage{}
	}
	runs, key := t.reached[c.Pod.UID], runKey{c.Spec.Name, c.Restarts}
	holds, trouble := t.faults.faultsOn(c)
	if _, began := runs[key]; !began && holds[HoldPending] {
		return State{Stage: Creating}, nil
	}
	state, err := t.real.Run(ctx, c)
	switch {
	case err != nil, state.Stage == Creating, state.Stage == Exited:
	case c.Role == Main && trouble == Crashes:
		state, err = t.real.Stop(ctx, c, time.Time{})
	case c.Role == Main && trouble == FailsProbes:
		state.Stage = Unready
	case holds[HoldUnready] && c.hasProbe() && runs[key] != Ready:
		state = State{Stage: Unready}
	}
	runs[key] = max(runs[key], state.Stage)
	return state, err
}

// Stop implements [Runtime].
func (t *troubled) Stop(ctx context.Context, c Container, deadline time.Time) (State, error) {
	if holds, trouble := t.faults.faultsOn(c); c.Pod.DeletionTimestamp != nil && (holds[HoldTerminating] || trouble == Lingers) {
		return State{Stage: Unready}, nil
	}
	return t.real.Stop(ctx, c, deadline)
}

// Remove implements [Runtime].
func (t *troubled) Remove(pod types.UID) {
	t.real.Remove(pod)
	t.faults.Remove(pod)
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.reached, pod)
}
