package toxics

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// flowWindow is fixed, because gRPC sizes a free one by a ping with each message.
const flowWindow = 1 << 20

// ServeEtcd carries the route's gRPC calls from the listener to the etcd member
// at upstream, until the gate is closed.
func (g *Gate) ServeEtcd(listener net.Listener, route Route, upstream string) error {
	conn, err := grpc.NewClient("passthrough:///"+upstream,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.5, MaxDelay: 100 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}))
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	proxy := &etcdProxy{gate: g, route: route, upstream: conn}
	server := grpc.NewServer(
		grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(proxy.handle), grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.StaticStreamWindowSize(flowWindow), grpc.StaticConnWindowSize(flowWindow), grpc.NumStreamWorkers(2),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}))
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(g.life, func() {
		server.Stop()
		_ = conn.Close()
	})
	return nil
}

// rawCodec passes messages on as bytes, so that fields of any release survive.
type rawCodec struct{}

var errNotRaw = errors.New("the etcd gate carries only raw messages")

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(v any) ([]byte, error) {
	if data, ok := v.([]byte); ok {
		return data, nil
	}
	return nil, errNotRaw
}

func (rawCodec) Unmarshal(data []byte, v any) error {
	if target, ok := v.(*[]byte); ok {
		*target = append([]byte(nil), data...)
		return nil
	}
	return errNotRaw
}

type etcdProxy struct {
	gate     *Gate
	route    Route
	upstream *grpc.ClientConn
}

func (x *etcdProxy) handle(_ any, client grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(client)
	if request, reply := etcdwire.Messages(method); request != nil {
		return x.unary(client, method, request, reply)
	}
	ctx, cancel := context.WithCancelCause(client.Context())
	defer cancel(nil)
	server, err := x.upstream.NewStream(forwardMetadata(ctx, client), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err != nil {
		return err
	}
	toServer := func(message []byte) error { return server.SendMsg(message) }
	toClient := func(message []byte) error { return client.SendMsg(message) }
	if method == "/etcdserverpb.Watch/Watch" {
		watches := newEtcdWatches(ctx, x, toServer, toClient, cancel)
		defer watches.close()
		toServer, toClient = watches.fromClient, watches.fromServer
	}
	go func() {
		if err := pump(client.RecvMsg, toServer); err == nil {
			_ = server.CloseSend()
		} else if !errors.Is(err, io.EOF) { // If the server hung up, its reason is read below.
			cancel(err)
		}
	}()
	err = pump(server.RecvMsg, toClient)
	if ctx.Err() != nil {
		return grpcError(context.Cause(ctx))
	}
	return err
}

func pump(receive func(any) error, send func([]byte) error) error {
	for {
		var message []byte
		if err := receive(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := send(message); err != nil {
			return err
		}
	}
}

func (x *etcdProxy) admit(ctx context.Context, request etcdwire.Message) (*passage, error) {
	call := etcdwire.Call(request)
	call.Client, call.Server = x.route.Client, x.route.Server
	return x.gate.admit(ctx, call)
}

func (x *etcdProxy) unary(client grpc.ServerStream, method string, request, reply etcdwire.Message) error {
	var sent, answer []byte
	if err := client.RecvMsg(&sent); err != nil {
		return err
	}
	if err := etcdwire.Unmarshal(sent, request); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	p, err := x.admit(client.Context(), request)
	if err != nil {
		return grpcError(err)
	}
	ctx, cancel := p.upstream(client.Context())
	defer cancel()
	if err = x.upstream.Invoke(forwardMetadata(ctx, client), method, sent, &answer); err == nil {
		err = etcdwire.Unmarshal(answer, reply)
	}
	if err != nil {
		p.settle(client.Context(), etcdwire.Failure(p.call, err))
		return err
	}
	if !p.settle(client.Context(), etcdwire.Result(request, reply)) {
		return grpcError(errLost)
	}
	return client.SendMsg(answer)
}

// forwardMetadata passes on credentials and the wish for a leader.
func forwardMetadata(ctx context.Context, client grpc.ServerStream) context.Context {
	incoming, _ := metadata.FromIncomingContext(client.Context())
	delete(incoming, ":authority")
	return metadata.NewOutgoingContext(ctx, incoming)
}

func grpcError(err error) error {
	switch refused, ok := errors.AsType[refusal](err); {
	case ok && refused.failure == Conflict:
		return status.Error(codes.Aborted, err.Error())
	case ok && refused.failure == Throttled:
		return rpctypes.ErrGRPCRequestTooManyRequests
	case ok:
		return status.Error(codes.Internal, err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		return status.Error(codes.DeadlineExceeded, err.Error())
	}
	return status.Error(codes.Unavailable, err.Error())
}
