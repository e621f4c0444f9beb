package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/shorten"
)

// result is how a run of a candidate went. Of two failures, the later one here tells more.
type result int

const (
	actedOn result = iota
	editRefused
	stepFailed
	ignored
	// timedOut leaves open that the sample works.
	timedOut
	stuck
	neverStarted
)

// outcome is what one run showed.
type outcome struct {
	workload *workload
	result   result
	wasAlone bool
	// cause is what the log or the calls show that the operator lacks.
	cause cause
	// detail is the run's own account of a failure.
	detail string
	// log is the programs' output, and failedCalls are their calls that were refused, with no success since.
	log         string
	failedCalls []history.Operation
	// images are those that pods asked for.
	images []string
	// mayExec tells that the operator's own role lets it run commands in pods.
	mayExec bool
}

func (o outcome) hasCause() bool { return o.cause != cause{} }

func outcomeOf(w *workload, rounds []plan.Round, record ledger.Record) outcome {
	o := outcome{workload: w, detail: record.Reason, wasAlone: record.Exclusive}
	settled, h := record.Input.Settled, record.History
	if h != nil {
		o.failedCalls, o.images = failedCalls(h, record.Input.Actors), imagesIn(h)
	}
	// Round 0 is the start, and each sample has one of its own.
	main, hasFailed := len(w.before)+1, record.Ended == ledger.Failed
	switch {
	case hasFailed && len(settled) == 0:
		o.result = neverStarted
	case hasFailed && len(settled) < len(rounds) && rounds[len(settled)].Steps[0].Patch != nil:
		o.result = editRefused
	case hasFailed:
		o.result = stepFailed
	case len(settled) <= main && record.Ended == ledger.Cut:
		o.result = timedOut
	case len(settled) <= main:
		o.result, o.detail = stuck, "it keeps writing or exiting"
	default:
		evidence := check.Stall(record.Input, h, plan.LastWish(rounds[:len(settled)]), false)
		switch {
		case len(evidence) > 0:
			o.result, o.detail = stuck, strings.Join(evidence, "; ")
		case wroteSince(h, record.Input.Actors, settled[main].Began):
		case record.Ended == ledger.Cut:
			o.result = timedOut
		default:
			o.result = ignored
		}
	}
	return o
}

func wroteSince(h *history.History, actors traffic.Actors, position int) bool {
	for op := range h.Operations() {
		if op.Began.Seq >= position && actors.IsWork(*op.Call) && traffic.Changed(*op.Result) {
			return true
		}
	}
	return false
}

func failedCalls(h *history.History, actors traffic.Actors) (failed []history.Operation) {
	for op := range h.Operations() {
		if actors.Of(op.Client) == "" || op.Ended == nil {
			continue
		}
		failed = slices.DeleteFunc(failed, func(earlier history.Operation) bool { return earlier.Verb == op.Verb && earlier.Key == op.Key })
		if op.Result.Error != "" {
			failed = append(failed, op)
		}
	}
	return failed
}

// logsOf has the operator's last, where its end is looked for.
func logsOf(c *config.Config, dir string) string {
	var logs strings.Builder
	for _, actor := range slices.Backward(c.Actors()) {
		text, _ := os.ReadFile(filepath.Join(dir, actor.Name+".log")) // One that never ran has none.
		logs.Write(text)
	}
	return logs.String()
}

// summary tells in one line why a sample is of no use.
func (o outcome) summary() string {
	why := o.detail
	switch o.result {
	case timedOut:
		why = "there was no time left to try it"
	case ignored:
		why = "the operator wrote nothing for it"
	case stuck:
		why = "the operator is stuck: " + o.detail
		if host := hostIn(o.log); host != "" {
			why = "the operator cannot reach " + host
		}
	}
	return o.workload.main.String() + ": " + shorten.Text(strings.Join(strings.Fields(why), " "), 400)
}
