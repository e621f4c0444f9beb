package realpods

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// ErrNotRunning means that a fault found no such pod.
var ErrNotRunning = errors.New("the pod is not running")

func (s *sandbox) running() []*run {
	s.pods.mu.Lock()
	defer s.pods.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.runs)), func(r *run) bool { return r.state.Stage == kubelet.Exited || !r.hasProcess })
}

// strike runs do while no container of the pod can start.
func (p *Pods) strike(name cache.ObjectName, do func(*sandbox) error) error {
	s := p.sandboxOf(name)
	if s == nil {
		return ErrNotRunning
	}
	s.working.Lock()
	defer s.working.Unlock()
	if len(s.running()) == 0 {
		return ErrNotRunning
	}
	return do(s)
}

func (s *sandbox) kill() error {
	for _, r := range s.running() {
		r.kill()
		<-r.life.Done()
	}
	return nil
}

// Kill returns once the pod's containers are dead. The kubelet starts them again.
func (p *Pods) Kill(name cache.ObjectName) error { return p.strike(name, (*sandbox).kill) }

// LoseVolumes is Kill, after which the pod finds the volumes of its claims empty.
func (p *Pods) LoseVolumes(name cache.ObjectName) error {
	return p.strike(name, func(s *sandbox) error {
		err := s.kill()
		for _, volume := range s.latest().Spec.Volumes {
			if claim := claimOf(name.Name, volume); claim != nil {
				err = errors.Join(err, p.emptyVolume(cache.NewObjectName(name.Namespace, claim.ClaimName)))
			}
		}
		return err
	})
}

func (p *Pods) emptyVolume(claim cache.ObjectName) error {
	folder, err := p.folderOf(claim)
	if err != nil {
		return err
	}
	dir := p.node.Outside(folder)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

// Pause stops each process of the pod until resume is called. A liveness probe may kill it meanwhile.
func (p *Pods) Pause(name cache.ObjectName) (resume func(), err error) {
	var paused []*run
	signal := func(signal syscall.Signal) {
		for _, r := range paused {
			r.signal(signal, true)
		}
	}
	return func() { signal(syscall.SIGCONT) }, p.strike(name, func(s *sandbox) error {
		paused = s.running()
		signal(syscall.SIGSTOP)
		return nil
	})
}

// Side is those from whom a pod can be cut off. Several can be joined by |.
type Side int

// The sides. The kubelet, the DNS and the user's commands are on none.
const (
	OtherPods Side = 1 << iota
	// Programs are the ones under test.
	Programs
	APIServer
)

type cut struct {
	pod  netip.Addr
	from Side
}

// Cut drops all packets between a pod's address and some sides, until heal is called.
func (p *Pods) Cut(ctx context.Context, name cache.ObjectName, from Side) (heal func(context.Context) error, err error) {
	s := p.sandboxOf(name)
	if s == nil {
		return nil, ErrNotRunning
	}
	own := &cut{s.address, from}
	p.mu.Lock()
	p.cuts = append(p.cuts, own)
	p.mu.Unlock()
	return func(ctx context.Context) error {
		p.mu.Lock()
		p.cuts = slices.DeleteFunc(p.cuts, func(other *cut) bool { return other == own })
		p.mu.Unlock()
		return p.applyRules(ctx)
	}, p.applyRules(ctx)
}

// cutPairs needs p.mu.
func (p *Pods) cutPairs() (pairs []nodeapi.Cut) {
	for _, c := range p.cuts {
		var others []netip.Addr
		for _, pod := range inOrder(p.directory.pods) {
			if address, err := netip.ParseAddr(pod.Status.PodIP); err == nil && address != c.pod && c.from&OtherPods != 0 {
				others = append(others, address)
			}
		}
		if c.from&Programs != 0 {
			others = append(append(others, p.options.tap()), p.tappedAddresses()...)
		}
		if c.from&APIServer != 0 {
			others = append(others, p.options.apiServer())
		}
		for _, other := range others {
			pairs = append(pairs, nodeapi.Cut{A: c.pod, B: other})
		}
	}
	return pairs
}
