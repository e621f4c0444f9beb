// Package kubelet stands in for the scheduler, a kubelet and a volume provisioner.
// It writes what they would write, and runs no container.
package kubelet

import (
	"context"
	"encoding/json"
	"net/netip"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const pods, claims = "pods", "persistentvolumeclaims"

// Kubelet looks after the pods and claims of one namespace, or of all. It is safe for concurrent use.
type Kubelet struct {
	core      typedcorev1.CoreV1Interface
	seen      Cache
	namespace string
	addresses *addresses
	queue     workqueue.TypedRateLimitingInterface[item]
	life      context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu sync.Mutex
	// held has the pods that wait for a release. It is nil unless they are held.
	held map[cache.ObjectName]bool
}

// item names a pod or a claim.
type item struct {
	resource string
	cache.ObjectName
}

// Cache returns an object's JSON as it was last noticed, or nil if it is gone.
type Cache func(resource string, name cache.ObjectName) []byte

// Start gives pods addresses from an IPv4 range. It acts on what [Kubelet.Notice]
// or [Kubelet.Watch] tells it, until Stop. If seen is nil, it reads from the API server.
func Start(config *rest.Config, namespace string, addressRange netip.Prefix, seen Cache) (*Kubelet, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &Kubelet{
		core: core, seen: seen, namespace: namespace, addresses: newAddresses(addressRange),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[item]()),
	}
	// An informer would complain on the terminal when its watch is ended.
	k.life, k.stop = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	k.running.Go(k.work)
	return k, nil
}

// Stop leaves the objects as they are.
func (k *Kubelet) Stop() {
	k.stop()
	k.queue.ShutDown()
	k.running.Wait()
}

// Notice tells of an object, of any resource, that was created or changed.
func (k *Kubelet) Notice(resource string, name cache.ObjectName) {
	if resource == pods || resource == claims {
		k.queue.Add(item{resource, name})
	}
}

// Watch is for a caller that has no watch of its own to call Notice from.
func (k *Kubelet) Watch() {
	for resource, kind := range map[string]runtime.Object{pods: &corev1.Pod{}, claims: &corev1.PersistentVolumeClaim{}} {
		notice := func(object any) {
			if name, err := cache.ObjectToName(object); err == nil {
				k.Notice(resource, name)
			}
		}
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(k.core.RESTClient(), resource, k.namespace, fields.Everything()), ObjectType: kind,
			Handler: cache.ResourceEventHandlerFuncs{AddFunc: notice, UpdateFunc: func(_, object any) { notice(object) }},
		})
		k.running.Go(func() { informer.RunWithContext(k.life) })
	}
}

// Hold keeps pods Pending from now on, until release is called.
func (k *Kubelet) Hold() (release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.held = map[cache.ObjectName]bool{}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		for name := range k.held {
			k.Notice(pods, name)
		}
		k.held = nil
	}
}

func (k *Kubelet) holds(name cache.ObjectName) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held != nil {
		k.held[name] = true
	}
	return k.held != nil
}

func (k *Kubelet) work() {
	for {
		next, closed := k.queue.Get()
		if closed {
			return
		}
		advance := k.advancePod
		if next.resource == claims {
			advance = k.bindClaim
		}
		if err := advance(k.life, next.ObjectName); err != nil && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(next)
		} else {
			k.queue.Forget(next)
		}
		k.queue.Done(next)
	}
}

// read fills in the object. A write that rests on a stale one meets a conflict.
func (k *Kubelet) read(ctx context.Context, resource string, name cache.ObjectName, object runtime.Object) error {
	if k.seen == nil {
		return k.core.RESTClient().Get().Namespace(name.Namespace).Resource(resource).Name(name.Name).Do(ctx).Into(object)
	}
	if data := k.seen(resource, name); data != nil {
		return json.Unmarshal(data, object)
	}
	return apierrors.NewNotFound(corev1.Resource(resource), name.Name)
}

// advancePod takes one step, whose event brings the pod back for the next.
func (k *Kubelet) advancePod(ctx context.Context, name cache.ObjectName) error {
	client, pod := k.core.Pods(name.Namespace), &corev1.Pod{}
	err := k.read(ctx, pods, name, pod)
	switch {
	case err != nil:
	case pod.DeletionTimestamp != nil && !hasEnded(pod) && len(pod.Finalizers) > 0:
		// A Job keeps its pod until the kubelet has said how it ended.
		setPhase(pod, corev1.PodFailed)
		_, err = client.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	case pod.DeletionTimestamp != nil:
		err = client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case len(pod.Spec.SchedulingGates) > 0:
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: nodeName}}
		err = client.Bind(ctx, binding, metav1.CreateOptions{})
	case pod.Status.Phase == corev1.PodPending && !k.holds(name):
		setAddresses(pod, k.addresses.of(name), nodeAddress(k.addresses.within))
		setPhase(pod, corev1.PodRunning)
		_, err = client.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	case pod.Status.Phase == corev1.PodRunning && len(pod.Spec.ReadinessGates) > 0 && applyGates(pod):
		_, err = client.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	return err
}

// bindClaim makes up a volume's name, and creates no PersistentVolume.
func (k *Kubelet) bindClaim(ctx context.Context, name cache.ObjectName) error {
	client, claim := k.core.PersistentVolumeClaims(name.Namespace), &corev1.PersistentVolumeClaim{}
	err := k.read(ctx, claims, name, claim)
	switch {
	case err != nil || claim.DeletionTimestamp != nil:
	case claim.Spec.VolumeName == "":
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		_, err = client.Update(ctx, claim, metav1.UpdateOptions{})
	case claim.Status.Phase != corev1.ClaimBound || !claim.Status.Capacity.Storage().Equal(*claim.Spec.Resources.Requests.Storage()):
		claim.Status.Phase, claim.Status.AccessModes, claim.Status.Capacity = corev1.ClaimBound, claim.Spec.AccessModes, claim.Spec.Resources.Requests
		_, err = client.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	}
	return err
}
