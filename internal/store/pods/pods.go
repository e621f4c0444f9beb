// Package pods makes a program's calls to real pods calls like any other:
//
//	the program -> the node's tap -> link -> gate -> the pod or the Service
//
// Plain HTTP/1 is recorded request by request. Of any other protocol, only the connection is.
// What the pods hold is not observed.
package pods

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

// Name is that of the store in a history.
const Name = "pods"

// Store implements [store.Store].
type Store struct{}

// Open returns a [Session].
func (Store) Open(_ context.Context, site *fixtures.Site, _ store.Needs) (store.Session, error) {
	return &Session{site: site}, nil
}

// Session is one run's way to its pods.
type Session struct {
	store.OfSite
	site *fixtures.Site
}

// Servers implements [store.Session].
func (*Session) Servers() []string { return []string{Name} }

// Connect has no variables to give, since a program finds pods by itself.
func (*Session) Connect(context.Context, store.Client) (store.Connection, error) {
	return store.Connection{}, nil
}

// Skew has nothing to move.
func (*Session) Skew(context.Context, int) error { return nil }

// destination comes first on each connection of a link.
type destination struct {
	Address [4]byte
	Port    uint16
}

// Carry gives the client, whose network has the address, its link and its gate.
func (s *Session) Carry(ctx context.Context, pods *realpods.Pods, client string, address netip.Addr) error {
	listener, err := s.site.Listen(ctx)
	if err != nil {
		return err
	}
	link, err := s.site.Link(ctx, client, Name, listener.Addr().String())
	if err != nil {
		return err
	}
	life, _ := s.site.Context(context.WithoutCancel(ctx)) // The site's end releases it.
	w := &way{life: life, pods: pods, gate: s.site.Gate, route: toxics.Route{Client: client, Server: Name}, plain: newHandover(life)}
	s.site.Gate.ServeHTTPRoute(w.plain, toxics.HTTPRoute{
		Route: w.route, Describe: w.describe, Upstream: &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: w.dial},
	})
	go w.serve(listener)
	return pods.Tap(ctx, address, func(conn net.Conn, to netip.AddrPort) {
		entrance, err := new(net.Dialer).DialContext(life, "tcp", link.Local)
		if err != nil {
			return
		}
		defer entrance.Close()
		if binary.Write(entrance, binary.BigEndian, destination{to.Addr().As4(), to.Port()}) == nil {
			realpods.Splice(conn, entrance)
		}
	})
}

func readDestination(conn io.Reader) (netip.AddrPort, error) {
	var d destination
	err := binary.Read(conn, binary.BigEndian, &d)
	return netip.AddrPortFrom(netip.AddrFrom4(d.Address), d.Port), err
}
