package invariants

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/racelab/racelab/history"
)

// restartVerb is the call that lasts as long as a unit's restart. Its client is the unit.
const restartVerb = "restart"

// ExclusiveRestart says that the restarts of two units never overlap. It looks
// at the restarts themselves, since "at most one grant" stays true all through
// the failure.
type ExclusiveRestart struct {
	// Grants is the etcd key that units read their grants from, for the evidence.
	Grants string `json:"grants"`
}

// Name is "exclusive-restart".
func (ExclusiveRestart) Name() string { return "exclusive-restart" }

// Check implements [Invariant].
func (x ExclusiveRestart) Check(_ context.Context, h *history.History) (*Violation, error) {
	var running *history.Event
	for _, e := range h.Events {
		switch {
		case e.Call != nil && e.Call.Verb == restartVerb:
			if running != nil && running.Call.Client != e.Call.Client {
				return x.explain(h, running, e), nil
			}
			running = e
		case running == nil:
		case e.Return != nil && e.Return.Call == running.Seq,
			e.Process != nil && e.Process.Name == running.Call.Client && e.Process.State != history.Started:
			running = nil
		}
	}
	return nil, nil
}

func (x ExclusiveRestart) explain(h *history.History, first, second *history.Event) *Violation {
	a, b := first.Call.Client, second.Call.Client
	v := violation(fmt.Sprintf("%s began to restart while %s was still restarting.", b, a),
		cite(first, "%s begins to restart", a), cite(second, "%s begins to restart too", b))
	read, known := lastCall(h, second.Seq, func(op history.Operation) bool { return op.Client == b && op.Verb == "get" && op.Key == x.Grants })
	if known && len(read.Result.Records) > 0 {
		v.Evidence = append(v.Evidence, cite(read.Ended, "overtaken read: %s reads the grants, which lack what %s has decided and not yet committed: %s",
			b, a, read.Result.Records[0].Value))
	}
	return v
}

// RequestsServed says that each acknowledged request is followed by a whole
// restart of its unit. A request is a put of the etcd key Requests + the unit's name.
type RequestsServed struct {
	Requests string `json:"requests"`
}

// Name is "requests-served".
func (RequestsServed) Name() string { return "requests-served" }

// Check implements [Invariant].
func (r RequestsServed) Check(_ context.Context, h *history.History) (*Violation, error) {
	end, _, err := finalRecords(h, history.Etcd, r.Requests)
	if err != nil {
		return nil, err
	}
	var requests []history.Operation
	lastRestart := map[string]int{}
	for op := range h.Operations() {
		if op.Verb == restartVerb && op.Acknowledged() {
			lastRestart[op.Client] = op.Began.Seq
		}
		if op.Verb == "put" && strings.HasPrefix(op.Key, r.Requests) && op.Acknowledged() {
			requests = append(requests, op)
		}
	}
	for _, op := range requests {
		if unit := baseName(op.Key); lastRestart[unit] < op.Began.Seq {
			return violation(fmt.Sprintf("%s was asked to restart, and never did.", unit),
				cite(op.Began, "%s asks %s to restart", op.Client, unit), cite(end, "the run ends with no restart of %s since", unit)), nil
		}
	}
	if len(requests) == 0 {
		return nil, errors.New("no request was acknowledged")
	}
	return nil, nil
}
