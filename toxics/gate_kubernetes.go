package toxics

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// KubernetesRoute is a client's way to an API server.
type KubernetesRoute struct {
	Route
	// Upstream is the API server, with the credentials that the gate uses there.
	Upstream *rest.Config
	// Own, if set, has the credentials for the gate's own calls, such as the write
	// that makes a conflict. Upstream's may then be those of a restricted account.
	// Its WrapTransport sees all calls, unless Upstream has one too.
	Own *rest.Config
	// Certificate is what the gate serves, and Token is what the client must show,
	// unless it shows a service account's, which the API server then judges.
	Certificate tls.Certificate
	Token       string
	// Namespace, if set, narrows the client's cluster-wide lists and watches to
	// one namespace, so that scenarios can share an API server.
	Namespace string
	// Home, if set too, is the client's own namespace, which scenarios share. Its
	// Leases there are kept in Namespace, so that each scenario elects its own leader.
	Home string
}

// ServeKubernetes carries the route's requests from the listener, over TLS,
// until the gate is closed. Bodies pass unchanged, but never compressed.
func (g *Gate) ServeKubernetes(listener net.Listener, route KubernetesRoute) error {
	if route.Own != nil && route.Upstream.WrapTransport == nil {
		route.Upstream = rest.CopyConfig(route.Upstream)
		route.Upstream.WrapTransport = route.Own.WrapTransport
	}
	transport, err := transportFor(route.Upstream)
	own := transport
	if err == nil && route.Own != nil {
		own, err = transportFor(route.Own)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	anonymous := rest.AnonymousClientConfig(route.Upstream)
	anonymous.WrapTransport = route.Upstream.WrapTransport
	bare, err := transportFor(anonymous)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	target, _, err := rest.DefaultServerUrlFor(route.Upstream)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	silent := log.New(io.Discard, "", 0)
	proxy := &kubeProxy{gate: g, route: route, upstream: transport, own: own, bare: bare, server: target, base: strings.TrimSuffix(target.Path, "/")}
	plain := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(proxy.url()) }, Transport: proxy, ErrorLog: silent,
		ErrorHandler: func(_ http.ResponseWriter, request *http.Request, _ error) { dropConnection(request) },
	}
	server := &http.Server{
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{route.Certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute, ErrorLog: silent,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		Handler: http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
			takeProtocolToken(request)
			if isWebSocketWatch(request) {
				proxy.serveWebSocket(out, request)
			} else {
				plain.ServeHTTP(out, request)
			}
		}),
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	context.AfterFunc(g.life, func() {
		_ = server.Close()
		utilnet.CloseIdleConnectionsFor(transport)
		utilnet.CloseIdleConnectionsFor(own)
		utilnet.CloseIdleConnectionsFor(bare)
	})
	return nil
}

func transportFor(config *rest.Config) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	config.Dial = new(net.Dialer).DialContext // which gives the route connections of its own
	return rest.TransportFor(config)
}

// connKey finds a request's connection in its context.
type connKey struct{}

// dropConnection ends a request whose server cannot be reached. A dead server sends
// no status and keeps no connection, but a client that gave up on one request keeps its others.
func dropConnection(request *http.Request) {
	if conn, ok := request.Context().Value(connKey{}).(net.Conn); ok && request.Context().Err() == nil {
		_ = conn.Close()
	}
	panic(http.ErrAbortHandler)
}

type kubeProxy struct {
	gate  *Gate
	route KubernetesRoute
	// upstream carries the client's calls, and own the gate's. bare adds no credentials.
	upstream, own, bare http.RoundTripper
	server              *url.URL
	// base is the path under which the API server is served, if any.
	base string
}

func (x *kubeProxy) RoundTrip(request *http.Request) (*http.Response, error) {
	shown := request.Header.Get("Authorization")
	if scheme, token, _ := strings.Cut(shown, " "); strings.EqualFold(scheme, "Bearer") { // In a pod, Python's client writes "bearer".
		shown = "Bearer " + token
	}
	switch {
	case subtle.ConstantTimeCompare([]byte(shown), []byte("Bearer "+x.route.Token)) == 1:
		request.Header.Del("Authorization")
		return x.carry(request)
	case accountToken.MatchString(shown):
		return x.asAccount().carry(request)
	}
	return statusResponse(request, apierrors.NewUnauthorized("Unauthorized")), nil
}

