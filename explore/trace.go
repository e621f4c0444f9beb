package explore

import (
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
)

// round is a step with the waits that follow it. The state is compared at the
// end of each round: before its wait, a step is not finished.
type round struct {
	// number is that of the first step, from 1.
	number int
	steps  []config.Step
}

func (r round) last() int { return r.number + len(r.steps) - 1 }

// roundsOf groups steps. Round 0 is the operator's start, with any leading waits.
func roundsOf(steps []config.Step) []round {
	rounds := []round{{number: 1}}
	for i, step := range steps {
		if step.Wait == nil {
			rounds = append(rounds, round{number: i + 1})
		}
		current := &rounds[len(rounds)-1]
		current.steps = append(current.steps, step)
	}
	return rounds
}

// watched is a kind of Kubernetes, or all of etcd.
type watched struct{ store, kind string }

func watchedBy(call history.Call) watched { return watched{call.Store, call.Kind} }

// trace is what the operator did in one round of a fault-free run.
type trace struct {
	writes []write
	// idle counts the writes that changed nothing.
	idle int
	// watching is every watch opened so far, and heard those that had events.
	watching, heard []watched
	// stores are those that the operator used or heard from.
	stores []string
	// staleLists are the resources listed so far with resourceVersion=0.
	staleLists []string
	// deleted is the resource that lost the step's object, if the step is a delete.
	deleted string
	// finalized tells that a finalizer held that object.
	finalized bool
}

func traceOf(h *history.History, from, to int, r round, stable namer) trace {
	var t trace
	t.writes, t.idle = writesIn(h, from, to, stable)
	for _, e := range h.Events[:to] {
		switch inRound := e.Seq >= from; {
		case e.Call != nil && isWork(*e.Call):
			if e.Call.Verb == "watch" {
				t.watching = withOnce(t.watching, watchedBy(*e.Call))
			} else if inRound {
				t.stores = withOnce(t.stores, e.Call.Store)
			}
			if e.Call.Verb == "list" && e.Call.MayBeStale {
				t.staleLists = withOnce(t.staleLists, e.Call.Kind)
			}
		case e.Shown != nil && inRound && isWork(*h.Events[e.Shown.Call].Call):
			source := watchedBy(*h.Events[e.Shown.Call].Call)
			t.heard, t.stores = withOnce(t.heard, source), withOnce(t.stores, source.store)
		case e.Change != nil && inRound && t.deleted == "" && len(r.steps) > 0 && isChangeOf(*e.Change, r.steps[0].Delete):
			t.deleted, _, _ = strings.Cut(e.Change.Key, "/")
			t.finalized = !e.Change.Deleted
		}
	}
	return t
}

// isChangeOf reports whether the change starts or ends the target's deletion.
func isChangeOf(change history.Change, target *config.Target) bool {
	if target == nil || change.Store != history.Kubernetes {
		return false
	}
	object, _ := history.Decode[struct {
		Kind     string
		Metadata struct{ Name, DeletionTimestamp string }
	}](change.Value)
	return object.Kind == target.Kind && object.Metadata.Name == target.Name && (change.Deleted || object.Metadata.DeletionTimestamp != "")
}

func withOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// common keeps what happened in every run, since only that can be relied on to
// trigger a fault. unsteady counts the writes that it dropped.
func common(traces []trace) (t trace, unsteady int) {
	t = traces[0]
	all := slices.Clone(t.writes)
	for _, other := range traces[1:] {
		t.writes = intersect(t.writes, other.writes)
		t.heard, t.stores = intersect(t.heard, other.heard), intersect(t.stores, other.stores)
		t.watching = intersect(t.watching, other.watching)
		for _, w := range other.writes {
			all = withOnce(all, w)
		}
	}
	return t, len(all) - len(t.writes)
}

func intersect[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !slices.Contains(b, item) })
}

// baseline is all that the fault-free runs of some steps taught.
type baseline struct {
	rounds    []round
	reference state.Reference
	// traces has one entry for each round.
	traces   []trace
	unsteady int
	settle   config.Settle
	// exclusive tells that the steps need a control plane to themselves.
	exclusive bool
}
