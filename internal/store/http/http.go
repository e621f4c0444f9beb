// Package http gives each run its own copy of an outside HTTP service. Clients reach
// it through a link and a gate, and an observer reads its state past both.
package http

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

// Store implements [store.Store].
type Store struct {
	Config  *config.Config
	Service config.Service

	// hasListened tells that the service works, so that a slow start is the machine's doing.
	hasListened atomic.Bool
}

// Open starts the service, and records what it holds at first.
func (s *Store) Open(ctx context.Context, site *fixtures.Site, _ store.Needs) (store.Session, error) {
	n := &session{site: site, service: s.Service, ports: config.Variables{}}
	err := s.start(ctx, n)
	if err == nil {
		n.observer = newObserver(s.Service.Name, site.Recorder)
		err = n.observe(ctx, s.Config)
	}
	if err != nil && ctx.Err() == nil {
		err = s.Service.Place.Errorf("the service %s %w", s.Service.Name, err)
	}
	return n, err
}

func (s *Store) start(ctx context.Context, n *session) error {
	for _, name := range s.Service.Variables() {
		endpoint, err := backstage.Of(n.site).ReserveOnHost()
		if err != nil {
			return fmt.Errorf("gets no port: %w", err)
		}
		_, n.ports[name], _ = net.SplitHostPort(endpoint.Address)
	}
	port := n.ports.Expand(string(s.Service.Port))
	if s.Service.HasFixedPort() { // Whatever listens there already must get no call.
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
		if err != nil {
			return fmt.Errorf("cannot have port %s; give it ${PORT_1} instead: %w", port, err)
		}
		_ = listener.Close()
	}
	program, err := s.describe(n.ports)
	if err != nil {
		return err
	}
	var server *fixtures.Server
	program.Ready = func(ctx context.Context) error {
		conn, err := server.Dial(ctx, port)
		if err == nil {
			_ = conn.Close()
		}
		return err
	}
	if server, err = backstage.Of(n.site).InstallOnHost(ctx, program, filepath.Dir(s.Config.Path)); err != nil {
		return fmt.Errorf("cannot be installed: %w", err)
	}
	// A connection that stayed open would keep a service with one thread from its other clients.
	n.transport = &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return server.Dial(ctx, port) },
	}
	n.address = net.JoinHostPort("127.0.0.1", port)

	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(s.Service.StartTimeout, func() {
		if !s.hasListened.Load() {
			cancel(errDeaf)
		}
	}).Stop()
	err = server.Start(limited)
	if exit, exited := errors.AsType[*fixtures.ExitError](err); exited {
		return fmt.Errorf("exited with status %d before it listened on %s. Its last output:\n%s", exit.Status, s.Service.Port, exit.Log)
	} else if err != nil && errors.Is(context.Cause(limited), errDeaf) {
		return fmt.Errorf("does not listen on port %s of 127.0.0.1 within %s (startTimeout). Its last output:\n%s", s.Service.Port, s.Service.StartTimeout, server.LogTail())
	} else if err != nil {
		return fmt.Errorf("would not start: %w", err)
	}
	s.hasListened.Store(true)
	return nil
}

var errDeaf = errors.New("it does not listen")

func (s *Store) describe(ports config.Variables) (fixtures.Operator, error) {
	path, err := s.Config.Program(s.Service.Command)
	program := fixtures.Operator{
		Name: s.Service.Name, Program: fixtures.Binary(path), Env: []string{"PATH=" + os.Getenv("PATH")},
	}
	for _, word := range s.Service.Command.Words[1:] {
		program.Args = append(program.Args, ports.Expand(word))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Service.Env)) {
		program.Env = append(program.Env, name+"="+ports.Expand(string(s.Service.Env[name])))
	}
	return program, err
}

type session struct {
	site      *fixtures.Site
	service   config.Service
	ports     config.Variables
	address   string
	transport *http.Transport
	observer  *observer
	// stopPolling is nil unless the service shows its state.
	stopPolling func()
}

func (s *session) Servers() []string { return []string{s.service.Name} }

func (s *session) Connect(ctx context.Context, client store.Client) (store.Connection, error) {
	listener, err := s.site.Listen(ctx)
	if err != nil {
		return store.Connection{}, err
	}
	s.site.Gate.ServeHTTPRoute(listener, toxics.HTTPRoute{
		Route: toxics.Route{Client: client.Name, Server: s.service.Name}, Upstream: s.transport, Describe: s.observer.describe,
	})
	endpoint, err := s.site.Link(ctx, client.Name, s.service.Name, listener.Addr().String())
	address := endpoint.Address
	if client.OnHost {
		address = endpoint.Local
	}
	symbol := "<" + s.service.Name + ">"
	connection := store.Connection{
		Variables: config.Variables{s.service.Variable(): "http://" + address},
		Symbols:   map[string]string{address: symbol, s.address: symbol},
	}
	for name, port := range s.ports {
		connection.Symbols[":"+port] = ":<" + name + ">"
		if client.Name == traffic.User {
			connection.Variables[name] = port
		}
	}
	return connection, err
}

// Skew has nothing to move: the ids that a service makes are compared as symbols.
func (*session) Skew(context.Context, int) error { return nil }

func (s *session) Sync(ctx context.Context) error {
	if err := s.observer.read(ctx); err != nil {
		return s.service.Place.Errorf("the service %s %w", s.service.Name, err)
	}
	return nil
}

func (s *session) Close(context.Context) error {
	if s.stopPolling != nil {
		s.stopPolling()
	}
	return nil
}
