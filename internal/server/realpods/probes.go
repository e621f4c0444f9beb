package realpods

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/racelab/racelab/internal/server/kubelet"
)

// eagerPeriod stands for the delay and the period of a startup or readiness probe until it first passes.
const eagerPeriod = 200 * time.Millisecond

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// attend takes a container that has been started through its hook and its probes.
func (r *run) attend() {
	began := time.Now()
	if hooks := r.spec.Lifecycle; hooks != nil && hooks.PostStart != nil && r.callHook(r.life, hooks.PostStart) != nil {
		r.giveUp(nil)
		return
	}
	if probe := r.spec.StartupProbe; probe != nil {
		r.report(kubelet.State{Stage: kubelet.Unready})
		patience := seconds(probe.InitialDelaySeconds + probe.PeriodSeconds*probe.FailureThreshold)
		for !r.passes(probe) {
			if time.Since(began) > patience || !r.sleep(eagerPeriod) {
				r.giveUp(probe)
				return
			}
		}
	}
	if probe := r.spec.LivenessProbe; probe != nil {
		r.sandbox.pods.running.Go(func() { r.watchLiveness(probe, began) })
	}
	if r.spec.ReadinessProbe == nil {
		r.report(kubelet.State{Stage: kubelet.Ready})
		return
	}
	r.watchReadiness(r.spec.ReadinessProbe)
}

func (r *run) watchLiveness(probe *corev1.Probe, began time.Time) {
	failures := int32(0)
	for delay := seconds(probe.InitialDelaySeconds) - time.Since(began); r.sleep(delay); delay = seconds(probe.PeriodSeconds) {
		failures++
		if r.passes(probe) {
			failures = 0
		} else if failures >= probe.FailureThreshold {
			r.giveUp(probe)
			return
		}
	}
}

func (r *run) watchReadiness(probe *corev1.Probe) {
	unready := kubelet.State{Stage: kubelet.Unready, HasStarted: true}
	r.report(unready)
	var successes, failures int32
	for delay, period := time.Duration(0), eagerPeriod; r.sleep(delay); delay = period {
		if r.passes(probe) {
			successes, failures = successes+1, 0
		} else {
			successes, failures = 0, failures+1
		}
		switch {
		case successes >= probe.SuccessThreshold:
			period = seconds(probe.PeriodSeconds)
			r.report(kubelet.State{Stage: kubelet.Ready})
		case failures >= probe.FailureThreshold:
			r.report(unready)
		}
	}
}

// sleep reports false if the container has ended.
func (r *run) sleep(d time.Duration) bool {
	select {
	case <-r.life.Done():
	case <-time.After(d):
	}
	return r.life.Err() == nil
}

func (r *run) passes(probe *corev1.Probe) bool {
	ctx, cancel := context.WithTimeout(r.life, seconds(probe.TimeoutSeconds))
	defer cancel()
	return r.call(ctx, probe.ProbeHandler) == nil
}

// giveUp stops a container that has failed its hook, or else the probe.
func (r *run) giveUp(probe *corev1.Probe) {
	grace := ptr.Deref(r.sandbox.latest().Spec.TerminationGracePeriodSeconds, 0)
	if probe != nil {
		grace = ptr.Deref(probe.TerminationGracePeriodSeconds, grace)
	}
	r.sandbox.pods.mu.Lock()
	defer r.sandbox.pods.mu.Unlock()
	r.stopBy(time.Now().Add(time.Duration(grace) * time.Second))
}
