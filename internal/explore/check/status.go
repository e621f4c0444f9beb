package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

var (
	// failure has the words by which a status says that the work has gone wrong.
	failure = regexp.MustCompile(`(?i)fail|error|invalid|degraded|stalled`)
	// refusal also has those by which it declines a request.
	refusal = regexp.MustCompile(failure.String() + `|unsupported|not supported|reject|denied|immutable|cannot|can't|not allowed|forbidden`)

	conditionStatus = regexp.MustCompile(`^(status\.conditions\[(.*)\])\.status$`)
)

// failureOf quotes the phase or the condition by which an object says that it has failed, or returns "".
func failureOf(item state.Item) string {
	return statusSaying(item, failure, []string{"phase", "state"}, []string{"reason"})
}

// refusalOf quotes the part of an object's status that declines its spec, or returns "".
func refusalOf(item state.Item) string {
	return statusSaying(item, refusal, []string{"phase", "state", "reason", "message", "error"}, []string{"reason", "message"})
}

// statusSaying looks for the words in some fields of a status, in the type of a true
// condition, and in some fields of a false one. A false "Degraded" says nothing.
func statusSaying(item state.Item, words *regexp.Regexp, ofStatus, ofCondition []string) string {
	if item.Store != history.Kubernetes {
		return ""
	}
	quote := func(parent string, fields []string) string {
		for _, name := range fields {
			path := parent + "." + name
			if value := item.Value(path); words.MatchString(value) {
				return fmt.Sprintf("%s = %.200s", path, value)
			}
		}
		return ""
	}
	for _, f := range item.Fields {
		match := conditionStatus.FindStringSubmatch(f.Path)
		switch {
		case match == nil:
		case words.MatchString(match[2]):
			if f.Value == `"True"` {
				return f.Path + " = " + f.Value
			}
		case f.Value == `"False"`:
			if quoted := quote(match[1], ofCondition); quoted != "" {
				return quoted
			}
		}
	}
	return quote("status", ofStatus)
}

func (o object) isReady() bool { return o.says(readiness) }

func isClaim(id state.Identity) bool {
	return id.Store == history.Kubernetes && id.Group == "" && id.Kind == "PersistentVolumeClaim"
}

// reporters returns the objects after the events whose status an actor keeps.
func (r Run) reporters(h *history.History, events []*history.Event) []object {
	kept := map[string]bool{}
	for op := range h.Operations() {
		// Whoever else writes a status of these answers for it.
		isCustom := strings.Count(op.Kind, ".") > 1 && !strings.HasSuffix(op.Kind, ".k8s.io")
		if r.Actors.IsWork(*op.Call) && traffic.Changed(*op.Result) && (op.Subresource == "status" || isCustom && op.Verb != "create") {
			kept[op.Key] = true
		}
	}
	return slices.DeleteFunc(objectsAfter(events), func(o object) bool { return !kept[o.event.Change.Key] || o.Metadata.DeletionTimestamp != "" })
}