func (x *kubeProxy) carry(request *http.Request) (*http.Response, error) {
	request.Header.Del("Accept-Encoding")
	target, isResource := kubewire.ParsePath(strings.TrimPrefix(request.URL.Path, x.base))
	switch {
	case !isResource:
		return x.upstream.RoundTrip(request)
	case target.Streams():
		return x.stream(request, target)
	case x.isHomeLease(request, target):
		return x.keepLease(request)
	}
	body, err := buffer(&request.Body)
	if err != nil {
		return nil, err
	}
	call := kubewire.Call(target, request.Method, request.URL.Query(), body)
	call.Client, call.Server = x.route.Client, x.apiServer().name
	x.discoverKind(request.Context(), target)
	if call.Prefix && !call.Commits && target.Namespace == "" && x.route.Namespace != "" && !x.gate.kinds.isClusterScoped(target.Kind()) {
		return x.narrowed(request, target, call)
	}
	return x.pass(request, target, call)
}

// narrowed makes a cluster-wide read in the route's namespace alone.
func (x *kubeProxy) narrowed(request *http.Request, target kubewire.Target, call history.Call) (*http.Response, error) {
	if allowed, err := x.mayReadEverywhere(request, target, call.Verb); err != nil {
		return nil, err
	} else if !allowed {
		return x.pass(request, target, call) // The server refuses it in its own words.
	}
	collection := "/namespaces/" + x.route.Namespace + "/" + target.Resource
	if target.Watch {
		collection = "/watch" + collection
	}
	request.URL.Path = x.base + target.Root + collection
	call.Namespace, call.Key = x.route.Namespace, kubewire.Key(call.Kind, x.route.Namespace, "")
	return x.pass(request, target, call)
}

func (x *kubeProxy) pass(request *http.Request, target kubewire.Target, call history.Call) (*http.Response, error) {
	client := request.Context()
	p, err := x.gate.admitWith(client, call, func(ctx context.Context) (bool, error) { return x.makeConflict(ctx, target, call) })
	if refused, ok := errors.AsType[refusal](err); ok {
		return refusalResponse(request, target, call, refused), nil
	} else if err != nil {
		return nil, err
	}
	for _, trap := range p.traps {
		if trap.pastRevision != 0 {
			query := request.URL.Query()
			query.Set("resourceVersion", strconv.FormatInt(trap.pastRevision, 10))
			query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
			query.Del("limit") // as the server ignores it at resourceVersion=0
			request.URL.RawQuery = query.Encode()
		}
	}

	before := x.gate.knownRevision(call)
	ctx, cancel := p.upstream(client)
	response, err := x.upstream.RoundTrip(request.WithContext(ctx))
	if err == nil && call.Verb == "watch" && response.StatusCode == http.StatusOK {
		return streamWatch(request, p, response, cancel), nil
	}
	defer cancel()
	var body []byte
	if err == nil {
		body, err = buffer(&response.Body)
	}
	if err != nil {
		p.complete(client, p.unanswered(err))
		return nil, err
	}
	if response.StatusCode == http.StatusOK && len(p.reversers()) > 0 {
		if reversed, items := kubewire.ReverseItems(body); items > 1 && p.fireReversal() {
			body, response.Body = reversed, io.NopCloser(bytes.NewReader(reversed))
			response.Header.Del("Content-Length")
		}
	}
	result := kubewire.Result(call, response.StatusCode, body)
	result.Unchanged = kubewire.Unchanged(call, result, before)
	if !p.complete(client, result) {
		return lostResponse(request), nil
	}
	response.ContentLength = int64(len(body))
	return response, nil
}

// send makes a request of the gate's own. Its body, if any, is a merge patch.
func (x *kubeProxy) send(ctx context.Context, method, path string, query url.Values, body []byte) (status int, reply []byte, err error) {
	address := url.URL{Scheme: x.server.Scheme, Host: x.url().Host, Path: x.base + path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	if body != nil {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	response, err := x.own.RoundTrip(request) //nolint:bodyclose // buffer closes it.
	if err != nil {
		return 0, nil, err
	}
	reply, err = buffer(&response.Body)
	return response.StatusCode, reply, err
}

// buffer reads a body, and puts a fresh reader of it in its place.
func buffer(body *io.ReadCloser) ([]byte, error) {
	if *body == nil {
		return nil, nil
	}
	data, err := io.ReadAll(*body)
	err = cmp.Or(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}
