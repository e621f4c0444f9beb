package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// MakesProgress holds if the runs without a fault do not end stuck: on a failing call or dial, a repeated error in the log, or a failed
// status. Otherwise no plan of that workload runs.
//
//   - Level: problem
//   - Fix: Add what the operator needs. To explore anyway, make this a warning.
//
// It is only a name among the config's checks. No history declares it: to break it is a problem, and no finding.
const MakesProgress = "makes-progress"

// Aside is what the actors did in one round that no store sees.
type Aside struct {
	// Complaint is an error that an actor logged again and again, to the round's end.
	Complaint string `json:"complaint,omitempty"`
	// Dials counts the connections that found no route, and LateDials those after the stores had come to rest.
	Dials     int `json:"dials,omitempty"`
	LateDials int `json:"lateDials,omitempty"`
}

// keepsFailing is how often a call must fail, or an error be logged, to be more than a mishap.
const keepsFailing = 3

// Stall returns the evidence that the actors are stuck at the end of a round, if any.
// A status that says failed counts unless the steps ask for a failure.
func Stall(in Input, h *history.History, round int, failureIsAsked bool) (evidence []string) {
	if round >= len(in.Settled) || in.fits(h) != nil {
		return nil
	}
	within := Stretch{in.Settled[round].Began, in.Settled[round].Events}
	evidence = append(in.neverHealthy(h.Events[:within.To]), in.failingCalls(h, within)...)
	read, reporters := in.reader(h), in.reporters(h, h.Events[:within.To])
	for _, o := range reporters {
		if item, shown := read(*o.event.Change); shown && !failureIsAsked && failureOf(item) != "" {
			evidence = append(evidence, fmt.Sprintf("%s says that it has failed: %s", item.Identity, failureOf(item)))
		}
	}
	if round >= len(in.Asides) {
		return evidence
	}
	aside := in.Asides[round]
	if aside.LateDials > 0 || aside.Dials > 0 && !slices.ContainsFunc(topmost(reporters), object.isReady) {
		evidence = append(evidence, "it dials an address that leads nowhere: no pod here answers, and there is no route out")
	}
	if aside.Complaint != "" {
		evidence = append(evidence, fmt.Sprintf("it keeps logging an error: %.300s", aside.Complaint))
	}
	return evidence
}

// topmost leaves out the objects whose owner is among them: a Ready child does not show that its owner has got anywhere.
func topmost(objects []object) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool {
		return slices.ContainsFunc(objects, func(owner object) bool {
			return slices.ContainsFunc(o.Metadata.OwnerReferences, func(ref struct{ Kind, UID string }) bool { return ref.UID == owner.Metadata.UID })
		})
	})
}

var (
	// answers are refusals that tell a client what it asked: the thing is absent, or there
	// already. A missing permission is for the check authorized.
	answers = regexp.MustCompile(`^(404|409|410|412|23505|42P07)\b|` + denial.String())
	// lasting refusals will not go another way at the next attempt.
	lasting = regexp.MustCompile(`^(400|422) `)
)

// ReachesIntoPod reports whether a call needs a running container.
func ReachesIntoPod(call history.Call) bool {
	return slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, call.Subresource)
}

// failingCalls tells of each item to which the actors' calls fail, with no success since.
func (r Run) failingCalls(h *history.History, within Stretch) (evidence []string) {
	type target struct {
		store, key, subresource, statement string
		commits                            bool
	}
	var order []target
	failed := map[target][]history.Operation{}
	for op := range h.Operations() {
		if !within.holds(op.Began.Seq) || op.Ended == nil || !r.Actors.IsWork(*op.Call) {
			continue
		}
		t := target{op.Store, op.Key, op.Subresource, op.Statement, op.Commits}
		if op.Result.Error == "" || answers.MatchString(op.Result.Error) {
			failed[t] = nil
			continue
		}
		if !slices.Contains(order, t) {
			order = append(order, t)
		}
		failed[t] = append(failed[t], op)
	}
	for _, t := range order {
		calls := failed[t]
		if len(calls) == 0 {
			continue
		}
		last := calls[len(calls)-1]
		if len(calls) >= keepsFailing || t.commits && lasting.MatchString(last.Result.Error) || ReachesIntoPod(*last.Call) {
			what := strings.Join(strings.Fields(fmt.Sprint(last.Kind, " ", cmp.Or(last.Name, last.Key), " ", last.Subresource)), " ")
			evidence = append(evidence, fmt.Sprintf("%s's %s of %s keeps failing: %.300s", traffic.Title(r.Actors.Of(last.Client)), last.Verb, what, last.Result.Error))
		}
	}
	return evidence
}

// errorLevel matches how klog, zap, logrus, slog, Python, Java and Rust mark a line as an error.
var errorLevel = regexp.MustCompile(`^E\d{4} |\bERROR\b|\bERRO\[|(?i:\b(?:level|lvl|severity)"?\s*[=:]\s*"?error\b)|(?:^|\d )(?i:error): `)

// Complaint returns a line that marks an error, is in the late part of a round's log, and
// is like several others in the whole. Otherwise it returns "".
func Complaint(early, late string) string {
	counts := map[string]int{}
	shape := func(line string) string { return particulars.ReplaceAllString(line, "*") }
	for line := range strings.Lines(early + late) {
		if errorLevel.MatchString(line) {
			counts[shape(line)]++
		}
	}
	for line := range strings.Lines(late) {
		if counts[shape(line)] >= keepsFailing {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
