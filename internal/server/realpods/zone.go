package realpods

import (
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
)

const domain = "cluster.local."

// zone has the records of Kubernetes' DNS specification, by their names.
type zone map[string][]dnsmessage.ResourceBody

func (d directory) zone() zone {
	z := zone{}
	for _, service := range inOrder(d.services) {
		name := service.Name + "." + service.Namespace + ".svc." + domain
		address, err := netip.ParseAddr(service.Spec.ClusterIP)
		switch {
		case service.Spec.Type == corev1.ServiceTypeExternalName:
			z.add(name, &dnsmessage.CNAMEResource{CNAME: dnsName(strings.TrimSuffix(service.Spec.ExternalName, ".") + ".")})
		case err == nil:
			z.addHost(name, address)
			for _, port := range service.Spec.Ports {
				z.addPort(name, port, name, uint16(port.Port))
			}
		default:
			for _, e := range d.endpointsOf(service) {
				z.add(name, &dnsmessage.AResource{A: e.address.As4()})
				z.addHost(e.hostname+"."+name, e.address)
				for _, port := range service.Spec.Ports {
					z.addPort(name, port, e.hostname+"."+name, e.ports[port.Name])
				}
			}
		}
	}
	for _, pod := range d.pods {
		if address, err := netip.ParseAddr(pod.Status.PodIP); err == nil {
			z.add(dashed(address)+"."+pod.Namespace+".pod."+domain, &dnsmessage.AResource{A: address.As4()})
		}
	}
	return z
}

// dnsName returns an empty one, which cannot be sent, for a name that is too long.
func dnsName(text string) dnsmessage.Name {
	name, _ := dnsmessage.NewName(text)
	return name
}

func (z zone) add(name string, record dnsmessage.ResourceBody) { z[name] = append(z[name], record) }

func (z zone) addHost(name string, address netip.Addr) {
	a := address.As4()
	z.add(name, &dnsmessage.AResource{A: a})
	z.add(fmt.Sprintf("%d.%d.%d.%d.in-addr.arpa.", a[3], a[2], a[1], a[0]), &dnsmessage.PTRResource{PTR: dnsName(name)})
}

func (z zone) addPort(service string, port corev1.ServicePort, host string, number uint16) {
	if port.Name != "" && number != 0 {
		z.add("_"+port.Name+"._"+strings.ToLower(string(port.Protocol))+"."+service, &dnsmessage.SRVResource{Weight: 100, Port: number, Target: dnsName(host)})
	}
}

func typeOf(record dnsmessage.ResourceBody) dnsmessage.Type {
	switch record.(type) {
	case *dnsmessage.AResource:
		return dnsmessage.TypeA
	case *dnsmessage.SRVResource:
		return dnsmessage.TypeSRV
	case *dnsmessage.PTRResource:
		return dnsmessage.TypePTR
	}
	return dnsmessage.TypeCNAME
}

// lookUp follows aliases within the zone. No other name exists.
func (z zone) lookUp(q dnsmessage.Question) (answers []dnsmessage.Resource, code dnsmessage.RCode) {
	const ttl, mostAliases = 5, 8
	for range mostAliases {
		records := z[strings.ToLower(q.Name.String())]
		if records == nil {
			break
		}
		alias, isAlias := records[0].(*dnsmessage.CNAMEResource)
		for _, record := range records {
			if isAlias || typeOf(record) == q.Type {
				answers = append(answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: ttl}, Body: record})
			}
		}
		if !isAlias || q.Type == dnsmessage.TypeCNAME {
			return answers, dnsmessage.RCodeSuccess
		}
		q.Name = alias.CNAME
	}
	return answers, dnsmessage.RCodeNameError
}

// answer returns nil for what is no query. A reply that is over the limit only tells the client to ask by TCP.
func (z zone) answer(query []byte, limit int) []byte {
	var asked dnsmessage.Message
	if asked.Unpack(query) != nil || asked.Response || len(asked.Questions) != 1 {
		return nil
	}
	reply := dnsmessage.Message{Questions: asked.Questions}
	reply.Header = dnsmessage.Header{ID: asked.ID, Response: true, Authoritative: true, RecursionDesired: asked.RecursionDesired, RecursionAvailable: true}
	reply.Answers, reply.RCode = z.lookUp(asked.Questions[0])
	data, err := reply.Pack()
	if err == nil && len(data) <= limit {
		return data
	}
	reply.Answers = nil
	if err != nil {
		reply.RCode = dnsmessage.RCodeServerFailure
	} else {
		reply.Truncated = true
	}
	data, _ = reply.Pack() // The question has been unpacked.
	return data
}
