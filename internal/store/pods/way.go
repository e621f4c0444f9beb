package pods

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store/model"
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
		refusal = err
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			server = peek(conn, client.to)
		}
		close(dialled)
		if err == nil {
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
	call.Commits = model.HTTPMayWrite(request.Method) && (request.Method != http.MethodPost || !reading.MatchString(path.Base(call.Key)))
	return call, func(reply *http.Response, _ []byte) history.Return {
		return model.HTTPResult(call, reply.StatusCode, reply.Status)
	}
}
