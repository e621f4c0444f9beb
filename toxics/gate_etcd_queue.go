package toxics

import (
	"context"
	"errors"
	"sync"

	"github.com/racelab/racelab/internal/wire/etcdwire"
)

// etcdQueue has the calls on one stream that await their replies. The server answers them in turn.
type etcdQueue struct {
	mu    sync.Mutex
	calls []*pendingCall
	// closed tells that no reply will come any more.
	closed bool
}

var errStreamClosed = errors.New("the stream closed")

// admit takes a request through the gate, and queues it unless it must not be sent.
func (q *etcdQueue) admit(ctx context.Context, x *etcdProxy, request etcdwire.Message) error {
	p, err := x.gate.admit(ctx, x.describe(x.route.Client, request))
	if err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		p.abandon(errStreamClosed)
		return errStreamClosed
	}
	q.calls = append(q.calls, p)
	return nil
}

// next takes out the call that a reply belongs to. It returns nil if none waits.
func (q *etcdQueue) next() *pendingCall {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.calls) == 0 {
		return nil
	}
	p := q.calls[0]
	q.calls = q.calls[1:]
	return p
}

// abandon ends the calls that a closed stream has left with no reply.
func (q *etcdQueue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.calls {
		p.abandon(errStreamClosed)
	}
	q.calls, q.closed = nil, true
}
