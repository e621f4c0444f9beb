package toxics

import (
	"io"
	"net/http"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// streamWatch puts the gate between the response's body and its reader.
func streamWatch(request *http.Request, p *pendingCall, response *http.Response, hangUp func()) *http.Response {
	body := response.Body
	frames := kubewire.NewFrames(body, response.Header.Get("Content-Type"))
	reader, writer := io.Pipe()
	w := p.openWatch(hangUp, func() {
		if frame, err := frames.Expired(); err == nil {
			_, _ = writer.Write(frame)
		}
		hangUp()
	})
	finish := func() {
		hangUp()
		_ = body.Close()
		_ = writer.Close()
		w.close()
	}
	if !p.complete(request.Context(), history.Return{Outcome: history.OK}) {
		finish()
		return lostResponse(request)
	}
	go func() {
		defer finish()
		next := func() (kubewire.Event, error) { return frames.Next(p.call.Kind) }
		p.relayEvents(request, next, func(event kubewire.Event) {
			w.offer(delivery{records: event.Records, send: func() { _, _ = writer.Write(event.Frame) }})
		})
	}()
	response.Body = reader
	return response
}

// relayEvents offers a watch's events until next fails.
func (p *pendingCall) relayEvents(request *http.Request, next func() (kubewire.Event, error), offer func(kubewire.Event)) {
	event, err := next()
	if len(p.reversers()) > 0 && kubewire.StreamsList(request.URL.Query()) {
		var initial []kubewire.Event
		for ; err == nil && event.Added; event, err = next() {
			initial = append(initial, event)
		}
		if err == nil && len(initial) > 1 && p.fireReversal() {
			slices.Reverse(initial)
			for _, trap := range p.reversers() {
				trap.finish(p.seq) // The watch's call returned before the trap fired.
			}
		}
		for _, added := range initial {
			offer(added)
		}
	}
	for ; err == nil; event, err = next() {
		offer(event)
	}
}

func (p *pendingCall) reversers() []*Trap {
	return slices.DeleteFunc(slices.Clone(p.traps), func(t *Trap) bool { return !t.reverses })
}

// fireReversal fires the call's ReverseLists traps, and reports whether any is still armed.
func (p *pendingCall) fireReversal() (fired bool) {
	for _, trap := range p.reversers() {
		if !trap.isReleased() {
			trap.fire(p.seq)
			fired = true
		}
	}
	return fired
}
