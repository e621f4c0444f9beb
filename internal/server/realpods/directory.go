package realpods

import (
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// The resources, as a history names them.
const (
	pods           = "pods"
	services       = "services"
	endpointSlices = "endpointslices.discovery.k8s.io"
	secrets        = "secrets"
	configMaps     = "configmaps"
	claims         = "persistentvolumeclaims"
	volumes        = "persistentvolumes"
)

// directory has the objects from which the Services' endpoints follow. It reads the
// pods themselves, so that a name or an address works as soon as its pod says so.
type directory struct {
	pods     map[cache.ObjectName]*corev1.Pod
	services map[cache.ObjectName]*corev1.Service
	// slices are those that somebody else than the stock controller has made.
	slices map[cache.ObjectName]*discoveryv1.EndpointSlice
}

var apiService = cache.NewObjectName("default", "kubernetes")

func newDirectory(apiServer netip.Addr) directory {
	own := &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: apiServer.String(), Ports: []corev1.ServicePort{{Name: "https", Port: apiPort, Protocol: corev1.ProtocolTCP}}}}
	own.Namespace, own.Name = apiService.Parts()
	return directory{
		pods: map[cache.ObjectName]*corev1.Pod{}, services: map[cache.ObjectName]*corev1.Service{apiService: own},
		slices: map[cache.ObjectName]*discoveryv1.EndpointSlice{},
	}
}

// put takes an object's JSON, or nil for one that is gone.
func (d directory) put(resource string, name cache.ObjectName, data []byte) {
	switch {
	case resource == pods:
		put(d.pods, name, data)
	case resource == endpointSlices:
		put(d.slices, name, data)
	case name != apiService:
		put(d.services, name, data)
	}
}

func put[T any](all map[cache.ObjectName]*T, name cache.ObjectName, data []byte) {
	object := new(T)
	if json.Unmarshal(data, object) != nil {
		delete(all, name)
		return
	}
	all[name] = object
}

func inOrder[T any](all map[cache.ObjectName]*T) (values []*T) {
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b cache.ObjectName) int { return strings.Compare(a.String(), b.String()) }) {
		values = append(values, all[name])
	}
	return values
}

type endpoint struct {
	address  netip.Addr
	hostname string
	// ports has its own for each of the Service's, by name.
	ports map[string]uint16
}

func dashed(address netip.Addr) string { return strings.ReplaceAll(address.String(), ".", "-") }

// endpointsOf returns those that may be called.
func (d directory) endpointsOf(service *corev1.Service) (found []endpoint) {
	if len(service.Spec.Selector) == 0 {
		return d.listedFor(service)
	}
	selector := labels.SelectorFromSet(service.Spec.Selector)
	for _, pod := range inOrder(d.pods) {
		address, err := netip.ParseAddr(pod.Status.PodIP)
		if err != nil || pod.Namespace != service.Namespace || !selector.Matches(labels.Set(pod.Labels)) || hasEnded(pod) ||
			!service.Spec.PublishNotReadyAddresses && (!isReady(pod) || pod.DeletionTimestamp != nil) {
			continue
		}
		e := endpoint{address, dashed(address), map[string]uint16{}}
		if pod.Spec.Hostname != "" && pod.Spec.Subdomain == service.Name {
			e.hostname = pod.Spec.Hostname
		}
		for _, port := range service.Spec.Ports {
			if target := portOf(port.TargetPort, slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)...); target != 0 {
				e.ports[port.Name] = target
			}
		}
		found = append(found, e)
	}
	return found
}

func (d directory) listedFor(service *corev1.Service) (found []endpoint) {
	for _, slice := range inOrder(d.slices) {
		if slice.Namespace != service.Namespace || slice.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
		ports := map[string]uint16{}
		for _, port := range slice.Ports {
			if port.Port != nil {
				ports[ptr.Deref(port.Name, "")] = uint16(*port.Port)
			}
		}
		for _, listed := range slice.Endpoints {
			if address, _ := netip.ParseAddr(listed.Addresses[0]); address.Is4() && ptr.Deref(listed.Conditions.Ready, true) {
				found = append(found, endpoint{address, ptr.Deref(listed.Hostname, dashed(address)), ports})
			}
		}
	}
	return found
}

// portOf returns 0 for a name that the containers lack.
func portOf(port intstr.IntOrString, containers ...corev1.Container) uint16 {
	for _, c := range containers {
		for _, named := range c.Ports {
			if port.Type == intstr.String && named.Name == port.StrVal {
				return uint16(named.ContainerPort)
			}
		}
	}
	return uint16(port.IntVal)
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

var protocols = map[corev1.Protocol]uint8{
	corev1.ProtocolTCP: syscall.IPPROTO_TCP, corev1.ProtocolUDP: syscall.IPPROTO_UDP, corev1.ProtocolSCTP: 132,
}

// routes returns where the ports of the Services that have an address lead.
func (d directory) routes() (all []nodeapi.Service) {
	for _, service := range inOrder(d.services) {
		address, err := netip.ParseAddr(service.Spec.ClusterIP)
		if err != nil {
			continue
		}
		endpoints := d.endpointsOf(service)
		for _, port := range service.Spec.Ports {
			route := nodeapi.Service{Address: netip.AddrPortFrom(address, uint16(port.Port)), Protocol: protocols[port.Protocol]}
			for _, e := range endpoints {
				if target, has := e.ports[port.Name]; has {
					route.Endpoints = append(route.Endpoints, netip.AddrPortFrom(e.address, target))
				}
			}
			all = append(all, route)
		}
	}
	return all
}

func (d directory) podAt(address netip.Addr) *corev1.Pod {
	for _, pod := range d.pods {
		if pod.Status.PodIP == address.String() && !hasEnded(pod) {
			return pod
		}
	}
	return nil
}
