package toxics

import (
	"context"
	"sync"

	"github.com/racelab/racelab/history"
)

// The guarantees, or gaps in them, under which a real system does what a fault does.
const (
	permitLoss        = "A network may drop packets in either direction, for any length of time."
	permitDelay       = "Nothing bounds how long a request or a reply takes to arrive."
	permitReset       = "A peer, proxy or load balancer may close a connection at any moment."
	permitCrash       = "A process may be killed between any two instructions, by an eviction, an upgrade or a lack of memory."
	permitPause       = "A process may stall for any length of time, in garbage collection, CPU throttling or a VM migration."
	permitRefusal     = "A server may refuse any request, which then has no effect."
	permitUnknown     = "A write may commit although its caller gets an error."
	permitLag         = "A watch delivers its events in order, but with no bound on their delay, and in no order with other watches."
	permitRelist      = "A watch may expire. The client then lists again, and never sees the states in between."
	permitPast        = "A list with resourceVersion=0 may be served from any point in the past."
	permitConflict    = "Another client may write between a client's read and its write, which the store then refuses."
	permitThrottle    = "A server under load may turn a request away, and ask its client to come back."
	permitOrder       = "The Kubernetes API promises no order for the items of a list, or for the initial events of a watch."
	permitTerminate   = "A process may be sent SIGTERM at any moment, by a rollout, a drain or an eviction."
	permitOtherWriter = "Any client with access may edit or delete an object at any time."
	permitDisruption  = "A pod may be evicted, fail, crash, or fail its readiness probe at any time."
	permitSlowEnd     = "Nothing bounds how long a node takes to end a deleted pod, and to say so."
	permitSlowPods    = "Nothing bounds how long a pod takes to turn Ready."
)

// entry records the phases of one fault, each at most once.
type entry struct {
	recorder     *history.Recorder
	plan         int
	fired, ended sync.Once
}

func plan(recorder *history.Recorder, fault history.Fault) *entry {
	fault.Phase = history.Planned
	return &entry{recorder: recorder, plan: recorder.Add(history.Event{Fault: &fault})}
}

// fire records that the fault took hold, on the given call if that is not 0.
func (e *entry) fire(call int) {
	e.fired.Do(func() {
		e.recorder.Add(history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: e.plan, Call: call}})
	})
}

func (e *entry) end() {
	e.ended.Do(func() { e.recorder.Add(history.Event{Fault: &history.Fault{Phase: history.Ended, Plan: e.plan}}) })
}

// Fault is a fault of the network, a process or pods that is in force.
type Fault struct {
	entry *entry
	undo  func(context.Context) error
	once  sync.Once
	err   error
}

func inject(recorder *history.Recorder, what history.Fault, do func() error, undo func(context.Context) error) (*Fault, error) {
	f := &Fault{entry: plan(recorder, what), undo: undo}
	if err := do(); err != nil {
		return nil, err
	}
	f.entry.fire(0)
	return f, nil
}

// Heal ends the fault. Later calls return the first one's result.
func (f *Fault) Heal(ctx context.Context) error {
	f.once.Do(func() {
		if f.err = f.undo(ctx); f.err == nil {
			f.entry.end()
		}
	})
	return f.err
}
