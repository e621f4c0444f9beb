package toxics

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/racelab/racelab/history"
)

// HTTPRoute is a client's way to a service that speaks plain HTTP/1.
type HTTPRoute struct {
	Route
	// Upstream reaches the service, whatever host a request names.
	Upstream http.RoundTripper
	// Describe returns a request as a call, and what reads its reply. The body of a
	// reply that is passed on as a stream is nil.
	Describe func(request *http.Request, body []byte) (history.Call, func(reply *http.Response, body []byte) history.Return)
}

// ServeHTTPRoute carries the route's requests from the listener until the gate is
// closed. Headers and bodies pass unchanged. So does Host, which a client may have
// signed, and by which the service's own links lead back through the gate.
func (g *Gate) ServeHTTPRoute(listener net.Listener, route HTTPRoute) {
	silent := log.New(io.Discard, "", 0)
	server := &http.Server{
		ReadHeaderTimeout: time.Minute, ErrorLog: silent,
		Handler: &httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", r.In.Host, r.In.URL.RawQuery
			},
			Transport: httpProxy{g, route}, ErrorLog: silent,
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		},
	}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(g.life, func() { _ = server.Close() })
}

type httpProxy struct {
	gate  *Gate
	route HTTPRoute
}

func (x httpProxy) RoundTrip(request *http.Request) (*http.Response, error) {
	client := request.Context()
	body, err := buffer(&request.Body)
	if err != nil {
		return nil, err
	}
	call, read := x.route.Describe(request, body)
	call.Client, call.Server = x.route.Client, x.route.Server
	p, err := x.gate.admit(client, call)
	if refused, ok := errors.AsType[refusal](err); ok {
		return errorResponse(refused.failure.httpStatus(), refused), nil
	} else if err != nil {
		return nil, err
	}

	ctx, cancel := p.upstream(client)
	context.AfterFunc(client, func() { time.AfterFunc(time.Second, cancel) }) // A stream outlasts this call.
	response, err := x.route.Upstream.RoundTrip(request.WithContext(ctx))
	var reply []byte
	if err == nil && (call.Commits || response.ContentLength >= 0) && response.StatusCode != http.StatusSwitchingProtocols {
		reply, err = buffer(&response.Body)
	}
	if err != nil {
		p.complete(client, p.unanswered(err))
		return nil, err
	}
	if !p.complete(client, read(response, reply)) {
		// A load balancer says this of a request that its service may have served.
		return errorResponse(http.StatusGatewayTimeout, errLost), response.Body.Close()
	}
	return response, nil
}

func (f Failure) httpStatus() int {
	switch f {
	case Conflict:
		return http.StatusConflict
	case Throttled:
		return http.StatusTooManyRequests
	}
	return http.StatusInternalServerError
}

func errorResponse(status int, cause error) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}}
	if status == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	return newResponse(status, header, history.ValueOf(map[string]string{"error": cause.Error()}))
}
