// Package etcdwire describes etcd's requests and replies in a history's terms.
package etcdwire

import (
	"bytes"
	"errors"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// Messages returns an empty request and reply for the gRPC method, or nils if
// the method concerns neither keys nor leases, or is a stream.
func Messages(method string) (request, reply Message) {
	switch method {
	case "/etcdserverpb.KV/Range":
		return &pb.RangeRequest{}, &pb.RangeResponse{}
	case "/etcdserverpb.KV/Put":
		return &pb.PutRequest{}, &pb.PutResponse{}
	case "/etcdserverpb.KV/DeleteRange":
		return &pb.DeleteRangeRequest{}, &pb.DeleteRangeResponse{}
	case "/etcdserverpb.KV/Txn":
		return &pb.TxnRequest{}, &pb.TxnResponse{}
	case "/etcdserverpb.KV/Compact":
		return &pb.CompactionRequest{}, &pb.CompactionResponse{}
	case "/etcdserverpb.Lease/LeaseGrant":
		return &pb.LeaseGrantRequest{}, &pb.LeaseGrantResponse{}
	case "/etcdserverpb.Lease/LeaseRevoke":
		return &pb.LeaseRevokeRequest{}, &pb.LeaseRevokeResponse{}
	case "/etcdserverpb.Lease/LeaseTimeToLive":
		return &pb.LeaseTimeToLiveRequest{}, &pb.LeaseTimeToLiveResponse{}
	}
	return nil, nil
}

// Call describes a request.
func Call(request Message) history.Call {
	call := history.Call{Store: history.Etcd}
	switch r := request.(type) {
	case *pb.RangeRequest:
		call.Verb, call.Key, call.Prefix = "get", key(r.Key), len(r.RangeEnd) > 0
		call.MayBeStale, call.Revision = r.Serializable, r.Revision
		if call.Prefix {
			call.Verb = "list"
		}
	case *pb.PutRequest:
		call.Verb, call.Key, call.Writes = "put", key(r.Key), []history.Record{put(r)}
	case *pb.DeleteRangeRequest:
		call.Verb, call.Key, call.Prefix = "delete", key(r.Key), len(r.RangeEnd) > 0
		call.Writes = []history.Record{{Key: call.Key, Deleted: true}}
	case *pb.TxnRequest:
		call.Verb, call.Writes = "txn", writes(r.Success)
		call.Commits = len(writes(r.Failure)) > 0
		if len(r.Compare) > 0 {
			call.Key, call.Revision = key(r.Compare[0].Key), r.Compare[0].GetModRevision()
			if r.Compare[0].Target == pb.Compare_VALUE {
				call.Input = value(r.Compare[0].GetValue())
			}
		} else if len(call.Writes) > 0 {
			call.Key = call.Writes[0].Key
		}
	case *pb.CompactionRequest:
		call.Verb, call.Revision = "compact", r.Revision
	case *pb.LeaseGrantRequest:
		call.Verb, call.Lease = history.LeaseGrant, r.ID
	case *pb.LeaseKeepAliveRequest:
		call.Verb, call.Lease = history.LeaseKeepAlive, r.ID
	case *pb.LeaseRevokeRequest:
		call.Verb, call.Lease, call.Commits = history.LeaseRevoke, r.ID, true
	case *pb.LeaseTimeToLiveRequest:
		call.Verb, call.Lease = history.LeaseTTL, r.ID
	case *pb.WatchCreateRequest:
		call.Verb, call.Key, call.Prefix, call.Revision = "watch", key(r.Key), len(r.RangeEnd) > 0, r.StartRevision
	}
	call.Commits = call.Commits || len(call.Writes) > 0
	return call
}

// Result describes the reply to a request that succeeded.
func Result(request, reply Message) history.Return {
	result := history.Return{Outcome: history.OK}
	if r, ok := reply.(interface{ GetHeader() *pb.ResponseHeader }); ok {
		result.Revision = r.GetHeader().GetRevision()
	}
	switch r := reply.(type) {
	case *pb.RangeResponse:
		result.Records = Records(r.Kvs)
	case *pb.PutResponse, *pb.LeaseRevokeResponse:
		result.Committed = true
	case leaseReply:
		result.Lease, result.TTL = r.GetID(), time.Duration(max(0, r.GetTTL()))*time.Second
		if result.TTL == 0 {
			result.Error = "the lease has expired"
		}
	case *pb.DeleteRangeResponse:
		result.Committed, result.Unchanged = r.Deleted > 0, r.Deleted == 0
	case *pb.TxnResponse:
		for _, response := range r.Responses {
			result.Records = append(result.Records, Records(response.GetResponseRange().GetKvs())...)
		}
		txn, _ := request.(*pb.TxnRequest)
		result.Committed = wrote(r)
		result.Unchanged = !result.Committed && len(writes(txn.GetSuccess()))+len(writes(txn.GetFailure())) > 0
		if len(txn.GetCompare()) > 0 && !r.Succeeded {
			result.Error = "the comparison failed"
		}
	}
	return result
}

type leaseReply interface {
	GetID() int64
	GetTTL() int64
}

func wrote(txn *pb.TxnResponse) bool {
	for _, r := range txn.GetResponses() {
		if r.GetResponsePut() != nil || r.GetResponseDeleteRange().GetDeleted() > 0 || wrote(r.GetResponseTxn()) {
			return true
		}
	}
	return false
}

// Failure describes a call that ended in an error. A write may still commit,
// unless etcd rejected the request as such.
func Failure(call history.Call, err error) history.Return {
	code := status.Code(err)
	if etcdErr, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = etcdErr.Code()
	}
	rejected := code == codes.InvalidArgument || code == codes.OutOfRange || code == codes.NotFound ||
		code == codes.PermissionDenied || code == codes.Unauthenticated
	if call.Commits && !rejected {
		return history.Return{Outcome: history.Unknown, Error: err.Error()}
	}
	return history.Return{Outcome: history.Failed, Error: err.Error()}
}

