package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// HotLoop holds if no program repeats a call without backing off, or keeps writing nothing but a time.
//
//   - Level: warning
//   - Fix: Use `meta.SetStatusCondition`, and return an error rather than a short `RequeueAfter`.
//   - Real bug: https://github.com/rabbitmq/messaging-topology-operator/pull/251
//
// A back-off that doubles passes, and so does a poll once a second. SQL with new arguments is progress, as in a migration.
type HotLoop struct{ Run }

const (
	// A call loops if it is repeated for loopTime with no gap of loopGap. Any
	// back-off that doubles has left such a gap long before.
	loopTime = 1500 * time.Millisecond
	loopGap  = 300 * time.Millisecond
	// LoopWrites is how many writes in a row make a loop.
	LoopWrites = 4
)

// Name is "hot-loop".
func (HotLoop) Name() string { return "hot-loop" }

// For implements [Check].
func (HotLoop) For(in Input) []Check { return only(!in.hasShortTimers(), HotLoop{in.Run}) }

// Check implements [Check].
func (l HotLoop) Check(_ context.Context, h *history.History) (*Violation, error) {
	return cmp.Or(l.ofWrites(h), l.ofCalls(h)), nil
}

func (l HotLoop) ofWrites(h *history.History) *Violation {
	read, run := l.reader(h), state.NewRun(l.Setting)
	last, loops := map[string]state.Item{}, map[string][]*history.Event{}
	for _, e := range h.Events {
		if e.Call != nil && e.Call.Client == traffic.User {
			clear(loops)
		}
		if e.Change == nil {
			continue
		}
		key := e.Change.Store + ":" + e.Change.Key
		item, shown := read(*e.Change)
		before, existed := last[key]
		switch last[key] = item; {
		case !shown:
		case !existed || e.Change.Deleted || len(state.Changes(before, item)) > 0:
			clear(loops) // Something real has happened.
		default:
			touched := run.Touches(*e.Change, l.Masks.Ignore)
			if touched == "" {
				break
			}
			if loops[key] = append(loops[key], e); len(loops[key]) == LoopWrites {
				path, _, _ := strings.Cut(touched, " of ")
				return (&Violation{
					Summary:  fmt.Sprintf("%s is written again and again, and only the time in %s changes.", item.Identity, path),
					Evidence: withFaults(h.Events, cite(loops[key][0], "the first such write"), cite(e, "write %d in a row", LoopWrites)),
					Damage:   item.Store + " " + item.Kind + " " + path,
				}).warning("An owner may have chosen a periodic refresh.")
			}
		}
		run.Apply(*e.Change)
	}
	return nil
}

func (l HotLoop) ofCalls(h *history.History) *Violation {
	type call struct{ client, store, verb, key, subresource, statement string }
	type query struct {
		call
		arguments string
	}
	repeats, asked := map[call][]*history.Event{}, map[query]bool{}
	for _, e := range h.Events {
		// A step that is taken again gives a service cause to call again.
		if e.Change != nil || e.Process != nil || e.Call != nil && e.Call.Client == traffic.User || e.Shown != nil && l.Actors.IsWork(*h.Events[e.Shown.Call].Call) {
			clear(repeats)
			clear(asked)
		}
		if e.Call == nil || !l.Actors.IsWork(*e.Call) {
			continue
		}
		r := call{e.Call.Client, e.Call.Store, e.Call.Verb, e.Call.Key, e.Call.Subresource, e.Call.Statement}
		// A batch, such as a migration, repeats its begin and commit while it gets on.
		if r.store == history.Postgres && !asked[query{r, string(e.Call.Input)}] {
			asked[query{r, string(e.Call.Input)}] = true
			maps.DeleteFunc(repeats, func(other call, _ []*history.Event) bool { return other.client == r.client && other.store == r.store })
		}
		calls := repeats[r]
		if len(calls) > 0 && e.At-calls[len(calls)-1].At >= loopGap {
			calls = nil
		}
		if repeats[r] = append(calls, e); e.At-repeats[r][0].At >= loopTime {
			return l.explainCalls(h, repeats[r])
		}
	}
	return nil
}

func (l HotLoop) explainCalls(h *history.History, calls []*history.Event) *Violation {
	first, last := calls[0], calls[len(calls)-1]
	actor := l.Actors.Of(last.Call.Client)
	v := &Violation{Evidence: withFaults(h.Events, cite(first, "%s", first.Call), cite(last, "call %d, %s later", len(calls), (last.At-first.At).Round(time.Millisecond)))}
	what := strings.Join(strings.Fields(fmt.Sprint(last.Call.Verb, " ", cmp.Or(last.Call.Kind, last.Call.Key))), " ")
	if middle := h.Operation(calls[len(calls)/2].Seq); middle.Result.Outcome != history.OK && !strings.HasPrefix(middle.Result.Error, "404") {
		v.Summary, v.Damage = fmt.Sprintf("A call that keeps failing (%s) is retried by %s with no back-off.", what, traffic.Title(actor)), actor+" retries"
		return v.warning("An owner may have chosen a fixed pause.")
	}
	v.Summary, v.Damage = fmt.Sprintf("While nothing changes, %s repeats a call (%s) several times a second.", traffic.Title(actor), what), actor+" polls"
	return v.warning("An owner may have chosen to poll.")
}
