package toxics

import (
	"context"
	"errors"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.etcd.io/etcd/api/v3/etcdserverpb/gw"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/encoding/protojson"
)

// translated matches the paths of the calls that the gate records, or rewrites.
var translated = regexp.MustCompile(`^/v3(?:beta)?(/kv/.*|/watch|/lease/.*|/cluster/member/list)$`)

// etcdGateway serves one client's connection in HTTP/1. It turns JSON into gRPC with the code by which etcd
// does, so that such calls are recorded and faulted like any other. The member serves the rest, such as /version.
type etcdGateway struct {
	gate   *Gate
	route  EtcdRoute
	ctx    context.Context
	hangUp context.CancelFunc
	member http.Handler
	// own is made at the first request that needs it.
	own http.Handler
}

func (g *Gate) serveEtcdGateway(client net.Conn, route EtcdRoute) {
	ctx, hangUp := context.WithCancel(g.life)
	defer hangUp()
	silent := log.New(io.Discard, "", 0)
	gateway := &etcdGateway{gate: g, route: route, ctx: ctx, hangUp: hangUp, member: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: route.Upstream}) },
		Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: silent,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	server := &http.Server{Handler: gateway, ReadHeaderTimeout: time.Minute, ErrorLog: silent}
	defer server.Close()
	go func() { _ = server.Serve(newSingleListener(watchedConn{client, hangUp})) }()
	<-ctx.Done()
}

func (x *etcdGateway) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	path := translated.FindStringSubmatch(request.URL.Path)
	if path == nil {
		x.member.ServeHTTP(out, request)
		return
	}
	if x.own == nil && x.connect(request.Host) != nil {
		panic(http.ErrAbortHandler) // A dead member sends no status.
	}
	request.URL.Path = "/v3" + path[1]
	if request.ContentLength < 0 { // A stream's requests go on while it is answered.
		_ = http.NewResponseController(out).EnableFullDuplex()
	} else if _, err := buffer(&request.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
	x.own.ServeHTTP(unfailing{out}, request)
}

// unfailing hides that a client has left, which the gateway would print to the user's terminal.
type unfailing struct{ http.ResponseWriter }

func (w unfailing) Write(data []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(data)
	return len(data), nil
}

func (w unfailing) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

// connect joins the gateway to the gate's side of gRPC, for as long as that reaches the member.
func (x *etcdGateway) connect(authority string) error {
	pipes := bufconn.Listen(64 << 10)
	context.AfterFunc(x.ctx, func() { _ = pipes.Close() })
	go func() {
		defer x.hangUp()
		if pipe, err := pipes.Accept(); err == nil {
			x.gate.serveEtcdGRPC(pipe, x.route)
		}
	}()
	conn, err := grpc.NewClient("passthrough:///gate", grpc.WithAuthority(authority), grpc.WithIdleTimeout(0),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipes.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return err
	}
	context.AfterFunc(x.ctx, func() { _ = conn.Close() })
	if !connects(x.ctx, conn) {
		return net.ErrClosed
	}
	mux := runtime.NewServeMux(runtime.WithMarshalerOption(runtime.MIMEWildcard, &runtime.JSONPb{
		MarshalOptions: protojson.MarshalOptions{UseProtoNames: true}, UnmarshalOptions: protojson.UnmarshalOptions{DiscardUnknown: true},
	}))
	x.own = mux
	return errors.Join(gw.RegisterKVHandler(x.ctx, mux, conn), gw.RegisterWatchHandler(x.ctx, mux, conn),
		gw.RegisterLeaseHandler(x.ctx, mux, conn), gw.RegisterClusterHandler(x.ctx, mux, conn))
}
