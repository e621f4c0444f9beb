package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/internal/store/model"
)

// Answer is what a step was told: the output of its call in a history.
type Answer struct {
	// Status and Body are of an HTTP reply, Output of a command, and Rows of the last SQL statement that has any.
	Status int                  `json:"status,omitempty"`
	Body   history.Value        `json:"body,omitempty"`
	Output history.Value        `json:"output,omitempty"`
	Rows   []map[string]*string `json:"rows,omitempty"`
}

// Value is nil for an answer that says nothing.
func (a Answer) Value() history.Value {
	if value := history.ValueOf(a); value.String() != "{}" {
		return value
	}
	return nil
}

// LargestAnswer bounds what a history keeps of one. A longer one is compared by its digest.
const LargestAnswer = 256 << 10

// AnswerText returns a text as an answer has it: as JSON if it is that, and else as a string.
func AnswerText(text []byte) history.Value {
	switch text = bytes.TrimSpace(text); {
	case len(text) == 0:
		return nil
	case len(text) > LargestAnswer:
		return history.ValueOf(redact.Sum(text))
	case json.Valid(text) && utf8.Valid(text):
		return text
	case utf8.Valid(text):
		return history.ValueOf(string(text))
	}
	return redact.BytesAsJSON(text)
}

// attemptsIn returns the user's attempts at requests that began in a stretch.
func attemptsIn(h *history.History, within Stretch) (attempts []history.Operation) {
	for _, e := range h.Events[within.From:within.To] {
		if e.Call != nil && traffic.IsRequest(*e.Call) {
			attempts = append(attempts, h.Operation(e.Seq))
		}
	}
	return attempts
}

// stepOf tells the step that a call is an attempt at.
func stepOf(attempt history.Operation) string {
	if words, err := history.Decode[[]string](attempt.Input); err == nil {
		return strings.Join(words, " ")
	}
	text, _ := history.Decode[string](attempt.Input)
	return text
}

// elapsed matches how long something took or has existed, with the spaces that keep a table's columns in line.
var elapsed = regexp.MustCompile(` *\b(?:\d+(?:\.\d+)?(?:ns|us|µs|ms|s|m|h))+\b *`)

// Answers returns what the steps of each round were told, in the form of a state.
func (r Run) Answers(h *history.History) (rounds []*state.Run) {
	for _, settled := range r.Settled {
		answers := state.NewRun(r.Setting)
		for i, attempt := range attemptsIn(h, Stretch{settled.Began, max(settled.Began, settled.Events)}) {
			if attempt.Result.Outcome != history.OK {
				continue
			}
			value := elapsed.ReplaceAllString(cmp.Or(attempt.Result.Output.String(), "{}"), " <duration> ")
			answers.Apply(history.Change{Store: model.Answers, Record: history.Record{Key: fmt.Sprint(i, "/", stepOf(attempt)), Value: history.Value(value)}})
		}
		rounds = append(rounds, answers)
	}
	return rounds
}

// Refusals tells of each step that was answered with a status of 400 or more.
func (r Run) Refusals(h *history.History) (refusals []string) {
	for _, settled := range r.Settled {
		for _, attempt := range attemptsIn(h, Stretch{settled.Began, max(settled.Began, settled.Events)}) {
			if answer, _ := history.Decode[Answer](attempt.Result.Output); answer.Status >= http.StatusBadRequest {
				refusals = append(refusals, fmt.Sprintf("%.100s is answered with %d", stepOf(attempt), answer.Status))
			}
		}
	}
	return refusals
}
