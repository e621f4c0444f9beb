package toxics

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/etcdwire"
)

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
	route    EtcdRoute
	upstream *grpc.ClientConn
}

const watchMethod, keepAliveMethod = "/etcdserverpb.Watch/Watch", "/etcdserverpb.Lease/LeaseKeepAlive"

var streamVerbs = map[string]string{watchMethod: "watch", keepAliveMethod: history.LeaseKeepAlive}

func (x *etcdProxy) handle(_ any, client grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(client)
	if request, reply := etcdwire.Messages(method); request != nil {
		return x.unary(client, method, request, reply)
	}
	ctx, cancel := context.WithCancelCause(client.Context())
	defer cancel(nil)
	if verb := streamVerbs[method]; verb != "" {
		x = x.steered(history.Call{Client: x.route.Client, Store: history.Etcd, Verb: verb})
	}
	server, err := x.upstream.NewStream(forwardMetadata(ctx, client), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err != nil {
		return err
	}
	toServer := func(message []byte) error { return server.SendMsg(message) }
	toClient := func(message []byte) error { return client.SendMsg(message) }
	switch method {
	case "/etcdserverpb.Cluster/MemberList":
		toClient = func(message []byte) error { return x.sendMemberList(client, message) }
	case keepAliveMethod:
		renewals := &etcdRenewals{ctx: ctx, proxy: x, toServer: toServer, toClient: toClient}
		defer renewals.close()
		toServer, toClient = renewals.fromClient, renewals.fromServer
	case watchMethod:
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
		return grpcError(history.Call{}, context.Cause(ctx))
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

// sendMemberList sends a member list in which the client URLs lead through the gate.
func (x *etcdProxy) sendMemberList(client grpc.ServerStream, message []byte) (err error) {
	var list pb.MemberListResponse
	if err := etcdwire.Unmarshal(message, &list); err != nil {
		return err
	}
	authority := strings.Join(metadata.ValueFromIncomingContext(client.Context(), ":authority"), "")
	for _, member := range list.Members {
		if len(member.ClientURLs) == 0 { // It has not started yet.
			continue
		}
		address := authority
		if x.route.ClientAddress != nil {
			if address, err = x.route.ClientAddress(client.Context(), member.Name, authority); err != nil {
				return status.Error(codes.Unavailable, err.Error())
			}
		}
		member.ClientURLs = []string{x.route.scheme() + "://" + address}
	}
	if message, err = etcdwire.Marshal(&list); err != nil {
		return err
	}
	return client.SendMsg(message)
}

func (x *etcdProxy) describe(client string, request etcdwire.Message) history.Call {
	call := etcdwire.Call(request)
	call.Client, call.Server = client, x.route.Server
	return call
}

func (x *etcdProxy) unary(client grpc.ServerStream, method string, request, reply etcdwire.Message) error {
	var sent, answer []byte
	if err := client.RecvMsg(&sent); err != nil {
		return err
	}
	if err := etcdwire.Unmarshal(sent, request); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	call := x.describe(x.route.Client, request)
	x = x.steered(call)
	call.Server = x.route.Server
	p, err := x.gate.admitWith(client.Context(), call, func(ctx context.Context) (bool, error) {
		return x.makeConflict(forwardMetadata(ctx, client), request)
	})
	if err != nil {
		return grpcError(call, err)
	}
	isIdle := p.putsWhatIsThere()
	ctx, cancel := p.upstream(client.Context())
	defer cancel()
	if err = x.upstream.Invoke(forwardMetadata(ctx, client), method, sent, &answer); err == nil {
		err = etcdwire.Unmarshal(answer, reply)
	}
	if err != nil {
		p.complete(client.Context(), etcdwire.Failure(p.call, err))
		return err
	}
	result := etcdwire.Result(request, reply)
	if result.Unchanged = result.Unchanged || isIdle && result.Committed && result.Error == ""; !p.complete(client.Context(), result) {
		return grpcError(call, errLost)
	}
	return client.SendMsg(answer)
}

// putsWhatIsThere reports whether each key that the call writes has that value and lease already. It
// is false in doubt, as when the observer has yet to tell of another call's write.
func (p *pendingCall) putsWhatIsThere() (does bool) {
	p.gate.recorder.View(func(h *history.History) {
		if p.seq == 0 || len(p.call.Writes) == 0 {
			return
		}
		does = !slices.ContainsFunc(h.Events[p.seq].Call.Writes, func(write history.Record) bool {
			stored, exists := h.Latest(history.Etcd, write.Key)
			return !exists || write.Deleted || write.Lease != stored.Lease || !bytes.Equal(write.Value, stored.Value) || mayBeOverwritten(h, stored, p.seq)
		})
	})
	return does
}

// mayBeOverwritten looks at the last write of a record's key before a position.
func mayBeOverwritten(h *history.History, stored history.Record, before int) bool {
	for _, e := range slices.Backward(h.Events[:before]) {
		if e.Call == nil || e.Call.Store != history.Etcd || !e.Call.Commits {
			continue
		}
		if e.Call.Prefix || slices.ContainsFunc(e.Call.Writes, func(write history.Record) bool { return write.Key == stored.Key }) {
			result := h.Operation(e.Seq).Result
			return result.Outcome != history.OK || !result.Unchanged && result.Revision > stored.Revision
		}
	}
	return false
}

// forwardMetadata passes on credentials and the wish for a leader.
func forwardMetadata(ctx context.Context, client grpc.ServerStream) context.Context {
	incoming, _ := metadata.FromIncomingContext(client.Context())
	delete(incoming, ":authority")
	return metadata.NewOutgoingContext(ctx, incoming)
}

// grpcError words what the gate did to a call as etcd or gRPC would. Programs
// compare etcd's errors by their text, so those do not mention the gate.
func grpcError(call history.Call, err error) error {
	switch refused, isRefusal := errors.AsType[refusal](err); {
	case isRefusal && refused.failure == Throttled:
		return rpctypes.ErrGRPCRequestTooManyRequests
	case call.Commits && (isRefusal || errors.Is(err, errLost)):
		return rpctypes.ErrGRPCTimeout
	case isRefusal:
		// That of a stream which a proxy resets. etcd's own errors for a read are all
		// Unavailable, which its client retries unseen.
		return status.Error(codes.Internal, err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		return status.Error(codes.DeadlineExceeded, err.Error())
	}
	return status.Error(codes.Unavailable, err.Error())
}
