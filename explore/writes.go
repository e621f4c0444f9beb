package explore

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
)

// operatorName starts the name of each replica in a history.
const operatorName = "operator"

func byOperator(call history.Call) bool { return strings.HasPrefix(call.Client, operatorName) }

// isWork leaves out the traffic that goes on whatever the operator does.
func isWork(call history.Call) bool {
	return byOperator(call) && call.Verb != "ping" && (call.Store != history.Kubernetes || !state.Noise(call.Kind))
}

// namer gives a name the form that it has in every run.
type namer func(store, name string) string

// triggerOf describes a write in terms that hold in every run. It leaves the
// occurrence at 0.
func triggerOf(call history.Call, stable namer) config.Trigger {
	trigger := config.Trigger{Store: call.Store, Verb: call.Verb, Kind: call.Kind, Name: call.Name, Subresource: call.Subresource}
	switch {
	case call.Store == history.Etcd && len(call.Writes) > 0:
		trigger.Name = call.Writes[0].Key
	case call.Store == history.Etcd:
		trigger.Name = call.Key
	case call.Store == history.Kubernetes && call.Name == "" && len(call.Writes) > 0:
		object, _ := history.Decode[struct{ Metadata struct{ GenerateName string } }](call.Writes[0].Value)
		trigger.Name = object.Metadata.GenerateName + "*"
	}
	trigger.Name = stable(call.Store, trigger.Name)
	return trigger
}

// changedSomething tells a write that altered its store from one that the store
// merely accepted. It reads only what was recorded before the call began, so it
// gives the same answer during a run and after it.
func changedSomething(h *history.History, began int, result history.Return) bool {
	call := *h.Events[began].Call
	switch {
	case !result.Committed:
		return false
	case call.Store == history.Postgres:
		return !repeatsLastWrite(h, began, call)
	case call.Store == history.Etcd || call.Verb == "create" || len(result.Records) != 1:
		return true
	}
	record := result.Records[0]
	isRecord := func(r history.Record) bool { return r.Key == record.Key && r.Revision == record.Revision }
	isKnown := slices.ContainsFunc(h.Events[:began], func(e *history.Event) bool {
		return e.Change != nil && isRecord(e.Change.Record) ||
			e.Shown != nil && slices.ContainsFunc(e.Shown.Records, isRecord) ||
			e.Return != nil && slices.ContainsFunc(e.Return.Records, isRecord)
	})
	return !isKnown
}

var (
	resourceVersion = regexp.MustCompile(`"resourceVersion":"\d*"`)
	upsert          = regexp.MustCompile(`(?i)\bon\s+conflict\b`)
	increment       = regexp.MustCompile(`\w\s*(\+|-|\|\|)\s*[\w$']`)
)

// repeatsLastWrite reports whether the call asks for just what the last write of
// its kind stored, in a way that cannot add anything.
func repeatsLastWrite(h *history.History, before int, call history.Call) bool {
	switch {
	case call.Store == history.Etcd, !slices.Contains([]string{"update", "patch", "insert"}, call.Verb),
		call.Verb == "insert" && !upsert.MatchString(call.Statement), increment.MatchString(call.Statement):
		return false
	}
	for _, e := range slices.Backward(h.Events[:before]) {
		if c := e.Call; c != nil && c.Store == call.Store && c.Key == call.Key && c.Subresource == call.Subresource && h.Operation(e.Seq).Result.Committed {
			return c.Statement == call.Statement && bytes.Equal(payload(*c), payload(call))
		}
	}
	return false
}

func payload(call history.Call) []byte {
	data := call.Input
	if len(call.Writes) > 0 {
		data = call.Writes[0].Value
	}
	return resourceVersion.ReplaceAll(data, nil)
}

// looksFutile guesses, before a write is sent, that it will change nothing.
func looksFutile(h *history.History, call history.Call) bool {
	if latest, exists := h.Latest(call.Store, call.Key); exists && call.Store == history.Kubernetes {
		if call.Revision != 0 && call.Revision < latest.Revision || call.Verb == "create" && call.Subresource == "" {
			return true
		}
		if len(call.Writes) > 0 && bytes.Equal(call.Writes[0].Value, latest.Value) {
			return true
		}
	}
	return call.Store == history.Postgres && repeatsLastWrite(h, len(h.Events)-1, call)
}

// write is a write of the operator that changed something.
type write struct {
	config.Trigger
	// conditional writes carry a resourceVersion, so they can meet a conflict.
	conditional bool
}

// writesIn returns the writes that began in h.Events[from:to] and changed
// something, and the number of the others.
func writesIn(h *history.History, from, to int, stable namer) (writes []write, idle int) {
	seen := map[config.Trigger]int{}
	for _, e := range h.Events[from:cmp.Or(to, len(h.Events))] {
		if e.Call == nil || !e.Call.Commits || !isWork(*e.Call) {
			continue
		}
		if !changedSomething(h, e.Seq, *h.Operation(e.Seq).Result) {
			idle++
			continue
		}
		trigger := triggerOf(*e.Call, stable)
		seen[trigger]++
		trigger.Occurrence = seen[trigger]
		writes = append(writes, write{trigger, e.Call.Store == history.Kubernetes && e.Call.Revision != 0})
	}
	return writes, idle
}
