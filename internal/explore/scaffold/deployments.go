package scaffold

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/input/manifests"
)

const defaultWebhookPort = 9443

// deployment is a program as the manifests run it. Its zero value stands for one that they do not show.
type deployment struct {
	manifests.Object
	pod       corev1.PodSpec
	container corev1.Container
	isManager bool
	// account names its ServiceAccount for a config, if the manifests have that.
	account string
	// watched counts the project's kinds that it may watch.
	watched int
	// webhookPort is 0 unless it serves the webhooks.
	webhookPort int32
}

// readDeployments returns the operator's, and that of the webhooks if it is another.
func (p *project) readDeployments() (operator, webhooks *deployment) {
	var all []*deployment
	for _, o := range p.objects {
		if pod, ok := o.Pod(); ok {
			all = append(all, p.newDeployment(o, pod))
		}
	}
	rank := func(d *deployment) int {
		if d.isManager {
			return len(p.objects) + d.watched
		}
		return d.watched
	}
	slices.SortStableFunc(all, func(a, b *deployment) int { return rank(b) - rank(a) })
	if operator = (&deployment{}); len(all) == 1 || len(all) > 1 && rank(all[0]) > 0 {
		operator = all[0]
	}
	if slices.ContainsFunc(p.objects, manifests.Object.HasWebhooks) {
		server, port := p.webhookServer(all)
		server = cmp.Or(server, operator)
		if server.webhookPort = cmp.Or(port, server.portNamed("webhook"), defaultWebhookPort); server != operator {
			webhooks = server
		}
	}
	for _, d := range all {
		if d != operator && d != webhooks {
			p.warn("the program of the %s is not run; if the operator needs it, add it under programs", d.Object)
		}
	}
	return operator, webhooks
}

func (p *project) newDeployment(o manifests.Object, pod corev1.PodSpec) *deployment {
	d := &deployment{Object: o, pod: pod}
	if d.container, d.isManager = o.Manager(); d.container.Name != "manager" {
		d.container = pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return !isProxy(c) }))]
	}
	name := cmp.Or(pod.ServiceAccountName, "default")
	for _, written := range []string{name, o.GetNamespace() + "/" + name} {
		account, err := access.Find(p.objects, written)
		if err != nil || account.Name != name {
			continue
		}
		account, _ = account.Install(p.objects, true)
		d.account = written
		for _, crd := range p.objects {
			resource, group, _ := strings.Cut(crd.GetName(), ".")
			watch := access.Permission{Verb: "watch", Resource: access.Resource{Group: group, Name: resource}}
			if crd.IsCRD() && slices.ContainsFunc(account.Grants, func(g access.Grant) bool { return access.Allows(g.Rules, watch) }) {
				d.watched++
			}
		}
		break
	}
	return d
}

// isProxy spots the guard of a metrics port, which a lab does not need.
func isProxy(c corev1.Container) bool { return strings.Contains(c.Name, "rbac-proxy") }

// webhookServer follows the webhooks' Services to a Deployment and its port.
func (p *project) webhookServer(all []*deployment) (*deployment, int32) {
	var called []manifests.Service
	for _, o := range p.objects {
		called = append(called, o.WebhookServices()...)
	}
	for _, o := range p.objects {
		var service corev1.Service
		if o.GetKind() != "Service" || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &service) != nil {
			continue
		}
		at := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
			return slices.Contains(called, manifests.Service{Name: service.Name, Port: port.Port})
		})
		for _, d := range all {
			podLabels, _, _ := unstructured.NestedStringMap(d.Object.Object, "spec", "template", "metadata", "labels")
			if at >= 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(podLabels)) {
				port := service.Spec.Ports[at]
				return d, cmp.Or(d.port(port.TargetPort), port.Port)
			}
		}
	}
	return nil, 0
}

// port resolves a Service's or a probe's.
func (d *deployment) port(target intstr.IntOrString) int32 {
	for _, port := range d.container.Ports {
		if target.Type == intstr.String && port.Name == target.StrVal {
			return port.ContainerPort
		}
	}
	return target.IntVal
}

// portNamed returns the port whose name has the word, or 0.
func (d *deployment) portNamed(word string) int32 {
	for _, port := range d.container.Ports {
		if strings.Contains(port.Name, word) {
			return port.ContainerPort
		}
	}
	return 0
}

// probedPorts are those that the kubelet asks.
func (d *deployment) probedPorts() (ports []int32) {
	for _, probe := range []*corev1.Probe{d.container.LivenessProbe, d.container.ReadinessProbe} {
		if probe != nil && probe.HTTPGet != nil {
			ports = append(ports, d.port(probe.HTTPGet.Port))
		}
	}
	return ports
}

// ports are all that it is known to listen on.
func (d *deployment) ports() []int32 {
	ports := append(d.probedPorts(), d.webhookPort)
	for _, port := range d.container.Ports {
		ports = append(ports, port.ContainerPort)
	}
	slices.Sort(ports)
	return slices.DeleteFunc(slices.Compact(ports), func(port int32) bool { return port == 0 })
}
