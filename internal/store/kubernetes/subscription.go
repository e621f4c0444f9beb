package kubernetes

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/history"
)

// subscription passes on each change that a control plane's observer records from now on.
type subscription struct {
	source *history.Recorder
	take   func(history.Change)
	cancel context.CancelFunc
	done   chan struct{}

	passing sync.Mutex
	next    atomic.Int64
}

func subscribe(source *history.Recorder, take func(history.Change)) *subscription {
	ctx, cancel := context.WithCancel(context.Background())
	s := &subscription{source: source, take: take, cancel: cancel, done: make(chan struct{})}
	source.View(func(h *history.History) { s.next.Store(int64(len(h.Events))) })
	go func() {
		defer close(s.done)
		for ctx.Err() == nil && source.Await(ctx, func(h *history.History) bool { return len(h.Events) > int(s.next.Load()) }) == nil {
			s.flush()
		}
	}()
	return s
}

// flush returns once all that is recorded has been passed on.
func (s *subscription) flush() {
	s.passing.Lock()
	defer s.passing.Unlock()
	var fresh []*history.Event
	s.source.View(func(h *history.History) { fresh = h.Events[s.next.Load():] })
	s.next.Add(int64(len(fresh)))
	for _, e := range fresh {
		if e.Change != nil && !isSystem(e.Change.Key) {
			s.take(*e.Change)
		}
	}
}

func (s *subscription) stop() {
	s.cancel()
	<-s.done
}
