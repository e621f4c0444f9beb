package reports

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
)

// The clients that explore adds to a history.
const (
	user        = "user"
	otherWriter = "other-writer"
)

// userSteps has the words for each call of the user's that goes to no store.
// Its input follows them: a command, a condition, or "finish the pods ...".
var userSteps = map[string]string{"exec": "runs", "wait": "waits until", "finish": "asks to", "http": "sends", "sql": "runs", "data": "asks to"}

func isUserStep(call *history.Call) bool {
	return call.Client == user && call.Store == "" && userSteps[call.Verb] != ""
}

func describeUserStep(call *history.Call) string {
	what := call.Input.String()
	if words, err := history.Decode[[]string](call.Input); err == nil {
		what = strings.Join(words, " ")
	} else if text, err := history.Decode[string](call.Input); err == nil {
		what = text
	}
	if what == "" {
		return "the user takes a step: " + call.Verb
	}
	return "the user " + userSteps[call.Verb] + " " + shorten.Text(what, 160)
}

func faultText(plan *history.Fault) string { return cmp.Or(plan.Text, plan.Kind) }

// shortKey keeps the end of a key, which tells keys apart.
func shortKey(key string) string {
	parts := strings.Split(strings.TrimSuffix(key, "/"), "/")
	if len(key) <= 24 || len(parts) < 2 {
		return shorten.Text(key, 32)
	}
	if strings.HasSuffix(key, "/") {
		return "…/" + shorten.Text(strings.Join(parts[len(parts)-2:], "/"), 32) + "/"
	}
	return "…/" + shorten.Text(parts[len(parts)-1], 32)
}

func shortCall(call *history.Call) string {
	target := cmp.Or(call.Name, shortKey(call.Key), call.Kind)
	if call.Prefix && call.Kind != "" {
		target = call.Kind
	}
	return strings.TrimSpace(call.Verb + " " + shorten.Text(target, 40))
}

func describeCall(call *history.Call) string {
	text := shorten.Text(call.String(), 200)
	switch {
	case call.Statement != "":
		text += " (" + shorten.Text(strings.Join(strings.Fields(call.Statement), " "), 120) + ")"
	case len(call.Input) > 0 && (call.Store == "" || call.Verb == "patch" && len(call.Input) <= 120):
		text += " " + shorten.Text(call.Input.String(), 120)
	case call.MayBeStale:
		text += " (old data allowed)"
	case call.Commits && call.Revision != 0:
		text += fmt.Sprintf(" if unchanged since revision %d", call.Revision)
	}
	return text
}

func shortResult(op history.Operation) string {
	result := op.Result
	switch {
	case result.Lost:
		return "reply lost"
	case result.Outcome == history.Unknown:
		return "outcome unknown"
	case result.Outcome == history.Failed || result.Error != "":
		return "✗ refused"
	case result.Revision != 0:
		return fmt.Sprintf("rev %d", result.Revision)
	}
	return "ok"
}

func describeResult(op history.Operation) string {
	result := op.Result
	text := string(result.Outcome)
	switch {
	case result.Error != "" && result.Outcome == history.OK:
		return "no effect: " + shorten.Text(result.Error, 160)
	case result.Error != "":
		text += ": " + shorten.Text(result.Error, 110)
	case result.Committed:
		text = "committed"
	case len(result.Output) > len("{}"):
		text = shorten.Text(result.Output.String(), 120)
	case op.Store != "" && !op.Commits && op.Verb != "watch":
		text = shorten.Count(len(result.Records), "item")
	}
	if result.Revision != 0 {
		text += fmt.Sprintf(" at revision %d", result.Revision)
	}
	if result.Lost {
		text += ", but the client never heard"
	}
	return text
}

func describeShown(shown *history.Shown) string {
	switch {
	case shown.Expired:
		return "expired"
	case len(shown.Records) == 1:
		return fmt.Sprintf("%s, rev %d", shortKey(shown.Records[0].Key), shown.Records[0].Revision)
	}
	return shorten.Count(len(shown.Records), "event")
}

func describeRecord(record history.Record) string {
	text := record.Key + " is written"
	if record.Deleted {
		text = record.Key + " is deleted"
	}
	if record.Revision != 0 {
		text += fmt.Sprintf(" at revision %d", record.Revision)
	}
	return text
}

func describeProcess(p *history.Process) string {
	text := p.Name + " " + string(p.State)
	if first, _, _ := strings.Cut(strings.TrimSpace(p.Log), "\n"); p.State == history.Panicked && first != "" {
		return text + ": " + shorten.Text(first, 200)
	}
	if p.State == history.Exited {
		text += fmt.Sprintf(" with status %d", p.Status)
	}
	if p.Release != "" {
		text += " (" + p.Release + ")"
	}
	return text
}
