package kubelet

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// MaxNodes keeps their addresses within the first half of [Reserved].
const MaxNodes = 100

// NodeName returns that of the node with an index, from 0.
func NodeName(index int) string {
	if index == 0 {
		return nodeName
	}
	return fmt.Sprint(nodeName, "-", index+1)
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
	if index == 0 {
		return nodeAddress(within)
	}
	return Reserved(within, index)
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

// place returns the node with the fewest pods, which so spreads the members of a database.
func (k *Kubelet) place(pod *corev1.Pod) string {
	if named := namedNode(pod); named != "" {
		return named
	}
	if len(k.nodes) == 1 {
		return k.nodes[0]
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	load, own := map[string]int{}, cache.MetaObjectToName(pod)
	for name, n := range k.notes {
		if name != own {
			load[n.node]++
		}
	}
	load[k.lostNode] = math.MaxInt32
	chosen := slices.MinFunc(k.nodes, func(a, b string) int { return load[a] - load[b] })
	n := k.notes[own]
	n.node = chosen // The next pod may come before this one's binding is seen.
	k.notes[own] = n
	return chosen
}
