// Package realpods is the kubelet's runtime that starts containers. It works out what each is
// given, probes it, and plays the cluster's DNS and Service proxy. Package node does the rest.
//
//	a program's network --veth-- the node's network --veth-- a pod's network
//	                             DNS, the Services, the kubelet's API, the way to the API server
package realpods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/programlog"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// Options configure [Pods].
type Options struct {
	*Supplies
	Ranges
	Admin *rest.Config
	Seen  kubelet.Cache
	// Wake tells the kubelet that a container of the pod has changed.
	Wake func(cache.ObjectName)
	// NewLog returns one that keeps a container's output, through all its runs.
	NewLog func(name string) (*programlog.Log, error)
	// Conceal is told each token that a pod gets.
	Conceal func(secret string)
	// WayToAPI returns a loopback address at which a client reaches the API server, through the gate.
	WayToAPI func(ctx context.Context, client string) (string, error)
}

// Ranges are the cluster's addresses. Each is a /16, and Services follows Pods.
type Ranges struct {
	Pods, Services netip.Prefix
	Nodes          int
}

func (r Ranges) service(index byte) netip.Addr {
	address := r.Services.Addr().As4()
	address[3] = index
	return netip.AddrFrom4(address)
}

// The API server gives out none of these, but the first to itself.
func (r Ranges) apiServer() netip.Addr { return r.service(1) }
func (r Ranges) resolver() netip.Addr  { return r.service(10) }
func (r Ranges) tap() netip.Addr       { return r.service(11) }

func (r Ranges) gateway() netip.Addr { return kubelet.NodeAddress(r.Pods, 0) }

// Pods are those of one run. It implements [kubelet.Runtime], and is safe for concurrent use.
type Pods struct {
	options Options
	node    *node.Node
	core    typedcorev1.CoreV1Interface
	// life ends with Close, or with the cause of a failure.
	life    context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	// stale has a value when the rules or the files may be behind the objects.
	stale        chan struct{}
	pullsNothing atomic.Bool

	mu        sync.Mutex
	directory directory
	sandboxes map[types.UID]*sandbox
	// ended has the latest that was given up, of each name.
	ended map[cache.ObjectName]*sandbox
	// removed is closed once all the pods that have been given up are gone.
	removed chan struct{}
	logs    map[string]*programlog.Log
	network
}

// Start returns a node that has no pods. The caller tells [Pods.Notice] of each object.
func Start(ctx context.Context, options Options) (_ *Pods, err error) {
	p := &Pods{
		options: options, stale: make(chan struct{}, 1), directory: newDirectory(options.apiServer()),
		sandboxes: map[types.UID]*sandbox{}, ended: map[cache.ObjectName]*sandbox{}, removed: make(chan struct{}), logs: map[string]*programlog.Log{},
	}
	close(p.removed)
	if p.core, err = typedcorev1.NewForConfig(options.Admin); err != nil {
		return nil, err
	}
	setup := nodeapi.Setup{Gateway: options.gateway(), Local: []netip.Prefix{netip.PrefixFrom(options.apiServer(), options.Services.Bits())}}
	for index := range max(options.Nodes, 1) {
		setup.Local = append(setup.Local, netip.PrefixFrom(kubelet.NodeAddress(options.Pods, index), 32))
	}
	if p.node, err = node.Start(ctx, options.Programs, setup); err != nil {
		return nil, err
	}
	p.life, p.fail = context.WithCancelCause(context.Background())
	for _, serve := range []func(context.Context) error{p.serveTap, p.serveDNS, p.serveAPI, p.serveKubelet} {
		if err := serve(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("listen in the pods' network: %w", err), p.Close())
		}
	}
	p.running.Go(p.follow)
	return p, nil
}

// PullNothing keeps the pods to the images that are on this machine, or that earlier runs have pulled.
func (p *Pods) PullNothing() { p.pullsNothing.Store(true) }

var errClosed = errors.New("the pods have been closed")

// Close kills the containers, and completes their logs. The kubelet must have stopped.
func (p *Pods) Close() (err error) {
	p.fail(errClosed)
	p.node.Close()
	p.running.Wait()
	for _, log := range p.logs {
		err = errors.Join(err, log.Close())
	}
	return err
}

// Err returns why no pod can run, such as an [ImageError], or nil.
func (p *Pods) Err() error { return cmp.Or(context.Cause(p.life), p.node.Err()) }

// Notice tells of an object, of any resource, that was created, changed or deleted.
func (p *Pods) Notice(resource string, name cache.ObjectName) {
	switch resource {
	case pods, services, endpointSlices:
		p.mu.Lock()
		p.directory.put(resource, name, p.options.Seen.Value(resource, name))
		p.zone = nil
		p.mu.Unlock()
	case volumes:
		p.freeVolume(name)
		return
	case secrets, configMaps:
	default:
		return
	}
	select {
	case p.stale <- struct{}{}:
	default:
	}
}

// follow keeps the Services' rules and the pods' files in line with the objects.
func (p *Pods) follow() {
	for {
		select {
		case <-p.life.Done():
			return
		case <-p.stale:
		}
		if err := p.applyRules(p.life); err != nil {
			p.fail(err)
		}
		for _, s := range p.allSandboxes() {
			s.refresh()
		}
	}
}

// accept hands each connection to serve, until the pods are closed.
func (p *Pods) accept(listener net.Listener, serve func(net.Conn)) {
	context.AfterFunc(p.life, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				defer context.AfterFunc(p.life, func() { _ = conn.Close() })()
				serve(conn)
			}()
		}
	}()
}
