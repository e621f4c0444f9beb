package realpods

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/server/pki"
)

var silent = log.New(io.Discard, "", 0)

// serveKubelet answers the API server for all the nodes.
func (p *Pods) serveKubelet(ctx context.Context) error {
	const port = 10250
	identity, err := pki.New()
	if err != nil {
		return err
	}
	certificate, err := identity.TLS()
	if err != nil {
		return err
	}
	listener, err := p.node.Listen(ctx, netip.AddrPortFrom(netip.IPv4Unspecified(), port))
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", p.serveLog)
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", p.serveStream)
	routes.HandleFunc("/portForward/{namespace}/{pod}", p.serveStream)
	routes.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		http.Error(out, "racelab's kubelet serves only logs, exec and port-forward", http.StatusNotImplemented)
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: silent, BaseContext: func(net.Listener) context.Context { return p.life }}
	go func() {
		_ = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}))
	}()
	context.AfterFunc(p.life, func() { _ = server.Close() })
	return nil
}

func podIn(request *http.Request) cache.ObjectName {
	return cache.NewObjectName(request.PathValue("namespace"), request.PathValue("pod"))
}

// runOf returns nil if the container has had no such run.
func (p *Pods) runOf(s *sandbox, container string, previous bool) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case s == nil:
		return nil
	case previous:
		return s.previous[container]
	}
	return s.runs[container]
}

func (p *Pods) serveStream(out http.ResponseWriter, request *http.Request) {
	s, container := p.sandboxOf(podIn(request)), request.PathValue("container")
	r := p.runOf(s, container, false)
	if s == nil || container != "" && r == nil {
		http.Error(out, "container not found", http.StatusNotFound)
		return
	}
	stream := nodeapi.Stream{Pod: string(s.uid)}
	if r != nil {
		stream.Container = r.id
	}
	dial := func(context.Context, string, string) (net.Conn, error) {
		return p.node.Stream(request.Context(), stream)
	}
	proxy := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "node" },
		Transport: &http.Transport{DialContext: dial}, ErrorLog: silent,
	}
	proxy.ServeHTTP(out, request)
}

func (p *Pods) serveLog(out http.ResponseWriter, request *http.Request) {
	query, s := request.URL.Query(), p.sandboxOf(podIn(request))
	p.mu.Lock()
	s = cmp.Or(s, p.ended[podIn(request)])
	p.mu.Unlock()
	r := p.runOf(s, request.PathValue("container"), query.Get("previous") == "true")
	if r == nil {
		http.Error(out, fmt.Sprintf("container %q in pod %q has no such log", request.PathValue("container"), request.PathValue("pod")), http.StatusBadRequest)
		return
	}
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(query.Get(name)); err == nil {
			return n
		}
		return otherwise
	}
	options := logOptions{tail: number("tailLines", -1), follows: query.Get("follow") == "true", timestamps: query.Get("timestamps") == "true"}
	options.since, _ = time.Parse(time.RFC3339, query.Get("sinceTime")) // It is mostly absent.
	if ago := number("sinceSeconds", 0); ago > 0 {
		options.since = time.Now().Add(-time.Duration(ago) * time.Second)
	}
	r.output.copyTo(request.Context(), &logReply{out, number("limitBytes", math.MaxInt)}, options)
}

// logReply sends each write at once, and fails when no bytes are left.
type logReply struct {
	out  http.ResponseWriter
	left int
}

func (l *logReply) Write(data []byte) (int, error) {
	n, err := l.out.Write(data[:min(len(data), l.left)])
	l.left -= n
	if l.left == 0 {
		return n, io.ErrShortWrite
	}
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(l.out).Flush()
}
