package realpods

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// sandbox is what the containers of one pod share.
type sandbox struct {
	pods    *Pods
	uid     types.UID
	name    cache.ObjectName
	address netip.Addr
	// life ends when the pod is given up. It waits for the pods that were given up before it came.
	life    context.Context
	end     context.CancelFunc
	earlier <-chan struct{}

	// pods.mu guards these. runs has the latest of each container, and previous the one before.
	pod            *corev1.Pod
	runs, previous map[string]*run

	// working guards the files, and keeps the network from being removed during a start.
	working    sync.Mutex
	hasNetwork bool
	folders    map[string]*filled
}

// filled is a volume whose files follow some objects.
type filled struct {
	pod.Folder
	volume    corev1.Volume
	container *corev1.Container
	// tokens has one for each of the volume's sources that is a token, by its path.
	tokens map[string]string
}

// dir is the pod's folder, as the node sees it.
func (s *sandbox) dir(parts ...string) string {
	return path.Join(append([]string{nodeapi.Scratch, "pods", string(s.uid)}, parts...)...)
}

func (s *sandbox) outside(path string) string { return s.pods.node.Outside(path) }

// Run implements [kubelet.Runtime].
func (p *Pods) Run(_ context.Context, c kubelet.Container) (kubelet.State, error) {
	address, err := netip.ParseAddr(c.Pod.Status.PodIP)
	if err != nil { // The kubelet is about to give it one.
		return kubelet.State{Stage: kubelet.Creating}, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sandboxes[c.Pod.UID]
	if s == nil {
		s = &sandbox{
			pods: p, uid: c.Pod.UID, name: cache.MetaObjectToName(c.Pod), address: address, earlier: p.removed,
			pod: c.Pod.DeepCopy(), runs: map[string]*run{}, previous: map[string]*run{}, folders: map[string]*filled{},
		}
		s.life, s.end = context.WithCancel(p.life)
		p.sandboxes[s.uid] = s
		p.options.noteUnheeded(unheededIn(&c.Pod.Spec))
	}
	if latest := s.runs[c.Spec.Name]; latest == nil || latest.restarts < c.Restarts {
		s.previous[c.Spec.Name], s.runs[c.Spec.Name] = latest, newRun(s, c)
		p.running.Go(s.runs[c.Spec.Name].live)
	}
	return s.stateOf(c), nil
}

// stateOf takes a run that it does not know for one that the node has lost.
func (s *sandbox) stateOf(c kubelet.Container) kubelet.State {
	for _, r := range []*run{s.runs[c.Spec.Name], s.previous[c.Spec.Name]} {
		if r != nil && r.restarts == c.Restarts {
			return r.state
		}
	}
	return lost
}

var lost = kubelet.State{Stage: kubelet.Exited, ExitCode: 137, Reason: "ContainerStatusUnknown"}

// Stop implements [kubelet.Runtime].
func (p *Pods) Stop(_ context.Context, c kubelet.Container, deadline time.Time) (kubelet.State, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sandboxes[c.Pod.UID]
	if s == nil {
		return lost, nil
	}
	if r := s.runs[c.Spec.Name]; r != nil && r.restarts == c.Restarts {
		r.stopBy(deadline)
	}
	return s.stateOf(c), nil
}

// Remove implements [kubelet.Runtime].
func (p *Pods) Remove(uid types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sandboxes[uid]
	if s == nil {
		return
	}
	delete(p.sandboxes, uid)
	// The logs of a pod that has ended can be read for as long as it is there.
	p.ended[s.name] = s
	s.end()
	earlier, removed := p.removed, make(chan struct{})
	p.removed = removed
	p.running.Go(func() {
		defer close(removed)
		s.working.Lock()
		defer s.working.Unlock()
		if err := errors.Join(p.node.Do(p.life, nodeapi.Request{RemovePod: string(uid)}), os.RemoveAll(s.outside(s.dir()))); err != nil {
			p.fail(fmt.Errorf("remove the pod %s: %w", s.name.Name, err))
		}
		<-earlier
	})
}

func (p *Pods) allSandboxes() []*sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.sandboxes))
}

func (p *Pods) sandboxAt(address netip.Addr) *sandbox {
	for _, s := range p.allSandboxes() {
		if s.address == address {
			return s
		}
	}
	return nil
}

func (p *Pods) sandboxOf(name cache.ObjectName) *sandbox {
	for _, s := range p.allSandboxes() {
		if s.name == name {
			return s
		}
	}
	return nil
}

// latest returns the pod as it is now, or as it last was.
func (s *sandbox) latest() *corev1.Pod {
	s.pods.mu.Lock()
	defer s.pods.mu.Unlock()
	if now := s.pods.directory.pods[s.name]; now != nil && now.UID == s.uid && now.Status.PodIP != "" {
		s.pod = now
	}
	return s.pod
}

// setUp makes the pod's network and its own files, once. The caller holds s.working.
func (s *sandbox) setUp() error {
	if s.hasNetwork {
		return nil
	}
	own := s.latest()
	err := errors.Join(
		os.MkdirAll(s.outside(s.dir("shm")), 0o777),
		os.WriteFile(s.outside(s.dir("hosts")), []byte(hostsOf(own)), 0o644),
		os.WriteFile(s.outside(s.dir("hostname")), []byte(hostnameOf(own)+"\n"), 0o644),
		os.WriteFile(s.outside(s.dir("resolv.conf")), []byte(s.pods.options.resolvConf(own.Namespace, &own.Spec)), 0o644))
	if err == nil { // It goes on if the pod is given up, so that what it makes is there to be removed.
		err = s.pods.node.Do(s.pods.life, nodeapi.Request{AddPod: &nodeapi.Pod{ID: string(s.uid), Address: s.address}})
	}
	s.hasNetwork = err == nil
	return err
}
