package realpods

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"
)

// directoryOf takes lines of a resource and an object.
func directoryOf(t *testing.T, lines string) directory {
	g, d := NewWithT(t), newDirectory(netip.MustParseAddr("198.19.0.1"))
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		resource, text, _ := strings.Cut(strings.ReplaceAll(line, "metadata: {", "metadata: {namespace: ns, "), " ")
		var object metav1.PartialObjectMetadata
		g.Expect(yaml.Unmarshal([]byte(text), &object)).To(Succeed())
		data, _ := yaml.YAMLToJSON([]byte(text))
		d.put(resource, cache.MetaObjectToName(&object), data)
	}
	return d
}

const cluster = `
pods {metadata: {name: a, labels: {app: db}}, spec: {hostname: a, subdomain: peers, containers: [{ports: [{name: sql, containerPort: 5432}]}]}, status: {podIP: 198.18.0.2, conditions: [{type: Ready, status: "True"}]}}
pods {metadata: {name: unready, labels: {app: db}}, status: {podIP: 198.18.0.3}}
pods {metadata: {name: leaving, labels: {app: db}, deletionTimestamp: "2020-01-01T00:00:00Z"}, status: {podIP: 198.18.0.4, conditions: [{type: Ready, status: "True"}]}}
pods {metadata: {name: failed, labels: {app: db}}, status: {phase: Failed, podIP: 198.18.0.5}}
pods {metadata: {name: other, labels: {app: web}}, status: {podIP: 198.18.0.6, conditions: [{type: Ready, status: "True"}]}}
services {metadata: {name: db}, spec: {clusterIP: 198.19.1.1, selector: {app: db}, ports: [{name: sql, protocol: TCP, port: 1, targetPort: sql}]}}
services {metadata: {name: peers}, spec: {clusterIP: None, selector: {app: db}, ports: [{name: sql, protocol: TCP, port: 1, targetPort: sql}]}}
services {metadata: {name: all}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}}}
services {metadata: {name: alias}, spec: {type: ExternalName, externalName: db.ns.svc.cluster.local}}
services {metadata: {name: loop}, spec: {type: ExternalName, externalName: loop.ns.svc.cluster.local}}
services {metadata: {name: manual}, spec: {clusterIP: 198.19.1.2, ports: [{protocol: UDP, port: 2}]}}
endpointslices.discovery.k8s.io {metadata: {name: m, labels: {kubernetes.io/service-name: manual}}, ports: [{port: 3}], endpoints: [{addresses: [198.18.0.7]}, {addresses: [198.18.0.8], conditions: {ready: false}}]}
`

func ask(t *testing.T, z zone, name string, kind dnsmessage.Type, limit int) string {
	g := NewWithT(t)
	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsName(name), Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
	g.Expect(err).NotTo(HaveOccurred())
	var reply dnsmessage.Message
	g.Expect(reply.Unpack(z.answer(query, limit))).To(Succeed())
	if reply.Truncated {
		return "truncated"
	} else if reply.RCode != dnsmessage.RCodeSuccess {
		return reply.RCode.String()
	}
	var words []string
	for _, answer := range reply.Answers {
		switch body := answer.Body.(type) {
		case *dnsmessage.AResource:
			words = append(words, netip.AddrFrom4(body.A).String())
		case *dnsmessage.SRVResource:
			words = append(words, fmt.Sprint(body.Target, ":", body.Port))
		case *dnsmessage.PTRResource:
			words = append(words, body.PTR.String())
		}
	}
	return strings.Join(words, " ")
}

func TestNamesFollowPodsAndServices(t *testing.T) {
	g, z := NewWithT(t), directoryOf(t, cluster).zone()
	for name, want := range map[string]string{
		"db.ns.svc": "198.19.1.1", "DB.ns.svc": "198.19.1.1", "alias.ns.svc": "198.19.1.1", "kubernetes.default.svc": "198.19.0.1",
		"peers.ns.svc": "198.18.0.2", "a.peers.ns.svc": "198.18.0.2", "198-18-0-3.all.ns.svc": "198.18.0.3", "198-18-0-6.ns.pod": "198.18.0.6",
		"all.ns.svc":  "198.18.0.2 198.18.0.4 198.18.0.3",
		"db.else.svc": "RCodeNameError", "a.all.ns.svc": "RCodeNameError", "loop.ns.svc": "RCodeNameError",
	} {
		g.Expect(ask(t, z, name+"."+domain, dnsmessage.TypeA, 512)).To(Equal(want), name)
	}
	g.Expect(ask(t, z, "db.ns.svc."+domain, dnsmessage.TypeAAAA, 512)).To(BeEmpty())
	g.Expect(ask(t, z, "_sql._tcp.peers.ns.svc."+domain, dnsmessage.TypeSRV, 512)).To(Equal("a.peers.ns.svc.cluster.local.:5432"))
	g.Expect(ask(t, z, "1.1.19.198.in-addr.arpa.", dnsmessage.TypePTR, 512)).To(Equal("db.ns.svc.cluster.local."))
	g.Expect(ask(t, z, "all.ns.svc."+domain, dnsmessage.TypeA, 60)).To(Equal("truncated"))
	g.Expect(z.answer([]byte("noise"), 512)).To(BeNil())
}

func TestAServiceLeadsOnlyToReadyEndpoints(t *testing.T) {
	NewWithT(t).Expect(fmt.Sprint(directoryOf(t, cluster).routes())).To(Equal("[{198.19.0.1:443 6 []} {198.19.1.1:1 6 [198.18.0.2:5432]} {198.19.1.2:2 17 [198.18.0.7:3]}]"))
}

func TestEachFieldWithNoEffectIsNamed(t *testing.T) {
	for spec, want := range map[string][]string{
		"dnsPolicy: ClusterFirst, hostNetwork: false, securityContext: {runAsUser: 1}, containers: [{name: a, ports: [{containerPort: 1}]}]": nil,
		"dnsPolicy: Default, hostNetwork: true, nodeSelector: {a: b}":                                                                        {"dnsPolicy", "hostNetwork", "nodeSelector"},
		"volumes: [{name: a, emptyDir: {}}, {name: b, hostPath: {path: /}}, {name: c, emptyDir: {sizeLimit: 1}}]":                            {"volumes.emptyDir.sizeLimit", "volumes.hostPath"},
		"containers: [{name: a, ports: [{hostPort: 1}], securityContext: {privileged: true}}]":                                               {"containers.ports.hostPort", "containers.securityContext.privileged"},
		"initContainers: [{name: a, restartPolicy: Always}, {name: b, volumeMounts: [{mountPropagation: Bidirectional}]}]":                   {"initContainers.volumeMounts.mountPropagation"},
	} {
		g, parsed := NewWithT(t), &corev1.PodSpec{}
		g.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), parsed)).To(Succeed())
		g.Expect(unheededIn(parsed)).To(Equal(want), spec)
	}
}
