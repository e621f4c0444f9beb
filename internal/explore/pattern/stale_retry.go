package pattern

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// A cache that lacks a program's own create does harm only if a further pass asks it. A
// program that records what it has made, or ignores its own events, makes one only after an error.

const retried = "retried"

// repeatableCreates returns the first of each create that the server would accept again, since
// its name varies. The watch must be of its kind, and a write of another kind must follow.
func repeatableCreates(r round, w traffic.Watch) (creates []baseline.Call) {
	for i, call := range r.Writes {
		isFollowed := slices.ContainsFunc(r.Writes[i:], func(later baseline.Call) bool { return later.Actor == w.Actor && later.Kind != w.Kind })
		if call.Actor == w.Actor && call.Store == w.Store && call.Kind == w.Kind && call.Verb == "create" && call.Subresource == "" &&
			call.Occurrence == 1 && strings.Contains(call.Name, "*") && isFollowed {
			creates = append(creates, call)
		}
	}
	return creates
}

// forcedRetry makes the pass fail in which a fault's create was made.
type forcedRetry struct {
	*toxics.Trap
	stage *trial.Stage
	// began is a position before the create, and refused is that of the latest refusal, or 0.
	began   int
	refused atomic.Int64

	isCreate, isOtherWrite func(history.Call) bool
}

// forceRetry refuses the first write of another kind after the create. That one may be
// of other work, or of no account, so it also refuses the first that has the new name.
func forceRetry(s *trial.Stage, f plan.Fault) *forcedRetry {
	m := s.Work(f.ActorName(), toxics.Match{Commits: true}, func(call history.Call) bool { return call.Kind != f.Kind })
	r := &forcedRetry{stage: s, began: s.Position(), isCreate: s.Like(f).Where, isOtherWrite: m.Where}
	isOver := false // The gate asks one call at a time.
	m.Where = func(call history.Call) bool {
		if isOver || !r.isOtherWrite(call) {
			return false
		}
		name, isMade := r.firstCreated()
		if !isMade {
			return false
		}
		if isOver = hasName(call, name); !isOver && r.refused.Load() > 0 {
			return false
		}
		r.refused.Store(int64(s.Position()))
		return true
	}
	r.Trap = s.Gate.FailEach(m, toxics.ServerError)
	return r
}

// firstCreated names the first object that such a create has made.
func (r *forcedRetry) firstCreated() (name string, isMade bool) {
	var creates []history.Operation
	r.stage.Recorder.View(func(h *history.History) {
		for _, e := range h.Events[r.began:] {
			if e.Call != nil && e.Call.Verb == "create" {
				creates = append(creates, h.Operation(e.Seq))
			}
		}
	})
	for _, op := range creates {
		if op.Result.Committed && len(op.Result.Records) == 1 && r.isCreate(*op.Call) {
			return model.ObjectOf(op.Result.Records[0]).Metadata.Name, true
		}
	}
	return "", false
}

// await gives the pass the deadline to be tried again. It is through once it has made or recorded something.
func (r *forcedRetry) await(ctx context.Context) error {
	s := r.stage
	isThrough := s.Cached(func() bool {
		refused, events := int(r.refused.Load()), s.Tracker.Events
		if refused == 0 {
			return false
		}
		name, _ := r.firstCreated() // Nothing is refused before there is one.
		return slices.ContainsFunc(events[min(refused, len(events)):], func(e *history.Event) bool {
			if e.Return == nil || !e.Return.Committed || e.Return.Call < refused {
				return false
			}
			call := *events[e.Return.Call].Call
			return r.isCreate(call) || r.isOtherWrite(call) && hasName(call, name)
		})
	})
	return s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool { return isThrough() || status.Unchanged >= s.Times.Deadline })
}

func hasName(call history.Call, name string) bool {
	return bytes.Contains(call.Input, []byte(name)) ||
		slices.ContainsFunc(call.Writes, func(write history.Record) bool { return bytes.Contains(write.Value, []byte(name)) })
}
