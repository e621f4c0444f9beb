package pods

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/toxics"
)

// way is the gate's side of one client's link.
type way struct {
	life  context.Context
	pods  *realpods.Pods
	gate  *toxics.Gate
	route toxics.Route
	// plain takes the connections that speak HTTP/1.
	plain handover
}

func (w *way) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			if to, err := readDestination(conn); err != nil || !w.carry(peek(conn, to)) {
				_ = conn.Close()
			}
		}()
	}
}

var requestLine = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) /`)

// carry tells the protocol by whoever speaks first. It reports whether the connection has been handed over.
func (w *way) carry(client *peeked) bool {
	ctx, cancel := context.WithCancel(w.life)
	defer cancel()
	var server *peeked
	var refusal error
	dialled, greeted := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(greeted)
		conn, err := w.pods.DialForTap(ctx, client.to)
		if refusal = err; err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			server = peek(conn, client.to)
		}
		if close(dialled); err == nil {
			<-server.spoke
		}
	}()
	select {
	case <-client.spoke:
		if requestLine.Match(client.first) {
			return w.plain.hand(client)
		}
	case <-greeted:
	}
	call := history.Call{Store: Name, Verb: "connect", Key: fmt.Sprint(":", client.to.Port()), Name: w.pods.NameAt(client.to.Addr())}
	err := w.gate.Connect(ctx, w.route, call, func() error {
		<-dialled
		return refusal
	})
	if err == nil {
		realpods.Splice(client, server)
	}
	return false
}

func (w *way) dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	return w.pods.DialForTap(ctx, to)
}

// reading has the last words of the paths to which some APIs POST a read. A miss only costs plans that show nothing.
var reading = regexp.MustCompile(`(?i)^_?(get|list|range|status|health|watch|describe|query|search|select|ping|info|stats|version)([^a-z]|$)`)

// describe keeps no query, header or body, any of which may hold a secret that racelab does not know.
func (w *way) describe(request *http.Request, _ []byte) (history.Call, func(*http.Response, []byte) history.Return) {
	to, _ := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	request.URL.Host = to.String()
	call := history.Call{Store: Name, Verb: strings.ToLower(request.Method), Key: request.URL.Path, Name: w.pods.NameAt(to.AddrPort().Addr().Unmap())}
	call.Commits = !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, request.Method) &&
		(request.Method != http.MethodPost || !reading.MatchString(path.Base(call.Key)))
	return call, func(reply *http.Response, _ []byte) history.Return {
		switch {
		case reply.StatusCode < http.StatusBadRequest:
			return history.Return{Outcome: history.OK, Committed: call.Commits}
		case call.Commits && reply.StatusCode >= http.StatusInternalServerError:
			return history.Return{Outcome: history.Unknown, Error: reply.Status}
		}
		return history.Return{Outcome: history.Failed, Error: reply.Status}
	}
}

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
