package cause

import (
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// trail is a run up to some moment, read for who wrote what.
type trail struct {
	baseline.Run
	rounds []plan.Round
	events []*history.Event
	state  *state.Run
	stable state.Namer
	// writes are the calls that changed something, whoever made them.
	writes []history.Operation
}

func newTrail(run baseline.Run, steps []plan.Step, until int) *trail {
	t := &trail{Run: run, rounds: plan.Rounds(steps), events: run.History.Events[:until], state: state.Replay(run.Setting, run.History.Events)}
	t.stable = t.state.Namer(run.Masks)
	for op := range run.History.Operations() {
		if op.Began.Seq < until && op.Store != "" && traffic.Changed(*op.Result) {
			t.writes = append(t.writes, op)
		}
	}
	return t
}

// roundAt returns the round that was the latest to begin by a position, and where it began.
func (t *trail) roundAt(position int) (round, began int) {
	for i, settled := range t.Settled {
		if settled.Began <= position {
			round, began = i, settled.Began
		}
	}
	// The round in which a run ended early never settled.
	if n := len(t.Settled); n > 0 && n < len(t.rounds) && t.Settled[n-1].Events > 0 && position >= t.Settled[n-1].Events {
		return n, t.Settled[n-1].Events
	}
	return round, began
}

// pick describes an actor's call so that another run of the plan can hold it.
func (t *trail) pick(op history.Operation) *Call {
	round, began := t.roundAt(op.Began.Seq)
	c := &Call{Actor: t.Actors.Of(op.Client), Trigger: baseline.TriggerOf(*op.Call, t.stable), Fired: FiredBefore(t.History, op.Began.Seq)}
	c.SQL = quoteSQL(t.History, op)
	if round > 0 {
		c.Step = t.rounds[round].First
	}
	isIdle := op.Result.Committed && op.Result.Unchanged
	like := c.Trigger
	c.Occurrence, c.Any = 1, isIdle || !op.Commits && !op.Result.Committed
	for _, e := range t.History.Events[began:op.Began.Seq] {
		if e.Call != nil && e.Call.Verb == op.Verb && t.Actors.Of(e.Call.Client) == c.Actor && baseline.TriggerOf(*e.Call, t.stable) == like &&
			(c.Any || traffic.Changed(*t.History.Operation(e.Seq).Result)) {
			c.Occurrence++
		}
	}
	return c
}

// FiredBefore counts the faults that fired before a position.
func FiredBefore(h *history.History, position int) (fired int) {
	for _, e := range h.Events[:position] {
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			fired++
		}
	}
	return fired
}

// faulted returns the last call that a fault met, if the plan has a fault on a call.
func (t *trail) faulted(p plan.Plan) *Call {
	if !slices.ContainsFunc(p.Faults, func(f plan.Fault) bool { return f.Call != nil }) {
		return nil
	}
	for _, e := range slices.Backward(t.events) {
		if e.Fault != nil && e.Fault.Call != 0 {
			if op := t.History.Operation(e.Fault.Call); op.Verb != "watch" && t.Actors.IsWork(*op.Call) {
				return t.pick(op)
			}
		}
	}
	return nil
}

// callOf returns the call that an event is, or that made it.
func (t *trail) callOf(e *history.Event) (history.Operation, bool) {
	if e.Call != nil {
		return t.History.Operation(e.Seq), e.Call.Verb != "watch"
	}
	if e.Change == nil {
		return history.Operation{}, false
	}
	if op, found := t.committerOf(e); found {
		return op, true
	}
	var best history.Operation
	most := 0
	for _, op := range slices.Backward(t.writes) {
		if op.Began.Seq > e.Seq || op.Store != e.Change.Store {
			continue
		}
		if fit := t.fit(op, *e.Change); fit > most {
			best, most = op, fit
		}
		if e.Change.Deleted && op.Store == history.Kubernetes && op.Verb == "create" && wrote(op, e.Change.Key) {
			break // What came before is of an earlier object.
		}
	}
	return best, most > 0
}

// fit tells how surely a write made a change, from 0 for not at all.
func (t *trail) fit(op history.Operation, change history.Change) int {
	if op.Store == history.Kubernetes {
		return t.fitInKubernetes(op, change)
	}
	kind, name := model.Of(op.Store).Item(change.Key)
	switch {
	case op.Store == history.Etcd && op.Result.Revision == change.Revision:
		return 3
	case slices.ContainsFunc(model.Of(op.Store).Accesses(*op.Call), model.Access{Store: op.Store, Kind: kind, Name: name}.Overlaps):
		return 2
	case op.Store == history.Etcd:
		return 0
	}
	return 1 // A trigger, or a service, may change what the call does not name.
}

// fitInKubernetes allows for an object that goes away long after its delete, or by
// the write that takes its last finalizer.
func (t *trail) fitInKubernetes(op history.Operation, change history.Change) int {
	deletes := strings.HasPrefix(op.Verb, "delete") && (op.Key == change.Key || op.Prefix && strings.HasPrefix(change.Key, op.Key))
	switch {
	case !change.Deleted && slices.ContainsFunc(op.Result.Records, func(r history.Record) bool { return r.Key == change.Key && r.Revision == change.Revision }):
		return 3
	case !change.Deleted:
		return 0
	case deletes && t.Actors.IsWork(*op.Call):
		return 2
	case deletes, op.Key == change.Key && op.Verb != "create" && len(op.Result.Records) == 1 && model.ObjectOf(op.Result.Records[0]).Metadata.DeletionTimestamp != "":
		return 1
	}
	return 0
}

func wrote(op history.Operation, key string) bool {
	return slices.ContainsFunc(op.Result.Records, func(r history.Record) bool { return r.Key == key })
}

// version is one change of an item.
type version struct {
	event *history.Event
	// before is nil for a creation, and after for a deletion.
	before, after *state.Item
}

// lives returns the changes of the items of each identity.
func (t *trail) lives(masks state.Masks) map[state.Identity][]version {
	lives, live, read := map[state.Identity][]version{}, map[string]*state.Item{}, t.state.Reader(masks)
	for _, e := range t.events {
		if e.Change == nil {
			continue
		}
		key := e.Change.Store + ":" + e.Change.Key
		v := version{event: e, before: live[key]}
		if item, shown := read(*e.Change); !e.Change.Deleted && shown {
			v.after = &item
			lives[item.Identity] = append(lives[item.Identity], v)
		} else if e.Change.Deleted && v.before != nil {
			lives[v.before.Identity] = append(lives[v.before.Identity], v)
		}
		live[key] = v.after
	}
	return lives
}

// valuesAt returns a field's value before and after.
func (v version) valuesAt(path string) (before, after string) {
	if v.before != nil {
		before = v.before.Value(path)
	}
	if v.after != nil {
		after = v.after.Value(path)
	}
	return before, after
}
