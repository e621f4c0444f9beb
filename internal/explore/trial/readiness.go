package trial

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A probe is tried more often than a kubelet would, since each plan waits for it.
const probePeriod, probeTimeout = 50 * time.Millisecond, time.Second

// readiness is what is known of a pod's probe since its latest start.
type readiness struct {
	passed bool
	tried  time.Time
}

// probeRecord is what all runs have shown of an actor's probe.
type probeRecord int

const (
	untried probeRecord = iota
	passes
	neverPasses
)

func (s *starts) probeOf(actor string) probeRecord {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.probes[actor]
}

// learnProbe keeps the first that it is told, and reports whether this is that.
func (s *starts) learnProbe(actor string, record probeRecord) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probes[actor] != untried {
		return false
	}
	s.probes[actor] = record
	return true
}

// isUnready reports whether a replica has yet to pass its pod's probe. A program may be silent for long while
// it starts, as when it makes a key. With two replicas nothing is asked, since a standby may never pass.
func (s *Stage) isUnready(ctx context.Context, r *Replica) bool {
	p, known := r.pod, s.lane.runner.starts
	if p == nil || p.ready.passed || r.actor.Replicas > 1 || known.probeOf(r.actor.Name) == neverPasses {
		return false
	}
	if time.Since(p.ready.tried) >= probePeriod {
		p.ready = readiness{p.probe(ctx) == nil, time.Now()}
	}
	if p.ready.passed {
		known.learnProbe(r.actor.Name, passes)
	}
	return !p.ready.passed
}

// dropProbe is for an actor whose start has timed out. If its probe has never passed, no further run waits for it.
func (s *Stage) dropProbe(ctx context.Context, actor string) {
	r, runner := s.Replicas(actor)[0], s.lane.runner
	if s.FiredSince(0) || !s.isUnready(ctx, r) {
		return
	}
	if runner.starts.learnProbe(actor, neverPasses) {
		runner.say("%s did not pass its pod's probe within %s (%v), so no step waits for that", actor, s.Times.Timeout, r.pod.probe(ctx))
	}
}

// probe returns nil for a pod with no probe, or with one that runs a command of the image.
func (p *ownPod) probe(ctx context.Context) error {
	probe := cmp.Or(p.Container.ReadinessProbe, p.Container.StartupProbe, p.Container.LivenessProbe, &corev1.Probe{})
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var port int32
	switch {
	case probe.HTTPGet != nil:
		return p.get(ctx, probe.HTTPGet)
	case probe.TCPSocket != nil:
		port = p.Port(probe.TCPSocket.Port)
	case probe.GRPC != nil:
		port = probe.GRPC.Port
	default:
		return nil
	}
	conn, err := p.replica.Dial(ctx, fmt.Sprint(port))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (p *ownPod) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	port, scheme := fmt.Sprint(p.Port(action.Port)), strings.ToLower(string(cmp.Or(action.Scheme, corev1.URISchemeHTTP)))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://127.0.0.1:"+port+"/"+strings.TrimPrefix(action.Path, "/"), nil)
	if err != nil {
		return err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	transport := http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return p.replica.Dial(ctx, port) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}, //nolint:gosec // A kubelet does not verify it either.
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("GET %s: %s", action.Path, response.Status)
	}
	return nil
}
