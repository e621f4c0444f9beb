package realpods

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (p *Pods) serveDNS(ctx context.Context) error {
	const port, datagramLimit = 53, 512
	address := netip.AddrPortFrom(p.options.resolver(), port)
	listener, err := p.node.Listen(ctx, address)
	if err != nil {
		return err
	}
	p.accept(listener, p.answerStream)
	socket, err := p.node.ListenUDP(ctx, address)
	if err != nil {
		return err
	}
	context.AfterFunc(p.life, func() { _ = socket.Close() })
	go func() {
		for buffer := make([]byte, 4<<10); ; {
			n, client, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			if reply := p.answer(buffer[:n], datagramLimit); reply != nil {
				_, _ = socket.WriteTo(reply, client) // The client asks again.
			}
		}
	}()
	return nil
}

func (p *Pods) answerStream(conn net.Conn) {
	for {
		var length uint16
		if binary.Read(conn, binary.BigEndian, &length) != nil {
			return
		}
		query := make([]byte, length)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply := p.answer(query, math.MaxUint16)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

func (p *Pods) answer(query []byte, limit int) []byte {
	p.mu.Lock()
	if p.zone == nil {
		p.zone = p.directory.zone()
	}
	z := p.zone
	p.mu.Unlock()
	return z.answer(query, limit)
}

// resolvConf returns that of a pod with the spec.
func (r Ranges) resolvConf(namespace string, spec *corev1.PodSpec) string {
	cluster := strings.TrimSuffix(domain, ".")
	servers, searches, options := []string{r.resolver().String()}, []string{namespace + ".svc." + cluster, "svc." + cluster, cluster}, []string{"ndots:5"}
	if spec.DNSPolicy == corev1.DNSNone {
		servers, searches, options = nil, nil, nil
	}
	if own := spec.DNSConfig; own != nil {
		servers, searches = slices.Concat(servers, own.Nameservers), slices.Concat(searches, own.Searches)
		for _, option := range own.Options { // A later one wins.
			if option.Value != nil {
				option.Name += ":" + *option.Value
			}
			options = append(options, option.Name)
		}
	}
	var text strings.Builder
	for _, server := range servers {
		fmt.Fprintln(&text, "nameserver", server)
	}
	fmt.Fprintf(&text, "search %s\noptions %s\n", strings.Join(searches, " "), strings.Join(options, " "))
	return text.String()
}

func hostnameOf(pod *corev1.Pod) string {
	const longest = 63
	if pod.Spec.Hostname != "" {
		return pod.Spec.Hostname
	}
	return strings.TrimRight(pod.Name[:min(len(pod.Name), longest)], "-.")
}

func hostsOf(pod *corev1.Pod) string {
	names := hostnameOf(pod)
	if pod.Spec.Subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.%s %[1]s", names, pod.Spec.Subdomain, pod.Namespace, strings.TrimSuffix(domain, "."))
	}
	lines := []string{"127.0.0.1 localhost", "::1 localhost ip6-localhost", pod.Status.PodIP + " " + names}
	for _, alias := range pod.Spec.HostAliases {
		lines = append(lines, alias.IP+" "+strings.Join(alias.Hostnames, " "))
	}
	return strings.Join(lines, "\n") + "\n"
}
