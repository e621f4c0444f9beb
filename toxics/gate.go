package toxics

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
)

// Gate records the calls to a scenario's stores, and acts on chosen ones. One
// gate serves all clients and stores, so that a [Match] can count a client's
// writes across two stores.
type Gate struct {
	recorder *history.Recorder
	// life ends when the gate is closed.
	life  context.Context
	close context.CancelFunc

	mu         sync.Mutex
	traps      []*Trap
	turnstiles []*Turnstile
	holds      []*EventHold
	watches    []*watch
	// etcdConnections are those that clients have open, and steerings choose among them.
	etcdConnections []*etcdProxy
	steerings       []*steering
	// sessions counts each client's connections to Postgres.
	sessions map[string]int
	// moved has the API server of each client that has left its route's.
	moved map[string]apiServer

	revisions revisionIndex
	kinds     kindIndex
}

// NewGate returns a gate that lets everything through.
func NewGate(recorder *history.Recorder) *Gate {
	life, cancel := context.WithCancel(context.Background())
	return &Gate{recorder: recorder, life: life, close: cancel, sessions: map[string]int{}, moved: map[string]apiServer{}}
}

// Close closes the gate's listeners and connections. Held calls are dropped.
func (g *Gate) Close() { g.close() }

// Route names the two ends of the connections on one listener.
type Route struct{ Client, Server string }

// errLost is what a client gets in place of a reply that a trap took.
var errLost = errors.New("the reply was lost at a racelab gate")

// pendingCall is one call on its way through the gate.
type pendingCall struct {
	gate  *Gate
	seq   int
	call  history.Call
	traps []*Trap
}

// admit records the call and applies what traps do before it is sent. If it
// returns an error, the call has been recorded as failed and must not be sent.
func (g *Gate) admit(ctx context.Context, call history.Call) (*pendingCall, error) {
	return g.admitWith(ctx, call, nil)
}

// conflictMaker writes as another client, so that the server will refuse the call.
// It reports whether it did. With a refusal, the gate answers in the server's place.
type conflictMaker func(context.Context) (made bool, refused error)

// admitWith is admit for a protocol in which the gate can make a conflict real.
func (g *Gate) admitWith(ctx context.Context, call history.Call, makeConflict conflictMaker) (*pendingCall, error) {
	if err := g.queueAtTurnstiles(ctx, call); err != nil {
		return nil, err
	}
	p := &pendingCall{gate: g, call: call, seq: g.recorder.Begin(call)}
	g.mu.Lock()
	for _, trap := range g.traps {
		if trap.claim(call) {
			p.traps = append(p.traps, trap)
		}
	}
	g.mu.Unlock()
	for _, trap := range p.traps {
		var err error
		switch {
		case trap.failure == Conflict && makeConflict != nil:
			var made bool
			made, err = makeConflict(ctx)
			if made || err != nil {
				trap.fire(p.seq)
			}
		case trap.before != nil:
			trap.fire(p.seq)
			err = trap.before(ctx)
		}
		if err != nil {
			p.abandon(err)
			return nil, err
		}
	}
	return p, nil
}

// abandon ends a call that was never sent.
func (p *pendingCall) abandon(cause error) {
	p.gate.recorder.Return(p.seq, history.Return{Outcome: history.Failed, Error: cause.Error()})
	for _, trap := range p.traps {
		trap.finish(p.seq)
	}
}

// actsOnReply reports whether the reply must be kept back until complete returns.
func (p *pendingCall) actsOnReply() bool {
	return slices.ContainsFunc(p.traps, func(t *Trap) bool { return t.after != nil })
}

// complete applies what traps do to a reply, and records the result. It reports
// whether the client may be sent the reply.
func (p *pendingCall) complete(ctx context.Context, result history.Return) bool {
	tookEffect := result.Outcome == history.OK && (result.Committed || !p.call.Commits)
	for _, trap := range p.traps {
		if trap.after != nil && (!trap.needsEffect || tookEffect && (trap.match.Took == nil || trap.match.Took(p.seq, result))) {
			trap.fire(p.seq)
			result.Lost = !trap.after(ctx) || result.Lost
		}
	}
	result.Lost = result.Lost || ctx.Err() != nil
	p.gate.recorder.Return(p.seq, result)
	for _, trap := range p.traps {
		trap.finish(p.seq)
	}
	return !result.Lost
}

// upstream returns the context in which to send the call on. A write outlasts
// its client a little, so that the history learns whether it committed.
func (p *pendingCall) upstream(client context.Context) (context.Context, context.CancelFunc) {
	if !p.call.Commits {
		return context.WithCancel(client)
	}
	ctx, cancel := context.WithCancel(p.gate.life)
	stop := context.AfterFunc(client, func() { time.AfterFunc(time.Second, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// unanswered is the result of a call that got no clear answer from the server.
func (p *pendingCall) unanswered(err error) history.Return {
	if p.call.Commits {
		return history.Return{Outcome: history.Unknown, Error: err.Error()}
	}
	return history.Return{Outcome: history.Failed, Error: err.Error()}
}

// await blocks until the channel yields, ctx ends or the gate closes.
func (g *Gate) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.life.Done():
		return errors.New("the gate is closed")
	}
}

// enlist adds an item to one of the gate's lists.
func enlist[T any](g *Gate, list *[]T, item T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	*list = append(*list, item)
}

// delist takes it off again. Whoever still reads the old list sees no change.
func delist[T comparable](g *Gate, list *[]T, item T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	*list = slices.DeleteFunc(slices.Clone(*list), func(other T) bool { return other == item })
}
