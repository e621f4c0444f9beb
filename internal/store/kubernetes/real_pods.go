package kubernetes

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/server/realpods"
)

// UseRealPods has the containers of pods started. Call it before the first session. Each must
// then be exclusive, since the API server calls a pod by an address that other runs have too.
func (p *Pool) UseRealPods(supplies *realpods.Supplies) { p.supplies = supplies }

// RealPods returns nil unless racelab starts the containers.
func (s *Session) RealPods() *realpods.Pods { return s.real.Load() }

// startRealPods returns the kubelet's runtime, or nil for the simulated one.
func (s *Session) startRealPods(ctx context.Context) (kubelet.Runtime, error) {
	if s.pool.supplies == nil {
		return nil, nil
	}
	started, err := realpods.Start(ctx, realpods.Options{
		Supplies: s.pool.supplies, Admin: s.Admin(), Seen: &s.plane.contents,
		Ranges: realpods.Ranges{Pods: s.pool.addresses.pods, Services: s.pool.addresses.services, Nodes: s.pool.config.Cluster.Nodes},
		Wake:   func(pod cache.ObjectName) { s.pods.Notice("pods", pod) },
		NewLog: backstage.Of(s.site).NewLog, Conceal: s.site.Recorder.Secrets().Declare,
		WayToAPI: func(ctx context.Context, client string) (string, error) {
			way, err := s.Config(ctx, client)
			return strings.TrimPrefix(way.Host, "https://"), err
		},
	})
	if err != nil {
		return nil, err
	}
	s.real.Store(started)
	return started, nil
}

// notice tells the kubelet, and its runtime before it, of an object.
func (s *Session) notice(resource string, name cache.ObjectName) {
	if running := s.RealPods(); running != nil {
		running.Notice(resource, name)
	}
	s.pods.Notice(resource, name)
}

// spoilsPlane reports whether a change is to a pod or a claim of the manifests, whose containers and files no reset brings back.
func (s *Session) spoilsPlane(key string) bool {
	return s.RealPods() != nil && s.plane.installed[key] != nil && slices.Contains(workloadResources, resourceOf(key))
}

// dialInCluster connects the API server to a real pod, to a Service of such, or to a kubelet.
func (p *controlPlane) dialInCluster(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	found, _ := p.sessions.Load("")
	if session, isAlone := found.(*Session); isAlone && session.RealPods() != nil {
		return session.RealPods().Dial(ctx, address)
	}
	return nil, errors.New("no pod is running")
}

// addDefaultAccount lets a pod among the manifests be admitted before the stock controller runs.
func (p *controlPlane) addDefaultAccount(ctx context.Context, namespace string) error {
	core, err := typedcorev1.NewForConfig(p.kubernetes.Admin())
	if err != nil {
		return err
	}
	_, err = core.ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// NodeSymbols maps the names, addresses and zones of several nodes to one each, since which gets a pod depends on timing.
func (s *Session) NodeSymbols() map[string]string {
	symbols := map[string]string{}
	if nodes := s.pool.config.Cluster.Nodes; nodes > 1 && s.plane != nil {
		for index := range nodes {
			symbols[kubelet.NodeName(index)], symbols[kubelet.NodeAddress(s.pool.addresses.pods, index).String()] = "<node>", "<address of a node>"
			symbols[kubelet.Zone(index)] = "<zone>" // The API server copies it to a pod's labels.
		}
	}
	return symbols
}

// leadsToActor reports whether a Service selects the pod of a program under test.
func leadsToActor(c *config.Config, service string) bool {
	for _, actor := range c.Actors() {
		for selected := range actor.Services {
			if selected.Name == service {
				return true
			}
		}
	}
	return false
}