// Records converts stored pairs.
func Records(pairs []*mvccpb.KeyValue) []history.Record {
	var records []history.Record
	for _, kv := range pairs {
		records = append(records, history.Record{Key: key(kv.Key), Value: value(kv.Value), Revision: kv.ModRevision, Lease: kv.Lease})
	}
	return records
}

// Event converts a watch event.
func Event(e *mvccpb.Event) history.Record {
	if e.Type == mvccpb.DELETE {
		return history.Record{Key: key(e.Kv.Key), Revision: e.Kv.ModRevision, Deleted: true}
	}
	return Records([]*mvccpb.KeyValue{e.Kv})[0]
}

func writes(ops []*pb.RequestOp) []history.Record {
	var records []history.Record
	for _, op := range ops {
		switch {
		case op.GetRequestPut() != nil:
			records = append(records, put(op.GetRequestPut()))
		case op.GetRequestDeleteRange() != nil:
			records = append(records, history.Record{Key: key(op.GetRequestDeleteRange().Key), Deleted: true})
		case op.GetRequestTxn() != nil:
			records = append(records, writes(op.GetRequestTxn().Success)...)
		}
	}
	return records
}

func put(r *pb.PutRequest) history.Record {
	return history.Record{Key: key(r.Key), Value: value(r.Value), Lease: r.Lease}
}

// key renders the key that stands for "all keys" as the empty prefix.
func key(raw []byte) string {
	if bytes.Equal(raw, []byte{0}) {
		return ""
	}
	return strings.ToValidUTF8(string(raw), "\ufffd")
}

// value also reads the protobuf objects that a kube-apiserver stores.
func value(raw []byte) history.Value {
	if kubewire.IsProtobuf(raw) {
		return kubewire.Decode(raw).Value()
	}
	return redact.BytesAsJSON(raw)
}
