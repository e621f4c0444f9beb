package toxics

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// allWatches is the watch id of a progress notice for a whole stream.
const allWatches = -1

// etcdWatches follows the watches that share one gRPC stream.
type etcdWatches struct {
	ctx                context.Context
	proxy              *etcdProxy
	toServer, toClient func([]byte) error
	cut                context.CancelCauseFunc
	// revision is the highest that the server has told of.
	revision atomic.Int64
	creating etcdQueue

	mu   sync.Mutex
	open map[int64]*watch
}

func newEtcdWatches(ctx context.Context, proxy *etcdProxy, toServer, toClient func([]byte) error, cut context.CancelCauseFunc) *etcdWatches {
	return &etcdWatches{
		ctx: ctx, proxy: proxy, cut: cut, open: map[int64]*watch{},
		toServer: serialized(toServer), toClient: serialized(toClient),
	}
}

// serialized guards a stream's send, which a spec's goroutine uses too.
func serialized(send func([]byte) error) func([]byte) error {
	var mu sync.Mutex
	return func(message []byte) error {
		mu.Lock()
		defer mu.Unlock()
		return send(message)
	}
}

func (s *etcdWatches) fromClient(message []byte) error {
	var request pb.WatchRequest
	if err := etcdwire.Unmarshal(message, &request); err != nil {
		return err
	}
	if create := request.GetCreateRequest(); create != nil {
		if err := s.creating.admit(s.ctx, s.proxy, create); err != nil {
			return err
		}
	}
	return s.toServer(message)
}

func (s *etcdWatches) fromServer(message []byte) error {
	var response pb.WatchResponse
	if err := etcdwire.Unmarshal(message, &response); err != nil {
		return err
	}
	s.revision.Store(max(s.revision.Load(), response.Header.GetRevision()))
	if response.Created {
		if err := s.created(&response); err != nil {
			return err
		}
		return s.toClient(message)
	}
	if response.WatchId == allWatches && !response.Canceled && s.behind() {
		// It would claim events that are held. etcd also stays silent while a watch lags.
		return nil
	}
	s.mu.Lock()
	w := s.open[response.WatchId]
	s.mu.Unlock()
	if w == nil {
		return s.toClient(message)
	}
	if len(w.holds()) == 0 || len(response.Events) < 2 || response.Fragment {
		w.offer(s.delivery(&response, message))
		if response.Canceled && w.drained() {
			s.forget(response.WatchId, w)
		}
		return nil
	}
	for _, part := range byRevision(&response) {
		message, err := etcdwire.Marshal(part)
		if err != nil {
			return err
		}
		w.offer(s.delivery(part, message))
	}
	return nil
}

func (s *etcdWatches) forget(id int64, w *watch) {
	w.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, id)
}

func (s *etcdWatches) created(response *pb.WatchResponse) error {
	p := s.creating.next()
	if p == nil {
		return errors.New("etcd created a watch that nobody asked for")
	}
	result := history.Return{Outcome: history.Failed, Error: response.CancelReason}
	if !response.Canceled {
		id := response.WatchId
		result = history.Return{Outcome: history.OK, Revision: response.Header.GetRevision()}
		s.mu.Lock()
		s.open[id] = p.openWatch(func() { s.cut(errors.New("the watch was cut at a racelab gate")) }, func() { s.expire(id) })
		s.mu.Unlock()
	}
	if !p.complete(s.ctx, result) {
		return grpcError(p.call, errLost)
	}
	return nil
}

func (s *etcdWatches) delivery(response *pb.WatchResponse, message []byte) delivery {
	d := delivery{send: func() { _ = s.toClient(message) }}
	for _, event := range response.Events {
		d.records = append(d.records, etcdwire.Event(event))
	}
	return d
}

// byRevision splits a response, so that its events can be released one
// revision at a time.
func byRevision(response *pb.WatchResponse) []*pb.WatchResponse {
	var parts []*pb.WatchResponse
	for i, event := range response.Events {
		if i > 0 && event.Kv.ModRevision == response.Events[i-1].Kv.ModRevision {
			parts[len(parts)-1].Events = append(parts[len(parts)-1].Events, event)
			continue
		}
		whole := response.Header
		header := pb.ResponseHeader{ClusterId: whole.GetClusterId(), MemberId: whole.GetMemberId(), RaftTerm: whole.GetRaftTerm(), Revision: event.Kv.ModRevision}
		parts = append(parts, &pb.WatchResponse{Header: &header, WatchId: response.WatchId, Events: []*mvccpb.Event{event}})
	}
	return parts
}

// expire ends a watch as a compaction does.
func (s *etcdWatches) expire(id int64) {
	revision := s.revision.Load()
	compacted := pb.WatchResponse{Header: &pb.ResponseHeader{Revision: revision}, WatchId: id, Canceled: true, CompactRevision: revision}
	cancel := pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{WatchId: id}}}
	notice, noticeErr := etcdwire.Marshal(&compacted)
	request, requestErr := etcdwire.Marshal(&cancel)
	if err := errors.Join(noticeErr, requestErr, s.toClient(notice), s.toServer(request)); err != nil {
		s.cut(err)
	}
}

func (s *etcdWatches) behind() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.open {
		if len(w.held()) > 0 {
			return true
		}
	}
	return false
}

func (s *etcdWatches) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.open {
		w.close()
	}
	s.creating.abandon()
}
