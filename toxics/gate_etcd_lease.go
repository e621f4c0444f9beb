package toxics

import (
	"context"
	"errors"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// etcdRenewals follows one stream of keep-alives, which the server answers in turn.
type etcdRenewals struct {
	ctx                context.Context
	proxy              *etcdProxy
	toServer, toClient func([]byte) error

	mu      sync.Mutex
	pending []*pendingCall
}

func (s *etcdRenewals) fromClient(message []byte) error {
	var request pb.LeaseKeepAliveRequest
	if err := etcdwire.Unmarshal(message, &request); err != nil {
		return err
	}
	p, err := s.proxy.gate.admit(s.ctx, s.proxy.describe(s.proxy.route.Client, &request))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.pending = append(s.pending, p)
	s.mu.Unlock()
	return s.toServer(message)
}

func (s *etcdRenewals) fromServer(message []byte) error {
	var response pb.LeaseKeepAliveResponse
	if err := etcdwire.Unmarshal(message, &response); err != nil {
		return err
	}
	s.mu.Lock()
	if len(s.pending) == 0 {
		s.mu.Unlock()
		return errors.New("etcd renewed a lease that nobody asked it to")
	}
	p := s.pending[0]
	s.pending = s.pending[1:]
	s.mu.Unlock()
	if !p.complete(s.ctx, etcdwire.Result(nil, &response)) {
		return grpcError(p.call, errLost)
	}
	return s.toClient(message)
}

func (s *etcdRenewals) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pending {
		p.abandon(errors.New("the stream closed"))
	}
	s.pending = nil
}
