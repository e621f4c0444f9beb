package toxics

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

const (
	// otherWriter is the client that makes a conflict real.
	otherWriter           = "other-writer"
	otherWriterAnnotation = "racelab.example/other-writer"
	// otherWriterPatience bounds each of its calls. One may wait for a webhook that
	// in turn waits for the call that the gate is keeping.
	otherWriterPatience = 3 * time.Second
)

// makeConflict is the [conflictMaker] of a Kubernetes write.
func (x *kubeProxy) makeConflict(ctx context.Context, target kubewire.Target, call history.Call) (made bool, refused error) {
	if !call.MayConflict {
		refused = refusal{Conflict}
	}
	if target.Name == "" {
		return false, refused
	}
	ctx, cancel := context.WithTimeout(ctx, otherWriterPatience)
	defer cancel()
	status, body, err := x.send(ctx, http.MethodGet, target.ObjectPath(), nil, nil)
	current := kubewire.Decode(body).Revision
	if err != nil || status != http.StatusOK || call.MayConflict && call.Revision != current {
		return false, refused
	}
	return x.touch(target, current), refused
}

// touch gives the object a new revision and leaves its content as it was. It goes
// on if the client leaves, since the annotation must not stay.
func (x *kubeProxy) touch(target kubewire.Target, current int64) bool {
	target.Subresource = ""
	added := x.annotate(target, `"true"`, current, otherWriterPatience)
	if added.Outcome == history.Failed || added.Unchanged {
		return false
	}
	if !added.Committed || !x.annotate(target, "null", added.Revision, otherWriterPatience).Committed {
		// What stood in the way may end once the call that the gate keeps has gone on.
		go x.annotate(target, "null", max(current, added.Revision), time.Minute)
	}
	return added.Committed
}

// annotate sets the other writer's annotation to a JSON value, and records the call.
func (x *kubeProxy) annotate(target kubewire.Target, value string, before int64, patience time.Duration) history.Return {
	ctx, cancel := context.WithTimeout(x.gate.life, patience)
	defer cancel()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, otherWriterAnnotation, value)
	call := kubewire.Call(target, http.MethodPatch, nil, patch)
	call.Client, call.Server = otherWriter, x.apiServer().name
	seq := x.gate.recorder.Begin(call)
	status, body, err := x.send(ctx, http.MethodPatch, target.ObjectPath(), url.Values{"fieldManager": {otherWriter}}, patch)
	result := kubewire.Result(call, status, body)
	if err != nil {
		result = history.Return{Outcome: history.Unknown, Error: err.Error()}
	}
	result.Unchanged = kubewire.Unchanged(call, result, before)
	x.gate.recorder.Return(seq, result)
	return result
}
