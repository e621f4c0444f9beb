// Package netns gives child processes a Linux network namespace with no route
// out, so that a made-up address leads nowhere. Its loopback is joined to the
// machine's, port by port:
//
//	a program -> 127.0.0.1:P inside  -> the machine's listener on P  (mirrored)
//	a client  -> 127.0.0.1:P outside -> a program's listener on P    (published)
//
// It needs no privilege where users may make user namespaces.
package netns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/racelab/racelab/internal/runtime/warden"
)

// rescan is how soon a listener that opens after a program's start can be reached.
const rescan = time.Second

// This executable plays the keeper, or a program that does nothing, if it is started under these names.
const self, keeperName, idlerName = "/proc/self/exe", "racelab-network", "racelab-idler"

// Network is one namespace. It is safe for concurrent use.
type Network struct {
	pool   *Pool
	keeper *keeper
	hides  func(port uint16) bool
	// life ends with Close, and the listeners and connections with it.
	life context.Context
	end  context.CancelFunc

	mu        sync.Mutex
	mirrors   map[netip.AddrPort]net.Listener
	published map[uint16]net.Listener
}

// Available returns why this machine allows no such namespace, or nil.
var Available = sync.OnceValue(func() error {
	var pool Pool
	n, err := pool.Open(func(uint16) bool { return true })
	if err != nil {
		return err
	}
	// Some sandboxes allow the namespace, but not how programs are started in it.
	return errors.Join(n.startAnything(), n.Close(), pool.Close())
})

func (n *Network) startAnything() error {
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer nowhere.Close()
	idler, err := n.Start(&exec.Cmd{Path: self, Args: []string{idlerName}, Stdout: nowhere}, syscall.SIGKILL)
	if err != nil {
		return err
	}
	return idler.Wait(n.life)
}

// Open returns an empty namespace from which each TCP listener on the machine's loopback
// can be reached, but for the ports that hides reports.
func (p *Pool) Open(hides func(port uint16) bool) (*Network, error) {
	keeper, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	n := &Network{pool: p, keeper: keeper, hides: hides, mirrors: map[netip.AddrPort]net.Listener{}, published: map[uint16]net.Listener{}}
	n.life, n.end = context.WithCancel(context.Background())
	go func() {
		for ticks := time.Tick(rescan); ; {
			select {
			case <-n.life.Done():
				return
			case <-ticks:
				_ = n.mirror(rescan) // The next Start reports it.
			}
		}
	}()
	return n, nil
}

// Start is [warden.Pool.Start] in the namespace.
func (n *Network) Start(cmd *exec.Cmd, kill syscall.Signal) (*warden.Process, error) {
	return n.StartIn(nil, cmd, kill)
}

// StartIn is [warden.Pool.StartIn] in the namespace.
func (n *Network) StartIn(view *warden.View, cmd *exec.Cmd, kill syscall.Signal) (*warden.Process, error) {
	if err := n.mirror(0); err != nil {
		return nil, err
	}
	return n.keeper.wardens.StartIn(view, cmd, kill)
}

// Strays grows with each call from the namespace that leads nowhere.
func (n *Network) Strays() int { return n.keeper.strays() }

// Dial connects to an address in the namespace.
func (n *Network) Dial(_ context.Context, address string) (net.Conn, error) {
	_, socket, err := n.keeper.ask(request{Dial: address}, nil)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileConn(socket)
}

// Publish makes a loopback address of the machine lead to the same one in the
// namespace. While nothing listens there, a connection is accepted and then reset.
func (n *Network) Publish(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.published[netip.MustParseAddrPort(listener.Addr().String()).Port()] = listener
	go n.forward(listener, n.Dial)
	return nil
}

// mirror brings the listeners inside in line with the machine's, as they were at most age ago.
func (n *Network) mirror(age time.Duration) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	outside, err := n.pool.listeners(age)
	if err = errors.Join(err, n.life.Err()); err != nil {
		return fmt.Errorf("list this machine's listeners: %w", err)
	}
	wanted := map[netip.AddrPort]bool{}
	for _, address := range outside {
		wanted[address] = n.published[address.Port()] == nil && !n.hides(address.Port())
	}
	for address, listener := range n.mirrors {
		if !wanted[address] {
			_ = listener.Close()
			delete(n.mirrors, address)
		}
	}
	for address, isWanted := range wanted {
		if !isWanted || n.mirrors[address] != nil {
			continue
		}
		// It fails if a program inside has the port, and that one then keeps it.
		if listener, err := n.listen(address); err == nil {
			n.mirrors[address] = listener
			go n.forward(listener, func(ctx context.Context, address string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", address)
			})
		}
	}
	return nil
}

func (n *Network) listen(address netip.AddrPort) (net.Listener, error) {
	_, socket, err := n.keeper.ask(request{Listen: address.String()}, nil)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

// forward joins each of the listener's connections to the same address on the other side.
func (n *Network) forward(listener net.Listener, dial func(context.Context, string) (net.Conn, error)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := dial(n.life, listener.Addr().String())
			if err != nil {
				reset(client)
				return
			}
			defer server.Close()
			defer context.AfterFunc(n.life, func() { reset(client, server) })()
			var copying sync.WaitGroup
			copying.Go(func() { pipe(server, client) })
			pipe(client, server)
			copying.Wait()
		}()
	}
}

// pipe passes on the bytes of one direction, and how they ended.
func pipe(to, from net.Conn) {
	// For small messages, read and write cost less than the splice that io.Copy would choose.
	_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
	if tcp, ok := to.(*net.TCPConn); !ok || err != nil || tcp.CloseWrite() != nil {
		reset(to, from)
	}
}

func reset(conns ...net.Conn) {
	for _, conn := range conns {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
}

// Close kills all that still runs, and frees the published addresses.
func (n *Network) Close() error {
	n.end()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, listener := range n.mirrors {
		_ = listener.Close()
	}
	for _, listener := range n.published {
		_ = listener.Close()
	}
	n.keeper.wardens.Clear()
	if n.Strays() > 0 {
		n.pool.strayed.Store(true)
	}
	if _, _, err := n.keeper.ask(request{}, nil); err != nil || n.keeper.isJoined { // A link to pods must not reach the next run.
		return errors.Join(err, n.keeper.stop())
	}
	return n.pool.put(n.keeper)
}

// request is one of the things that the keeper does in the namespace. An empty one asks whether it is alive.
type request struct {
	Listen, Dial string
	// Warden starts one, on the line that comes with the request.
	Warden bool
	// Routing asks for a netlink socket, by which the namespace's links and routes are changed.
	Routing bool
	// Resolver is a folder whose files cover those in /etc, for the wardens from now on.
	Resolver string
}

// reply comes with a socket, if the request was for one.
type reply struct {
	Error string
	PID   int
}
