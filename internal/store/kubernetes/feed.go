package kubernetes

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/history"
)

// feed passes on each change that a control plane's observer records from now on.
type feed struct {
	source *history.Recorder
	take   func(history.Change)
	cancel context.CancelFunc
	done   chan struct{}

	passing sync.Mutex
	next    atomic.Int64
}

func startFeed(source *history.Recorder, take func(history.Change)) *feed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &feed{source: source, take: take, cancel: cancel, done: make(chan struct{})}
	source.View(func(h *history.History) { f.next.Store(int64(len(h.Events))) })
	go func() {
		defer close(f.done)
		for ctx.Err() == nil && source.Await(ctx, func(h *history.History) bool { return len(h.Events) > int(f.next.Load()) }) == nil {
			f.flush()
		}
	}()
	return f
}

// flush returns once all that is recorded has been passed on.
func (f *feed) flush() {
	f.passing.Lock()
	defer f.passing.Unlock()
	var fresh []*history.Event
	f.source.View(func(h *history.History) { fresh = h.Events[f.next.Load():] })
	f.next.Add(int64(len(fresh)))
	for _, e := range fresh {
		if e.Change != nil && !isSystem(e.Change.Key) {
			f.take(*e.Change)
		}
	}
}

func (f *feed) stop() {
	f.cancel()
	<-f.done
}
