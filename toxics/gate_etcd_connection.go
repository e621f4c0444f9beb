package toxics

import (
	"bufio"
	"context"
	"crypto/tls"
	"math"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

const (
	// flowWindow is fixed, because gRPC sizes a free one by a ping with each message.
	flowWindow = 1 << 20
	// connectPatience is gRPC's own for a handshake.
	connectPatience = 20 * time.Second
)

// EtcdRoute is a client's way to an etcd member.
type EtcdRoute struct {
	Route
	// Upstream is the member's address.
	Upstream string
	// Certificate, if set, makes the gate serve TLS with it.
	Certificate *tls.Certificate
	// ClientAddress returns where this client reaches the named member through a
	// gate, given the :authority of its call. It takes the place of the member's
	// client URLs in a member list, so that a client that syncs its endpoints stays
	// behind the gate. If it is nil, every member is listed at the authority.
	ClientAddress func(ctx context.Context, member, authority string) (string, error)
}

func (r EtcdRoute) scheme() string {
	if r.Certificate != nil {
		return "https"
	}
	return "http"
}

// ServeEtcdRoute carries the route's calls from the listener, in gRPC or in JSON, until the gate is closed.
func (g *Gate) ServeEtcdRoute(listener net.Listener, route EtcdRoute) {
	context.AfterFunc(g.life, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.serveEtcdConnection(client, route)
		}
	}()
}

// serveEtcdConnection tells gRPC from HTTP/1 as etcd does, by the first bytes.
func (g *Gate) serveEtcdConnection(client net.Conn, route EtcdRoute) {
	if route.Certificate != nil {
		// Only a client that speaks nothing else, as those of gRPC, gets HTTP/2.
		client = tls.Server(client, &tls.Config{
			Certificates: []tls.Certificate{*route.Certificate}, NextProtos: []string{"http/1.1", "h2"}, MinVersion: tls.VersionTLS12,
		})
	}
	defer client.Close()
	defer context.AfterFunc(g.life, func() { _ = client.Close() })()
	buffered := bufferedConn{client, bufio.NewReader(client)}
	switch start, err := buffered.reader.Peek(len("PRI")); {
	case err != nil:
	case string(start) == "PRI":
		g.serveEtcdGRPC(buffered, route)
	default:
		g.serveEtcdGateway(buffered, route)
	}
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// serveEtcdGRPC keeps the client's connection only as long as it has one of
// its own to the member. Otherwise a dead member would look alive, and a client
// with several endpoints would never turn to another.
func (g *Gate) serveEtcdGRPC(client net.Conn, route EtcdRoute) {
	defer client.Close()
	upstream, err := grpc.NewClient("passthrough:///"+route.Upstream,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return
	}
	defer upstream.Close()
	if !connects(g.life, upstream) {
		return
	}
	proxy := &etcdProxy{gate: g, route: route, upstream: upstream}
	enlist(g, &g.etcdConnections, proxy)
	defer delist(g, &g.etcdConnections, proxy)
	server := grpc.NewServer(
		grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(proxy.handle), grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.StaticStreamWindowSize(flowWindow), grpc.StaticConnWindowSize(flowWindow), grpc.NumStreamWorkers(2),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
		grpc.WaitForHandlers(true)) // A write that outlasts its client still needs the upstream.
	defer server.Stop()

	ctx, closed := context.WithCancel(g.life)
	defer closed()
	go func() {
		if upstream.WaitForStateChange(ctx, connectivity.Ready) {
			server.GracefulStop() // A reply that a trap holds has left the member, and still arrives.
		}
	}()
	go func() {
		defer closed()
		_ = server.Serve(newSingleListener(watchedConn{client, closed}))
	}()
	<-ctx.Done()
}

func connects(ctx context.Context, conn *grpc.ClientConn) bool {
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	conn.Connect()
	return conn.WaitForStateChange(ctx, connectivity.Idle) && conn.WaitForStateChange(ctx, connectivity.Connecting) &&
		conn.GetState() == connectivity.Ready
}
