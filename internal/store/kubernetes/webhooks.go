package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// WebhookDialer connects to the program behind a Service. The zero Service stands for a webhook's URL.
type WebhookDialer = func(context.Context, kubewire.Service) (net.Conn, error)

// RouteWebhooks sends the API server's calls about this run's objects to dial, or to nobody if that is nil.
func (s *Session) RouteWebhooks(dial WebhookDialer) {
	if s.Webhooks == nil {
		return
	}
	s.dialWebhooks.Store(&dial)
	backstage.Of(s.Webhooks).RouteNamespace(s.scope(), dial)
}

// startWebhooks starts the stand-in. An actor that runs as in its pod may also register webhooks itself.
func (p *controlPlane) startWebhooks(ctx context.Context, c *config.Config) (err error) {
	switch {
	case c.HasPods() || c.HasRealPods():
		for _, o := range c.Manifests {
			if o.GetKind() == "Service" && o.GetNamespace() != "" && o.GetNamespace() != ownNamespace {
				p.hosts = append(p.hosts, o.GetName()+"."+o.GetNamespace()+".svc")
			}
		}
		p.webhooks, err = backstage.Of(p.kubernetes).WebhooksFor(ctx, p.hosts, func(ctx context.Context, to netip.AddrPort, standIn func() (net.Conn, error)) (net.Conn, error) {
			return p.dialService(ctx, c, to, standIn)
		})
	case c.HasWebhooks():
		p.webhooks, err = p.kubernetes.Webhooks(ctx)
	}
	return err
}

// pointWebhooks returns a manifest whose webhooks reach the stand-in, and trust it.
func (p *controlPlane) pointWebhooks(c *config.Config, o manifests.Object) manifests.Object {
	switch {
	case !o.HasWebhooks():
		return o
	case c.HasPods():
		return o.WithWebhooksThrough(c.Manifests, p.webhooks.Address, p.webhooks.Certificate)
	}
	return o.WithWebhooksAt(p.webhooks.Address, p.webhooks.Certificate)
}

// dialService leads a call to the stand-in, which can tell runs apart, as long as the API server
// trusts that. Once an operator has put in its own CA, the call goes straight to that operator.
func (p *controlPlane) dialService(ctx context.Context, c *config.Config, address netip.AddrPort, standIn func() (net.Conn, error)) (net.Conn, error) {
	records := p.contents.all()
	at := slices.IndexFunc(records, func(record history.Record) bool {
		if resourceOf(record.Key) != "services" {
			return false
		}
		service, _ := history.Decode[corev1.Service](record.Value)
		return service.Spec.ClusterIP == address.Addr().String()
	})
	if c.HasRealPods() && (at < 0 || !leadsToActor(c, path.Base(records[at].Key))) {
		return p.dialInCluster(ctx, address)
	}
	if at < 0 {
		return nil, fmt.Errorf("no Service has the address %s, and pods are simulated", address.Addr())
	}
	_, namespace, name := splitKey(records[at].Key)
	isTrusted := !slices.ContainsFunc(records, func(record history.Record) bool { return p.trustsOwnCA(record, name) })
	if isTrusted && slices.Contains(p.hosts, name+"."+namespace+".svc") {
		return standIn()
	}
	found, _ := p.sessions.Load("")
	if session, isAlone := found.(*Session); isAlone {
		if dial := session.dialWebhooks.Load(); dial != nil && *dial != nil {
			return (*dial)(ctx, kubewire.Service{Name: name, Port: int32(address.Port())})
		}
	}
	return nil, errors.New("no operator is running")
}

// trustsOwnCA reports whether the record has a webhook that calls the Service, and does not trust the stand-in.
func (p *controlPlane) trustsOwnCA(record history.Record, service string) bool {
	if !declaresWebhooks(record.Key) || !bytes.Contains(record.Value, []byte(`"clientConfig"`)) {
		return false
	}
	o := manifests.Object{Unstructured: &unstructured.Unstructured{}}
	return o.UnmarshalJSON(record.Value) == nil && o.Distrusts(service, p.webhooks.Certificate)
}

func declaresWebhooks(key string) bool {
	resource := resourceOf(key)
	return resource == crdResource || strings.HasSuffix(resource, "webhookconfigurations.admissionregistration.k8s.io")
}
