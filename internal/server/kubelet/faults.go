package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// Hold is a stage in which pods can be kept.
type Hold int

// The holds.
const (
	// HoldPending starts no further container.
	HoldPending Hold = iota
	// HoldUnready lets no further container pass its probes. One that has none is Ready.
	HoldUnready
	// HoldTerminating lets no container of a deleted pod end.
	HoldTerminating
)

// Hold keeps pods in a stage from now on, until release is called.
func (k *Kubelet) Hold(stage Hold) (release func()) { return k.simulated.hold(stage) }

// Trouble is what is wrong with the main containers of one pod.
type Trouble int

// The troubles.
const (
	noTrouble Trouble = iota
	// FailsProbes makes them unready.
	FailsProbes
	// Crashes has them fail whenever they start.
	Crashes
	// Lingers keeps them running, and Ready, after the pod's deletion.
	Lingers
)

// Afflict gives a pod a trouble, until cure is called. A successor of the same name
// is spared. If the trouble makes the pod unready, that is stored on return.
func (k *Kubelet) Afflict(ctx context.Context, name cache.ObjectName, trouble Trouble) (cure func(), err error) {
	pod, err := k.core.Pods(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	k.simulated.setTrouble(pod, trouble)
	cure = func() {
		k.editNote(pod, func(n *note) { n.skipsBackOff = true })
		k.simulated.setTrouble(pod, noTrouble)
	}
	if trouble == Lingers {
		return cure, nil
	}
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, afflictTimeout, true, func(ctx context.Context) (bool, error) {
		now := &corev1.Pod{}
		exists, err := k.read(ctx, pods, name, now)
		return !exists || now.UID != pod.UID || !isTrue(now, corev1.PodReady), err
	})
	if err != nil {
		cure()
		return nil, fmt.Errorf("make the pod %s unready: %w", name.Name, err)
	}
	return cure, nil
}

// afflictTimeout ends the wait for a status that a webhook refuses.
const afflictTimeout = 20 * time.Second

// ErrNoPod means that Finish found no running pod.
var ErrNoPod = errors.New("no running pod fits")

// Finish ends the running pods that fit the selectors, as Succeeded or Failed, whatever their restart policy.
func (k *Kubelet) Finish(ctx context.Context, selectors metav1.ListOptions, phase corev1.PodPhase) error {
	list, err := k.core.Pods(k.namespace).List(ctx, selectors)
	if err != nil {
		return err
	}
	running := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	if len(running) == 0 {
		return ErrNoPod
	}
	for _, listed := range running {
		if err := k.editStatus(ctx, cache.MetaObjectToName(&listed), func(pod *corev1.Pod) { end(pod, phase) }); err != nil {
			return fmt.Errorf("finish the pod %s: %w", listed.Name, err)
		}
	}
	return nil
}

// Fail ends a pod as a node that is short of memory does: it stays, as Failed,
// whatever its restart policy. The next pod of its name gets another address.
func (k *Kubelet) Fail(ctx context.Context, name cache.ObjectName) error {
	k.addresses.retire(name)
	return k.editStatus(ctx, name, func(pod *corev1.Pod) {
		end(pod, corev1.PodFailed)
		setCondition(pod, corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet)
		pod.Status.Reason, pod.Status.Message = "Evicted", "The node was low on resource: memory."
	})
}

// Evict asks once for a pod's eviction, as a drain does, so a budget may refuse.
// The next pod of its name gets another address.
func (k *Kubelet) Evict(ctx context.Context, name cache.ObjectName) error {
	k.addresses.retire(name)
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	return k.core.RESTClient().Post().Namespace(name.Namespace).Resource(pods).Name(name.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
}

func (k *Kubelet) editStatus(ctx context.Context, name cache.ObjectName, edit func(*corev1.Pod)) error {
	client := k.core.Pods(name.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := client.Get(ctx, name.Name, metav1.GetOptions{})
		if err == nil {
			edit(pod)
			_, err = client.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
		return err
	})
}
