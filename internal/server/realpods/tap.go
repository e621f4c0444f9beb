package realpods

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
)

const tapPort = 1

// Tap hands over each TCP connection from a joined network's address, with where it was going, in place of
// passing it on. It has been accepted by then, as by the proxy of a service mesh. It is closed when take returns.
func (p *Pods) Tap(ctx context.Context, source netip.Addr, take func(conn net.Conn, to netip.AddrPort)) error {
	p.mu.Lock()
	p.taps[source] = take
	p.mu.Unlock()
	return p.applyRules(ctx)
}

// DialForTap connects to where such a connection was going. A cut from the [Programs] holds for it.
func (p *Pods) DialForTap(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return p.node.Dial(ctx, p.options.tap(), to)
}

// NameAt returns that of the pod or the Service with the address, or else the address.
func (p *Pods) NameAt(address netip.Addr) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pod := p.directory.podAt(address); pod != nil {
		return pod.Name
	}
	for _, service := range p.directory.services {
		if service.Spec.ClusterIP == address.String() {
			return service.Name
		}
	}
	return address.String()
}

// tappedAddresses needs p.mu.
func (p *Pods) tappedAddresses() []netip.Addr {
	return slices.SortedFunc(maps.Keys(p.taps), netip.Addr.Compare)
}

func (p *Pods) serveTap(ctx context.Context) error {
	listener, err := p.node.Listen(ctx, netip.AddrPortFrom(p.options.tap(), tapPort))
	if err != nil {
		return err
	}
	p.taps = map[netip.Addr]func(net.Conn, netip.AddrPort){}
	p.accept(listener, func(conn net.Conn) {
		p.mu.Lock()
		take := p.taps[peerOf(conn)]
		p.mu.Unlock()
		if to, err := originalDestination(conn); take != nil && err == nil {
			take(conn, to)
		}
	})
	return nil
}
