// Package kubelet stands in for the scheduler, a kubelet and a volume provisioner.
// It takes each pod through its life cycle, and leaves the containers to a [Runtime].
package kubelet

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedstoragev1 "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Options configure a [Kubelet].
type Options struct {
	// Namespace is empty for all.
	Namespace string
	// Addresses is the IPv4 range of the pods.
	Addresses netip.Prefix
	// Seen, if set, spares it reads from the API server.
	Seen Cache
	// JobLull, if set, lets a Job's containers succeed once nothing has changed for so long.
	JobLull time.Duration
	// Nodes is how many [Register] has made. Zero means one.
	Nodes int
	// Runtime, if set, runs real containers. It tells of a change by [Kubelet.Notice].
	Runtime Runtime
}

// Kubelet looks after the pods and claims of one namespace, or of all. It is safe for concurrent use.
type Kubelet struct {
	objects
	namespace string
	addresses *addresses
	nodes     []string
	runtime   Runtime
	// simulated keeps the holds and the troubles. It is the runtime too, unless that is real.
	simulated *simulated
	queue     workqueue.TypedRateLimitingInterface[item]
	life      context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	// unbound has the claims that wait for a volume. Only the worker uses it.
	unbound map[cache.ObjectName]bool

	// working is held while an object is advanced. It guards lostNode, which is mostly empty.
	working  sync.Mutex
	lostNode string

	mu    sync.Mutex
	notes map[cache.ObjectName]note
}

// item names a pod, a claim or a volume.
type item struct {
	resource string
	cache.ObjectName
}

// Start returns a kubelet that acts on what [Kubelet.Notice] or [Kubelet.Watch] tells it, until Stop.
func Start(config *rest.Config, options Options) (*Kubelet, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	storage, err := typedstoragev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &Kubelet{
		objects: objects{core, storage, options.Seen}, namespace: options.Namespace, addresses: newAddresses(options.Addresses),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[item]()),
		notes: map[cache.ObjectName]note{}, unbound: map[cache.ObjectName]bool{},
	}
	k.simulated = newSimulated(k.wake, options.JobLull)
	k.runtime = k.simulated
	if options.Runtime != nil {
		k.runtime = &troubled{real: options.Runtime, faults: k.simulated, reached: map[types.UID]map[runKey]Stage{}}
	}
	for index := range max(options.Nodes, 1) {
		k.nodes = append(k.nodes, NodeName(index))
	}
	if options.Runtime != nil || options.Nodes > 1 {
		k.addresses.setAsideReserved()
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

// Notice tells of an object, of any resource, that was created, changed or deleted.
func (k *Kubelet) Notice(resource string, name cache.ObjectName) {
	k.simulated.stir()
	if resource == pods || resource == claims || resource == volumes {
		k.queue.Add(item{resource, name})
	}
	if resource == claims || resource == secrets || resource == configMaps {
		k.wakeWaiting(name.Namespace)
	}
}

// Watch is for a caller that has no watch of its own to call Notice from.
func (k *Kubelet) Watch() {
	kinds := map[string]runtime.Object{
		pods: &corev1.Pod{}, claims: &corev1.PersistentVolumeClaim{}, volumes: &corev1.PersistentVolume{},
		secrets: &corev1.Secret{}, configMaps: &corev1.ConfigMap{},
	}
	for resource, kind := range kinds {
		notice := func(object any) {
			name, err := cache.DeletionHandlingObjectToName(object)
			if err == nil {
				k.Notice(resource, name)
			}
		}
		namespace := k.namespace
		if resource == volumes {
			namespace = ""
		}
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(k.core.RESTClient(), resource, namespace, fields.Everything()), ObjectType: kind,
			Handler: cache.ResourceEventHandlerFuncs{AddFunc: notice, UpdateFunc: func(_, object any) { notice(object) }, DeleteFunc: notice},
		})
		k.running.Go(func() { informer.RunWithContext(k.life) })
	}
}

func (k *Kubelet) wake(pod cache.ObjectName, after time.Duration) {
	k.queue.AddAfter(item{pods, pod}, after)
}

func (k *Kubelet) work() {
	advance := map[string]func(context.Context, cache.ObjectName) error{pods: k.advancePod, claims: k.advanceClaim, volumes: k.advanceVolume}
	for {
		next, closed := k.queue.Get()
		if closed {
			return
		}
		k.working.Lock()
		err := advance[next.resource](k.life, next.ObjectName)
		k.working.Unlock()
		if err != nil && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(next)
		} else {
			k.queue.Forget(next)
		}
		k.queue.Done(next)
	}
}
