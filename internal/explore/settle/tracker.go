package settle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// Tracker follows a growing history. It reads no clock: each method is told the time.
type Tracker struct {
	// Run is the stores' state after Events, which have so many Changes.
	Run     *state.Run
	Events  []*history.Event
	Changes int

	actors traffic.Actors
	ignore []state.Rule

	active, changed time.Time
	// asked has the requests since changed, the latest of which first came at lastNewCall after it.
	asked       map[request]bool
	lastNewCall time.Duration
	inFlight    map[int]bool
	// struck has the calls that faults fired on, and inForce the faults that have not ended.
	struck, inForce map[int]bool
	// unretried has the failed requests until a retry has returned, and retries the calls that are such.
	unretried map[request]time.Time
	retries   map[int]bool

	// called has the position of each actor's latest call, and watches of each watch.
	called  map[string]int
	watches map[traffic.Watch]int
	leases  map[string]lease
	etcd    etcdLeases
	// writers has the replica of each actor that changed something last.
	writers map[string]string
	// exposed has the calls that were under way while a fault was in force.
	exposed map[int]bool
}

// request is the same for a call and its retry.
type request struct {
	client, store, key, subresource string
	commits                         bool
}

func requestOf(call history.Call) request {
	return request{call.Client, call.Store, call.Key, call.Subresource, call.Commits}
}

// lease is known of each actor that uses one. The holder wrote it last, at a position.
type lease struct {
	holder  string
	written int
}

// NewTracker starts with an empty history.
func NewTracker(actors traffic.Actors, setting state.Setting, ignore []state.Rule) *Tracker {
	return &Tracker{
		Run: state.NewRun(setting), actors: actors, ignore: ignore,
		asked: map[request]bool{}, inFlight: map[int]bool{}, struck: map[int]bool{}, inForce: map[int]bool{}, unretried: map[request]time.Time{}, retries: map[int]bool{},
		called: map[string]int{}, watches: map[traffic.Watch]int{}, leases: map[string]lease{},
		etcd: newEtcdLeases(), writers: map[string]string{}, exposed: map[int]bool{},
	}
}

// Observe takes in a longer form of the history, and returns what is new in it.
func (t *Tracker) Observe(events []*history.Event, now time.Time) []*history.Event {
	fresh := events[len(t.Events):]
	t.Events = events
	for _, e := range fresh {
		if t.etcd.observe(e, events, t.actors, now) {
			t.Restart(now)
		}
		switch {
		case e.Call != nil:
			t.observeCall(e, now)
		case e.Return != nil:
			t.observeReturn(*e.Return, now)
		case e.Fault != nil:
			t.observeFault(*e.Fault)
		case e.Process != nil && e.Process.State == history.Started: // It remembers no failure.
			maps.DeleteFunc(t.unretried, func(r request, _ time.Time) bool { return r.client == e.Process.Name })
		case e.Shown != nil && t.actors.IsWork(*events[e.Shown.Call].Call):
			t.active = now
		case e.Change != nil:
			if t.Run.Touches(*e.Change, t.ignore) != "" {
				t.Restart(now)
			}
			t.Run.Apply(*e.Change)
			t.Changes++
		}
	}
	return fresh
}

func (t *Tracker) observeCall(e *history.Event, now time.Time) {
	call, actor := *e.Call, t.actors.Of(e.Call.Client)
	if actor == "" {
		return
	}
	t.called[actor] = e.Seq
	if _, known := t.leases[actor]; !known && model.IsLeaseCall(call) && !call.Prefix {
		t.leases[actor] = lease{}
	}
	if !t.actors.IsWork(call) {
		return
	}
	t.active, t.inFlight[e.Seq] = now, true
	if !t.asked[requestOf(call)] {
		t.asked[requestOf(call)], t.lastNewCall = true, max(0, now.Sub(t.changed))
	}
	if _, failed := t.unretried[requestOf(call)]; failed {
		t.unretried[requestOf(call)], t.retries[e.Seq] = now, true
	}
	if call.Verb == "watch" {
		t.watches[t.actors.WatchOf(call)] = e.Seq
	}
}

