package realpods

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/server/kubelet"
)

const apiPort = 443

// network is the part of [Pods] that knows where packets go.
type network struct {
	// zone is nil while it is behind the directory.
	zone zone
	// joined counts the programs' networks.
	joined int
	cuts   []*cut
	taps   map[netip.Addr]func(net.Conn, netip.AddrPort)

	applying sync.Mutex
	applied  nodeapi.Rules

	linking sync.Mutex
	// ways has each pod's address of the API server.
	ways map[string]string
}

// Join lets the programs in a network reach pods and Services, by address and by
// name, as a pod of the namespace would. It keeps some files in dir.
func (p *Pods) Join(ctx context.Context, n *netns.Network, namespace, dir string) (netip.Addr, error) {
	const first = 128
	p.mu.Lock()
	index := first + p.joined
	p.joined++
	p.mu.Unlock()
	link := netns.Link{
		Router: p.node.PID(), Name: fmt.Sprint("program", index), Gateway: p.options.gateway(), Address: kubelet.Reserved(p.options.Pods, index),
		Routed: netip.PrefixFrom(p.options.Pods.Addr(), p.options.Pods.Bits()-1), Resolver: p.options.resolvConf(namespace, &corev1.PodSpec{}),
	}
	if err := n.Join(link, dir); err != nil {
		return link.Address, err
	}
	return link.Address, p.node.Do(ctx, nodeapi.Request{Attach: &nodeapi.Link{Name: link.Name, Peer: link.Address}})
}

// Dial connects to a pod, a Service or a kubelet, as a node does.
func (p *Pods) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return p.node.Dial(ctx, p.options.gateway(), address)
}

func (p *Pods) applyRules(ctx context.Context) error {
	p.applying.Lock()
	defer p.applying.Unlock()
	p.mu.Lock()
	rules := nodeapi.Rules{Services: p.directory.routes(), Cuts: p.cutPairs(), Tapped: p.tappedAddresses(), Tap: netip.AddrPortFrom(p.options.tap(), tapPort)}
	p.mu.Unlock()
	if reflect.DeepEqual(rules, p.applied) {
		return nil
	}
	p.applied = rules
	return p.node.Do(ctx, nodeapi.Request{Rules: &rules})
}

// Client is the name under which a pod's calls are in a history.
func Client(pod string) string { return "pod." + pod }

// serveAPI gives each pod its own way through the gate. Other programs have theirs already.
func (p *Pods) serveAPI(ctx context.Context) error {
	listener, err := p.node.Listen(ctx, netip.AddrPortFrom(p.options.apiServer(), apiPort))
	if err != nil {
		return err
	}
	p.ways = map[string]string{}
	p.accept(listener, func(client net.Conn) {
		s := p.sandboxAt(peerOf(client))
		if s == nil {
			return
		}
		way, err := p.wayOf(Client(s.name.Name))
		if err != nil {
			return // The run is ending.
		}
		if server, err := new(net.Dialer).DialContext(p.life, "tcp", way); err == nil {
			Splice(client, server)
		}
	})
	return nil
}

func peerOf(conn net.Conn) netip.Addr {
	address, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // It is one of TCP.
	return address.Addr()
}

func (p *Pods) wayOf(client string) (_ string, err error) {
	p.linking.Lock()
	defer p.linking.Unlock()
	if p.ways[client] == "" {
		p.ways[client], err = p.options.WayToAPI(p.life, client)
	}
	return p.ways[client], err
}

// Splice passes the bytes of two connections until both directions have ended, and closes them.
func Splice(a, b net.Conn) {
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			_, _ = to.Close(), from.Close()
		}
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(a, b) })
	pass(b, a)
	passing.Wait()
	_, _ = a.Close(), b.Close()
}
