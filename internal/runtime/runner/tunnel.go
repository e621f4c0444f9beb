package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// tunnel is the harness's end of the relay, whose source describes the protocol.
type tunnel struct {
	session *yamux.Session

	mu        sync.Mutex
	listeners map[string]*tunnelListener
}

func openTunnel(ctx context.Context, address, token string) (*tunnel, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		// The published port accepts connections before the relay listens.
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			if err = exchange(ctx, conn, token); err == nil {
				return newTunnel(conn)
			}
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("reach the relay at %s, which needs an engine on this machine: %w", address, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func newTunnel(conn net.Conn) (*tunnel, error) {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive, config.ConnectionWriteTimeout, config.LogOutput = false, time.Minute, io.Discard
	session, err := yamux.Client(conn, config)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	t := &tunnel{session: session, listeners: map[string]*tunnelListener{}}
	go func() {
		for {
			stream, err := session.Accept()
			if err != nil {
				return
			}
			go t.deliver(stream)
		}
	}()
	return t, nil
}

// exchange sends one line and expects "ok". It closes conn if it fails.
func exchange(ctx context.Context, conn net.Conn, line string) error {
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	_, err := fmt.Fprintln(conn, line)
	var answer string
	if err == nil {
		answer, err = readLine(conn)
	}
	if err == nil && answer != "ok" {
		err = errors.New(answer)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func readLine(r io.Reader) (string, error) {
	var line []byte
	for b := []byte{0}; ; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			return string(line), err
		}
	}
}

func (t *tunnel) request(ctx context.Context, verb, address string) (net.Conn, error) {
	stream, err := t.session.Open()
	if err != nil {
		return nil, fmt.Errorf("the relay is gone: %w", err)
	}
	if err := exchange(ctx, stream, verb+" "+address); err != nil {
		return nil, err
	}
	return tunnelConn{stream}, nil
}

func (t *tunnel) listen(ctx context.Context, address string, release func()) (net.Listener, error) {
	lease, err := t.request(ctx, "listen", address)
	if err != nil {
		release()
		return nil, err
	}
	l := &tunnelListener{
		address: net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)),
		conns:   make(chan net.Conn), closed: make(chan struct{}),
	}
	l.close = sync.OnceValue(func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners, address)
		close(l.closed)
		release()
		return lease.Close()
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners[address] = l
	return l, nil
}

func (t *tunnel) deliver(stream net.Conn) {
	address, _ := readLine(stream)
	t.mu.Lock()
	l := t.listeners[address]
	t.mu.Unlock()
	if l != nil {
		select {
		case l.conns <- tunnelConn{stream}:
			return
		case <-l.closed:
		}
	}
	_ = stream.Close()
}

// tunnelConn makes a yamux stream behave as a socket does.
type tunnelConn struct{ net.Conn }

// Read reports a deadline as one that passes. An HTTP/1 server sets one after each
// request, and TLS would take yamux's own error for the connection's end.
func (c tunnelConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if errors.Is(err, yamux.ErrTimeout) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// Close also ends a pending Read, where the stream would end only our own direction.
func (c tunnelConn) Close() error {
	_ = c.SetReadDeadline(time.Now())
	return c.Conn.Close()
}

type tunnelListener struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	close   func() error
}

func (l *tunnelListener) Addr() net.Addr { return l.address }
func (l *tunnelListener) Close() error   { return l.close() }

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
