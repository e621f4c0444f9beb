package toxics

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// makeConflict is the [conflictMaker] of an etcd write.
func (x *etcdProxy) makeConflict(ctx context.Context, request etcdwire.Message) (made bool, refused error) {
	txn, _ := request.(*pb.TxnRequest)
	i := slices.IndexFunc(txn.GetCompare(), pinsRevision)
	if i < 0 {
		return false, refusal{Conflict}
	}
	ctx, cancel := context.WithTimeout(ctx, otherWriterPatience)
	defer cancel()
	key := txn.Compare[i].Key
	var found pb.RangeResponse
	if x.invoke(ctx, "/etcdserverpb.KV/Range", &pb.RangeRequest{Key: key}, &found) != nil || len(found.Kvs) != 1 {
		return false, nil
	}
	// The caller's own comparisons keep a transaction that is stale already from firing the trap.
	current := found.Kvs[0]
	unchanged := &pb.Compare{Key: key, Target: pb.Compare_MOD, TargetUnion: &pb.Compare_ModRevision{ModRevision: current.ModRevision}}
	rewrite := &pb.TxnRequest{
		Compare: append([]*pb.Compare{unchanged}, txn.Compare...),
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: current.Value, Lease: current.Lease}}}},
	}
	call := x.describe(otherWriter, rewrite)
	seq := x.gate.recorder.Begin(call)
	var reply pb.TxnResponse
	if err := x.invoke(ctx, "/etcdserverpb.KV/Txn", rewrite, &reply); err != nil {
		x.gate.recorder.Return(seq, etcdwire.Failure(call, err))
		return false, nil
	}
	x.gate.recorder.Return(seq, etcdwire.Result(rewrite, &reply))
	return reply.Succeeded, nil
}

// pinsRevision reports whether a put of the key, with the value that it has, makes the comparison fail.
func pinsRevision(c *pb.Compare) bool {
	return c.Result == pb.Compare_EQUAL && len(c.RangeEnd) == 0 && (c.GetModRevision() > 0 || c.GetVersion() > 0)
}

func (x *etcdProxy) invoke(ctx context.Context, method string, request, reply etcdwire.Message) error {
	sent, err := etcdwire.Marshal(request)
	if err != nil {
		return err
	}
	var answer []byte
	if err := x.upstream.Invoke(ctx, method, sent, &answer); err != nil {
		return err
	}
	return etcdwire.Unmarshal(answer, reply)
}