func (t *Tracker) observeReturn(result history.Return, now time.Time) {
	call := *t.Events[result.Call].Call
	if actor := t.actors.Of(call.Client); actor != "" && model.IsLeaseCall(call) && result.Committed {
		t.leases[actor] = lease{call.Client, result.Call}
	}
	if actor := t.actors.Of(call.Client); actor != "" && traffic.Changed(result) && !call.IsAboutLease() {
		t.writers[actor] = call.Client
	}
	if !t.actors.IsWork(call) {
		return
	}
	t.active = now
	delete(t.inFlight, result.Call)
	// A 4xx, such as "not found", is an answer unless a fault gave it. Postgres's 40001 is no such status.
	status, _, _ := strings.Cut(result.Error, " ")
	answered := result.Outcome == history.OK || len(status) == 3 && status[0] == '4' && status != "429"
	refused := t.struck[result.Call] && result.Outcome != history.OK
	if refused || (result.Lost || !answered) && (t.struck[result.Call] || len(t.inForce) > 0 || t.exposed[result.Call]) {
		t.unretried[requestOf(call)] = now
	} else if t.retries[result.Call] {
		// What the retry leads to is still to come, however long the stores have been still.
		delete(t.unretried, requestOf(call))
		t.Restart(now)
	}
	delete(t.retries, result.Call)
}

func (t *Tracker) observeFault(fault history.Fault) {
	switch fault.Phase {
	case history.Fired:
		if t.inForce[fault.Plan] = true; strings.HasPrefix(t.Events[fault.Plan].Fault.Kind, "hold") {
			delete(t.inFlight, fault.Call)
		} else {
			t.struck[fault.Call] = true
		}
	case history.Ended:
		if t.inForce[fault.Plan] {
			maps.Copy(t.exposed, t.inFlight)
		}
		delete(t.inForce, fault.Plan)
	}
}

// Restart sets the clocks back to zero, when the harness has given the actors cause to act.
func (t *Tracker) Restart(now time.Time) {
	t.active, t.changed, t.lastNewCall = now, now, 0
	clear(t.asked)
}

// Discount takes time off the clocks, in which the actors could not have run.
func (t *Tracker) Discount(lost time.Duration) {
	t.active, t.changed = t.active.Add(lost), t.changed.Add(lost)
	for r, failed := range t.unretried {
		t.unretried[r] = failed.Add(lost)
	}
}

// Status tells how the run stands.
func (t *Tracker) Status(now time.Time) Status {
	s := Status{Silent: now.Sub(t.active), Unchanged: now.Sub(t.changed), LastNewCall: t.lastNewCall, InFlight: len(t.inFlight), Unretried: len(t.unretried) > 0}
	if s.LeaseLeft = t.etcd.left(now); s.Unretried {
		s.SinceFailure = now.Sub(slices.MaxFunc(slices.Collect(maps.Values(t.unretried)), time.Time.Compare))
	}
	return s
}

// CalledSince reports whether the actor has made a call at or after a position.
func (t *Tracker) CalledSince(actor string, position int) bool {
	return t.called[actor] >= max(position, 1)
}

// Watches returns those that the actor has opened so far.
func (t *Tracker) Watches(actor string) []traffic.Watch {
	return slices.DeleteFunc(slices.Collect(maps.Keys(t.watches)), func(w traffic.Watch) bool { return w.Actor != actor })
}

// Leader returns the replica that holds the actor's lock in etcd, or wrote its Lease last, and whether the
// actor elects one in either way. If it does not, the leader is the replica that has last changed something.
func (t *Tracker) Leader(actor string) (client string, elects bool) {
	if l, elects := t.leases[actor]; elects {
		return l.holder, true
	}
	if client, elects := t.etcd.leader(actor, t.actors); elects {
		return client, true
	}
	return t.writers[actor], false
}

// Recovery is what an actor does after a start or a cut, before its silence means anything.
type Recovery struct {
	Actor string `json:"actor"`
	// Since is the position of the start, or of the fault.
	Since   int             `json:"since"`
	Watches []traffic.Watch `json:"watches,omitempty"`
	// Leads asks for a write to the Lease, if the actor uses one, and Calls for any call.
	Leads bool `json:"-"`
	Calls bool `json:"-"`
}

// HasRecovered reports whether the actor has done it all.
func (t *Tracker) HasRecovered(r Recovery) bool {
	l, elects := t.leases[r.Actor]
	return (!r.Calls || t.CalledSince(r.Actor, r.Since)) && (!r.Leads || !elects || l.written >= r.Since) &&
		!slices.ContainsFunc(r.Watches, func(w traffic.Watch) bool { return t.watches[w] < max(r.Since, 1) })
}
