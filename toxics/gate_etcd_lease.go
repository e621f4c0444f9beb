package toxics

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// etcdRenewals follows one stream of keep-alives.
type etcdRenewals struct {
	ctx                context.Context
	proxy              *etcdProxy
	toServer, toClient func([]byte) error
	pending            etcdQueue
}

func (s *etcdRenewals) fromClient(message []byte) error {
	var request pb.LeaseKeepAliveRequest
	if err := etcdwire.Unmarshal(message, &request); err != nil {
		return err
	}
	if err := s.pending.admit(s.ctx, s.proxy, &request); err != nil {
		return err
	}
	return s.toServer(message)
}

func (s *etcdRenewals) fromServer(message []byte) error {
	var response pb.LeaseKeepAliveResponse
	if err := etcdwire.Unmarshal(message, &response); err != nil {
		return err
	}
	p := s.pending.next()
	if p == nil {
		return errors.New("etcd renewed a lease that nobody asked it to")
	}
	if !p.complete(s.ctx, etcdwire.Result(nil, &response)) {
		return grpcError(p.call, errLost)
	}
	return s.toClient(message)
}

func (s *etcdRenewals) close() { s.pending.abandon() }
