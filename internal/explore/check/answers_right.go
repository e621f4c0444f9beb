package check

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// AnswersRight holds if the steps are told what they are told without a fault, in some serial order. A write that met an error is
// spared, since its repeat may rightly be told "it exists". An answer from a lagging replica or member is a warning.
//
//   - Level: error
//   - Fix: Report a failed read as an error. Read your own writes from the primary.
type AnswersRight struct {
	Run
	Reference state.Reference `json:"reference"`
}

// Name is "answers".
func (AnswersRight) Name() string { return "answers" }

// For implements [Check].
func (AnswersRight) For(in Input) []Check {
	comparison, applies := in.comparison(MatchesReference{})
	if !applies || in.Reference.Answers == nil {
		return nil
	}
	reference := *in.Reference.Answers
	reference.Steps = slices.Clone(reference.Steps[:min(len(reference.Steps), len(comparison.Reference.Steps))])
	clear(reference.Steps[:min(in.ComparedFrom, len(reference.Steps))])
	return []Check{AnswersRight{in.Run, reference}}
}

// Check implements [Check].
func (a AnswersRight) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := a.fits(h); err != nil {
		return nil, err
	}
	var warning *Violation
	for round, answers := range a.Answers(h) {
		within, _ := a.stretchOf(h, round)
		attempts := attemptsIn(h, within)
		// A step that never succeeded is for steps-succeed.
		if round >= len(a.Reference.Steps) || len(a.Reference.Steps[round]) == 0 || len(attempts) == 0 || attempts[len(attempts)-1].Ended == nil {
			continue
		}
		differences := slices.DeleteFunc(a.Reference.StateDiff(round, answers.View(a.Reference.Masks)), state.Difference.IsOfExistence)
		served := a.serviceOf(h, attempts)
		// A step that begins before the last has run its course may rightly be told of either moment.
		beganEarly := round > 0 && a.Settled[round-1].Events == 0
		if len(differences) == 0 || served.isRepeatedWrite(attempts) || beganEarly && served.staleRead == nil {
			continue
		}
		v := a.violation(h, round, attempts, served, differences)
		if served.staleRead == nil || served.failedCall != nil {
			return v, nil
		}
		warning = cmp.Or(warning, v.warning("An owner may have chosen to answer from old data."))
	}
	return warning, nil
}

// service is what went on while a step waited for its answer.
type service struct {
	wrote bool
	// failedCall is the actors' last call that got an error, and staleRead their last that accepted old data while a store lagged.
	failedCall, staleRead *history.Event
}

func (a AnswersRight) serviceOf(h *history.History, attempts []history.Operation) (s service) {
	within := Stretch{From: attempts[0].Began.Seq}
	for _, attempt := range attempts {
		within.To = max(within.To, cmp.Or(attempt.Ended, attempt.Began).Seq)
	}
	lags := slices.ContainsFunc(h.Faults(), func(f history.FaultSpan) bool {
		return f.Fired != nil && f.Fired.Seq < within.To && (f.Ended == nil || f.Ended.Seq > within.From) && f.Planned.Fault.AllowsStaleReads()
	})
	for op := range h.Operations() {
		if !within.holds(op.Began.Seq) || op.Store == "" || !isUser(op) && !a.Actors.IsWork(*op.Call) {
			continue
		}
		s.wrote = s.wrote || op.Commits || op.Result.Committed
		switch {
		case isUser(op):
		case !op.Acknowledged():
			s.failedCall = op.Began
		case op.MayBeStale && lags && op.Verb != "ping":
			s.staleRead = op.Began
		}
	}
	return s
}

func (s service) isRepeatedWrite(attempts []history.Operation) bool {
	isNoGet := func(attempt history.Operation) bool {
		return attempt.Verb != traffic.HTTP || !strings.HasPrefix(stepOf(attempt), http.MethodGet+" ")
	}
	hasFailed := slices.ContainsFunc(attempts, func(attempt history.Operation) bool { return attempt.Result.Outcome != history.OK })
	return s.wrote && (hasFailed || s.failedCall != nil) && slices.ContainsFunc(attempts, isNoGet)
}

func (a AnswersRight) violation(h *history.History, round int, attempts []history.Operation, served service, differences []state.Difference) *Violation {
	first, last := differences[0], attempts[len(attempts)-1]
	for _, attempt := range attempts {
		if stepOf(attempt) == first.Name {
			last = attempt
		}
	}
	v := &Violation{
		Summary: fmt.Sprintf("In step %d, compared with a run without faults, %s.", a.Settled[round].Step, first), Damage: first.Name + " " + first.Path,
		Evidence: withFaults(h.Events[:cmp.Or(last.Ended, last.Began).Seq]), At: a.Settled[round],
	}
	if served.failedCall != nil {
		v.Evidence = append(v.Evidence, cite(served.failedCall, "this call fails"))
	} else if served.staleRead != nil {
		v.Evidence = append(v.Evidence, cite(served.staleRead, "this read accepts old data"))
	}
	v.Evidence = append(v.Evidence, cite(cmp.Or(last.Ended, last.Began), "%s", first))
	return v
}
