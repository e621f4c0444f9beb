package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// note is what the kubelet knows of a pod beyond its object.
type note struct {
	uid types.UID
	// node is empty until one is chosen, and once the pod has ended.
	node string
	// waits tells that it may lack a claim, a Secret or a ConfigMap.
	waits bool
	// reported has the containers' statuses as the kubelet last stored them, or nil.
	reported     []corev1.ContainerStatus
	skipsBackOff bool
	// uncounted is since when it has ended, with its Job yet to count it.
	uncounted time.Time
}

// editNote returns the pod's note after the edit.
func (k *Kubelet) editNote(pod *corev1.Pod, edit func(*note)) note {
	k.mu.Lock()
	defer k.mu.Unlock()
	name := cache.MetaObjectToName(pod)
	n, known := k.notes[name]
	if !known {
		n.uid = pod.UID
	}
	if n.uid == pod.UID {
		edit(&n)
		k.notes[name] = n
	}
	return n
}

// forgetAllBut drops what is known of a name's pod, unless that has the UID.
func (k *Kubelet) forgetAllBut(name cache.ObjectName, uid types.UID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	n, known := k.notes[name]
	if known && n.uid != uid {
		delete(k.notes, name)
		k.runtime.Remove(n.uid)
	}
}

func (k *Kubelet) wakeWaiting(namespace string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, n := range k.notes {
		if n.waits && name.Namespace == namespace {
			k.wake(name, 0)
		}
	}
}

// jobDelay is well over the second for which the stock Job controller gathers the events of pods.
const jobDelay = 3 * time.Second

// AwaitsJob reports whether a pod has just ended, and its Job is yet to say so.
func (k *Kubelet) AwaitsJob() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, n := range k.notes {
		if time.Since(n.uncounted) < jobDelay {
			return true
		}
	}
	return false
}
