package baseline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// Call is a call of an actor's, in terms that hold in every run.
type Call struct {
	Actor string
	plan.Trigger
	Accesses []model.Access
	// IsWrite tells that it changed something.
	IsWrite bool
	// MayConflict and MayBeStale are as in a history.
	MayConflict, MayBeStale bool
	// BlocksStep tells that the user's command outlasted it, in every run.
	BlocksStep bool
	// Repeats counts the calls like a read in its round.
	Repeats int
}

// Is reports whether both stand for the same call.
func (c Call) Is(other Call) bool { return c.Actor == other.Actor && c.Trigger == other.Trigger }

// Request is equal for calls that differ only in their occurrence.
type Request struct {
	actor   string
	trigger plan.Trigger
}

// Request returns the call's.
func (c Call) Request() Request {
	c.Occurrence = 0
	return Request{c.Actor, c.Trigger}
}

// Touches reports whether the call is about any of the items.
func (c Call) Touches(accesses []model.Access) bool {
	return slices.ContainsFunc(c.Accesses, func(a model.Access) bool { return slices.ContainsFunc(accesses, a.Overlaps) })
}

// Conflicts reports whether the order of two calls can matter.
func (c Call) Conflicts(other Call) bool {
	return (c.IsWrite || other.IsWrite) && c.Touches(other.Accesses)
}

var literals = regexp.MustCompile(`'(?:[^']|'')*'|([^$\w])\d+\b`)

// TriggerOf describes a call. It leaves Any and Occurrence unset.
func TriggerOf(call history.Call, stable state.Namer) plan.Trigger {
	trigger := plan.Trigger{
		Store: call.Store, Verb: call.Verb, Kind: call.Kind, Subresource: call.Subresource,
		Name: stable(call.Store, model.Of(call.Store).Accesses(call)[0].Name),
	}
	if !call.Commits {
		trigger.Statement = fmt.Sprintf("%.120s", literals.ReplaceAllString(strings.Join(strings.Fields(call.Statement), " "), "${1}?"))
	}
	return trigger
}

// Calls is what clients did in a stretch of one run.
type Calls struct {
	// Writes changed something. Reads has the first of each kind of read, and
	// Contested the first of each other call that may meet a conflict.
	Writes, Reads, Contested []Call
	// Idle counts the writes that changed nothing.
	Idle int
	// Concurrent lists the actors that had two calls under way at once.
	Concurrent []string
}

// All returns the writes and the reads.
func (c Calls) All() []Call { return slices.Concat(c.Writes, c.Reads) }

// CallsIn lists the work of the actors that began in a stretch of the history.
func CallsIn(h *history.History, within check.Stretch, actors traffic.Actors, stable state.Namer) Calls {
	var calls Calls
	commandEnds, busyUntil := 0, map[string]int{}
	for _, e := range h.Events[within.From:within.To] {
		if e.Call == nil {
			continue
		}
		op, ends := h.Operation(e.Seq), len(h.Events)
		if op.Ended != nil {
			ends = op.Ended.Seq
		}
		if traffic.IsRequest(*op.Call) {
			commandEnds = ends
		}
		if !actors.IsWork(*op.Call) || op.Store == "" || op.Verb == "watch" || check.ReachesIntoPod(*op.Call) {
			continue
		}
		call := Call{Actor: actors.Of(op.Client), Trigger: TriggerOf(*op.Call, stable), MayConflict: op.MayConflict, MayBeStale: op.MayBeStale, BlocksStep: ends < commandEnds}
		for _, access := range model.Of(op.Store).Accesses(*op.Call) {
			access.Name = stable(op.Store, access.Name)
			call.Accesses = append(call.Accesses, access)
		}
		if e.Seq < busyUntil[op.Client] {
			calls.Concurrent = withOnce(calls.Concurrent, call.Actor)
		}
		busyUntil[op.Client] = max(busyUntil[op.Client], ends)
		calls.add(call, op)
	}
	return calls
}

func (c *Calls) add(call Call, op history.Operation) {
	call.Occurrence = 1
	call.IsWrite = traffic.Changed(*op.Result)
	if call.IsWrite {
		for slices.ContainsFunc(c.Writes, call.Is) {
			call.Occurrence++
		}
		c.Writes = append(c.Writes, call)
		return
	}
	call.Any = true
	switch at := slices.IndexFunc(c.Reads, call.Is); {
	case op.Commits:
		c.Idle++
	case op.MayConflict:
		if !slices.ContainsFunc(c.Contested, call.Is) {
			c.Contested = append(c.Contested, call)
		}
	case !slices.Contains([]string{"get", "head", "list", "select"}, op.Verb):
	case at < 0:
		call.Repeats = 1
		c.Reads = append(c.Reads, call)
	default:
		c.Reads[at].Repeats++
		c.Reads[at].MayBeStale = c.Reads[at].MayBeStale || call.MayBeStale
	}
}

// commonWith keeps the calls that both have, since only those can be relied on to trigger a fault.
func (c Calls) commonWith(other Calls) Calls {
	keep := func(ours, theirs []Call) []Call {
		var both []Call
		for _, call := range ours {
			if at := slices.IndexFunc(theirs, call.Is); at >= 0 {
				call.BlocksStep = call.BlocksStep && theirs[at].BlocksStep
				both = append(both, call)
			}
		}
		return both
	}
	c.Writes, c.Reads, c.Contested = keep(c.Writes, other.Writes), keep(c.Reads, other.Reads), keep(c.Contested, other.Contested)
	c.Concurrent = intersect(c.Concurrent, other.Concurrent)
	return c
}

func withOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func intersect[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !slices.Contains(b, item) })
}
