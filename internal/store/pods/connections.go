package pods

import (
	"bufio"
	"context"
	"net"
	"net/netip"
	"slices"
)

// peeked is a connection whose first bytes can be looked at, and are still to be read.
type peeked struct {
	net.Conn
	to     netip.AddrPort
	reader *bufio.Reader
	// spoke is closed once first is set, or the connection has ended.
	spoke chan struct{}
	first []byte
}

func peek(conn net.Conn, to netip.AddrPort) *peeked {
	p := &peeked{Conn: conn, to: to, reader: bufio.NewReader(conn), spoke: make(chan struct{})}
	go func() {
		defer close(p.spoke)
		_, _ = p.reader.Peek(1) // The next read meets the error too.
		buffered, _ := p.reader.Peek(p.reader.Buffered())
		p.first = slices.Clone(buffered)
	}()
	return p
}

func (p *peeked) Read(data []byte) (int, error) {
	<-p.spoke
	return p.reader.Read(data)
}

func (p *peeked) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(p.to) }

func (p *peeked) CloseWrite() error {
	if half, ok := p.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return p.Close()
}

// handover is a listener whose connections have been accepted elsewhere.
type handover struct {
	life  context.Context
	conns chan net.Conn
}

func newHandover(life context.Context) handover { return handover{life, make(chan net.Conn)} }

func (h handover) hand(conn net.Conn) bool {
	select {
	case h.conns <- conn:
		return true
	case <-h.life.Done():
		return false
	}
}

func (h handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.life.Done():
		return nil, net.ErrClosed
	}
}

func (handover) Close() error   { return nil }
func (handover) Addr() net.Addr { return &net.TCPAddr{} }
