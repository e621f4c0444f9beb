package kubelet

import (
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// addresses gives each pod one that follows from its name, so that runs agree on
// it, and on whatever an operator sorts or hashes by it, in any order of creation.
type addresses struct {
	within netip.Prefix

	mu    sync.Mutex
	given map[cache.ObjectName]netip.Addr
	used  map[netip.Addr]bool
}

func newAddresses(within netip.Prefix) *addresses {
	return &addresses{within: within, given: map[cache.ObjectName]netip.Addr{}, used: map[netip.Addr]bool{}}
}

func (a *addresses) of(pod cache.ObjectName) netip.Addr {
	if a.within.IsSingleIP() {
		return a.within.Addr()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if address, known := a.given[pod]; known {
		return address
	}
	// The first two are the network's and the node's, and the last is for broadcast.
	first, count := binary.BigEndian.Uint32(a.within.Addr().AsSlice())+2, uint32(1)<<(32-a.within.Bits())-3
	var address netip.Addr
	for i, hash := uint32(0), crc32.ChecksumIEEE([]byte(pod.Name))%count; i < count; i++ {
		address, _ = netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, first+(hash+i)%count))
		if !a.used[address] {
			break
		}
	}
	a.given[pod], a.used[address] = address, true
	return address
}

// retire gives the pod's address to no further pod.
func (a *addresses) retire(pod cache.ObjectName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.given, pod)
}

// Reserved returns an address among the last 256 of the pods' range, which is a /16. No pod gets
// one if there are several nodes, or real containers. Those from 128 on are for the caller.
func Reserved(within netip.Prefix, index int) netip.Addr {
	address := within.Addr().As4()
	address[2], address[3] = 255, byte(index)
	return netip.AddrFrom4(address)
}

// NodeAddress returns that of the node with an index.
func NodeAddress(within netip.Prefix, index int) netip.Addr {
	switch {
	case index != 0:
		return Reserved(within, index)
	case within.IsSingleIP():
		return within.Addr()
	}
	return within.Addr().Next()
}

func (a *addresses) setAsideReserved() {
	for index := range 256 {
		a.used[Reserved(a.within, index)] = true
	}
}

// hostAddress takes a node that is not racelab's for the first.
func (k *Kubelet) hostAddress(pod *corev1.Pod) netip.Addr {
	return NodeAddress(k.addresses.within, max(0, slices.Index(k.nodes, pod.Spec.NodeName)))
}
