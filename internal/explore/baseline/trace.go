package baseline

import (
	"cmp"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// Trace is what the actors did in one round, in every run.
type Trace struct {
	Calls
	// Seen has the writes of any run.
	Seen []Call
	// Branches has the calls, the user's too, of each branch of a together step when it goes first.
	Branches []Calls
	// Watching is every watch opened so far, and Heard those that had events.
	Watching, Heard []traffic.Watch
	// Links has the stores that each actor used or heard from, with no Kind.
	Links []traffic.Watch
	// StaleLists are the resources listed so far with resourceVersion=0.
	StaleLists []traffic.Watch
	// Changed are the items that anybody changed.
	Changed []model.Access
	// Several are the resources that have two objects or more in the end.
	Several []string
	// Deleted is the resource that lost the step's object, if the step is a delete.
	// Finalized tells that a finalizer held that object.
	Deleted   string
	Finalized bool
	// StartsPods tells that a pod was created.
	StartsPods bool
	// Pods are those that began to serve, one for each role.
	Pods []plan.Target
	// Children are the objects that an actor made in this round, and that outlast it.
	Children []Child
	// Leases has the lease that each actor renews, if any.
	Leases map[string]Lease
	// Leased are the keys that have a lease when the round ends.
	Leased []string
}

// Lease is where an actor keeps one, and how long that lasts.
type Lease struct {
	Store string
	Lasts time.Duration
}

func (b *Baseline) learnTraces(runs []Run) {
	namers := make([]state.Namer, len(runs))
	for r := range runs {
		namers[r] = b.states[len(b.states)-1][r].Namer(b.Reference.Masks)
	}
	for i, round := range b.Rounds {
		var agreed *Trace
		var writes []Call
		for r, run := range runs {
			if run.Order != 0 {
				continue
			}
			t := traceOf(run, i, round, namers[r])
			for _, write := range t.Writes {
				if !slices.ContainsFunc(writes, write.Is) {
					writes = append(writes, write)
				}
			}
			agreed = new(cmp.Or(agreed, &t).commonWith(t))
		}
		agreed.Seen = writes
		if i > 0 {
			b.Unsteady += len(writes) - len(agreed.Writes)
			agreed.Branches = b.branchesOf(i, runs, namers)
		}
		b.Traces = append(b.Traces, *agreed)
	}
}

func (b *Baseline) branchesOf(round int, runs []Run, namers []state.Namer) []Calls {
	step := b.Rounds[round].First - 1
	branches := make([]Calls, len(b.Steps[step].Together))
	seen := make([]bool, len(branches))
	for r, run := range runs {
		// Plans take the steps before this one in the written order.
		if len(branches) == 0 || run.Order%plan.Orders(b.Steps[:step]) != 0 {
			continue
		}
		actors := append(slices.Clip(run.Actors), traffic.Actor{Name: traffic.User, Clients: []string{traffic.User}})
		lead, calls := plan.Order(b.Steps, step, run.Order)[0], CallsIn(run.History, run.Leads[round], actors, namers[r])
		if seen[lead] {
			calls = branches[lead].commonWith(calls)
		}
		branches[lead], seen[lead] = calls, true
	}
	return branches
}

func (t *Trace) commonWith(other Trace) Trace {
	both := *t
	both.Calls = t.Calls.commonWith(other.Calls)
	both.Watching, both.Heard, both.Links = intersect(t.Watching, other.Watching), intersect(t.Heard, other.Heard), intersect(t.Links, other.Links)
	both.Pods = intersect(t.Pods, other.Pods)
	both.Children = commonChildren(t.Children, other.Children)
	return both
}

func traceOf(run Run, i int, round plan.Round, stable state.Namer) Trace {
	h, within := run.History, check.Stretch{To: run.Settled[i].Events}
	if i > 0 {
		within.From = run.Settled[i-1].Events
	}
	t := Trace{Calls: CallsIn(h, within, run.Actors, stable), Children: childrenOf(run, within, stable), Leases: map[string]Lease{}}
	live := map[string]string{}
	for _, e := range h.Events[:within.To] {
		switch inRound := e.Seq >= within.From; {
		case e.Call != nil:
			t.addCall(*e.Call, run.Actors, inRound)
		case e.Shown != nil && inRound && run.Actors.IsWork(*h.Events[e.Shown.Call].Call):
			source := run.Actors.WatchOf(*h.Events[e.Shown.Call].Call)
			t.Heard, t.Links = withOnce(t.Heard, source), withOnce(t.Links, traffic.Watch{Actor: source.Actor, Store: source.Store})
		case e.Change != nil:
			kind, name := model.Of(e.Change.Store).Item(e.Change.Key)
			if inRound {
				t.Changed = withOnce(t.Changed, model.Access{Store: e.Change.Store, Kind: kind, Name: stable(e.Change.Store, name)})
				t.StartsPods = t.StartsPods || e.Change.Store == history.Kubernetes && kind == "pods" && live[e.Change.Key] == ""
				if t.Deleted == "" && i > 0 && IsDeletionOf(*e.Change, round.Steps[0].Delete) {
					t.Deleted, t.Finalized = kind, !e.Change.Deleted
				}
			}
			live[e.Change.Key] = kind
			if e.Change.Deleted {
				delete(live, e.Change.Key)
			}
		}
	}
	t.addEtcdLeases(run, h.Events[:within.To], stable)
	if t.StartsPods {
		t.Pods = podsOf(run, within, stable)
	}
	counts := map[string]int{}
	for _, kind := range live {
		if counts[kind]++; counts[kind] == 2 {
			t.Several = append(t.Several, kind)
		}
	}
	return t
}

func (t *Trace) addEtcdLeases(run Run, events []*history.Event, stable state.Namer) {
	leased := map[string]bool{}
	for _, e := range events {
		if e.Change != nil && e.Change.Store == history.Etcd {
			leased[e.Change.Key] = e.Change.Lease != 0
		}
		if e.Return == nil || events[e.Return.Call].Call.Verb != history.LeaseKeepAlive {
			continue
		}
		if actor := run.Actors.Of(events[e.Return.Call].Call.Client); actor != "" && e.Return.TTL > t.Leases[actor].Lasts {
			t.Leases[actor] = Lease{history.Etcd, e.Return.TTL}
		}
	}
	for key, isLeased := range leased {
		if isLeased {
			t.Leased = append(t.Leased, stable(history.Etcd, key))
		}
	}
}

func (t *Trace) addCall(call history.Call, actors traffic.Actors, inRound bool) {
	actor := actors.Of(call.Client)
	if actor != "" && model.IsLeaseCall(call) && len(call.Writes) > 0 {
		lasts, _ := model.LeaseOf(call.Writes[0])
		t.Leases[actor] = Lease{call.Store, lasts}
	}
	switch {
	case !actors.IsWork(call):
	case call.Verb == "watch":
		t.Watching = withOnce(t.Watching, actors.WatchOf(call))
	case inRound:
		t.Links = withOnce(t.Links, traffic.Watch{Actor: actor, Store: call.Store})
	}
	if actors.IsWork(call) && call.Store == history.Kubernetes && call.Verb == "list" && call.MayBeStale {
		t.StaleLists = withOnce(t.StaleLists, actors.WatchOf(call))
	}
}

// IsDeletionOf reports whether the change starts or ends the target's deletion.
func IsDeletionOf(change history.Change, target *plan.Target) bool {
	if target == nil || change.Store != history.Kubernetes {
		return false
	}
	o := model.ObjectOf(change.Record)
	return o.Kind == target.Kind && o.Metadata.Name == target.Name && (change.Deleted || o.Metadata.DeletionTimestamp != "")
}

// Hears reports whether the watch has events in any step.
func (b *Baseline) Hears(w traffic.Watch) bool {
	return slices.ContainsFunc(b.Traces[1:], func(t Trace) bool { return slices.Contains(t.Heard, w) })
}
