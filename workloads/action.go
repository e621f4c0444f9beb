package workloads

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
)

// Action is something that programs do outside any store, such as a restart. A
// program does it by a POST to its URL, so the harness sees it begin and end, and
// a kill ends it.
type Action struct {
	recorder *history.Recorder
	verb     string
	address  string
	duration time.Duration

	mu   sync.Mutex
	held map[string]*HeldAction
}

// ServeAction serves the action until the listener is closed. Unless it is held,
// each takes the given time.
func ServeAction(listener net.Listener, recorder *history.Recorder, verb string, duration time.Duration) *Action {
	a := &Action{recorder: recorder, verb: verb, address: listener.Addr().String(), duration: duration, held: map[string]*HeldAction{}}
	server := &http.Server{Handler: http.HandlerFunc(a.serve), ReadHeaderTimeout: time.Minute}
	go func() {
		_ = server.Serve(listener)
		_ = server.Close()
	}()
	return a
}

// URL returns where the named program does the action.
func (a *Action) URL(program string) string { return "http://" + a.address + "/" + program }

// HeldAction is an action that lasts until it is finished.
type HeldAction struct{ began, finished chan struct{} }

// Hold makes the program's next action last until Finish.
func (a *Action) Hold(program string) *HeldAction {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[program] = &HeldAction{began: make(chan struct{}), finished: make(chan struct{})}
	return a.held[program]
}

// Began waits until the action has begun.
func (h *HeldAction) Began(ctx context.Context) error {
	select {
	case <-h.began:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Finish ends the action. Call it once.
func (h *HeldAction) Finish() { close(h.finished) }

func (a *Action) serve(_ http.ResponseWriter, request *http.Request) {
	program := request.URL.Path[1:]
	call := a.recorder.Begin(history.Call{Client: program, Server: "service", Verb: a.verb})
	a.mu.Lock()
	held := a.held[program]
	delete(a.held, program)
	a.mu.Unlock()

	var finished <-chan struct{}
	if held != nil {
		close(held.began)
		finished = held.finished
	} else {
		timer, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), a.duration)
		defer cancel()
		finished = timer.Done()
	}
	select {
	case <-finished:
		a.recorder.Return(call, history.Return{Outcome: history.OK})
	case <-request.Context().Done():
		a.recorder.Return(call, history.Return{Outcome: history.Unknown, Error: program + " went away"})
	}
}
