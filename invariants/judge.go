package invariants

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// Judge checks the invariants that the history declares. Those of this package
// are rebuilt from their parameters; a caller's own must be passed in.
func Judge(ctx context.Context, h *history.History, own ...Invariant) Judgement {
	j := Judgement{Calls: countCalls(h)}
	var doubts []string
	if h.End() == nil {
		doubts = append(doubts, "the history was cut off before its end")
	}
	for _, fault := range h.Faults() {
		j.Faults.Planned++
		if fault.Fired != nil {
			j.Faults.Fired++
		} else {
			doubts = append(doubts, "a planned fault never fired: "+fault.Planned.Fault.Text)
		}
	}
	switch end := h.End(); {
	case end == nil:
	case end.Error != "":
		j.endEarly(ctx, h, Error, end.Error)
		return j
	case end.Skipped != "":
		j.endEarly(ctx, h, Skipped, end.Skipped)
		return j
	case end.Inconclusive != "":
		j.Verdict, j.Reason = Inconclusive, end.Inconclusive
		return j
	}

	doubts = append(doubts, j.check(ctx, h, slices.Clone(own), func(history.Check) bool { return true })...)
	if len(j.Checked) == 0 {
		doubts = append(doubts, "the history declares no invariant")
	}
	if j.Calls.OK == 0 {
		doubts = append(doubts, "no call succeeded")
	}
	switch {
	case len(j.Violations) > 0:
		j.Verdict = Violated
	case len(doubts) > 0:
		j.Verdict, j.Reason = Inconclusive, strings.Join(doubts, "; ")
	default:
		j.Verdict = Held
	}
	return j
}

// endEarly gives its verdict to a scenario that did not run through, unless a binding check is violated.
func (j *Judgement) endEarly(ctx context.Context, h *history.History, verdict Verdict, reason string) {
	j.check(ctx, h, nil, func(c history.Check) bool { return c.Binding })
	if len(j.Violations) > 0 {
		j.Verdict = Violated
	} else {
		j.Verdict, j.Reason = verdict, reason
	}
}

func (j *Judgement) check(ctx context.Context, h *history.History, own []Invariant, counts func(history.Check) bool) (doubts []string) {
	upTo := map[int]*history.History{0: h}
	for _, e := range h.Events {
		if e.Check == nil || !counts(*e.Check) {
			continue
		}
		name, until := e.Check.Invariant, e.Check.Until
		if !slices.Contains(j.Checked, name) {
			j.Checked = append(j.Checked, name)
		}
		var violation *Violation
		var warns bool
		var err error
		if upTo[until] == nil {
			upTo[until], err = endedAt(h, until)
		}
		switch i := slices.IndexFunc(own, func(o Invariant) bool { return o.Name() == name }); {
		case err != nil:
		case i >= 0:
			violation, err = own[i].Check(ctx, upTo[until])
			own = slices.Delete(own, i, i+1)
		default:
			violation, warns, err = checkStored(ctx, *e.Check, upTo[until])
		}
		if err != nil {
			doubts = append(doubts, name+": "+err.Error())
		} else if violation != nil {
			violation.Invariant = name
			j.add(*violation, e.Check.Level == history.LevelWarning || warns && e.Check.Level != history.LevelError)
		}
	}
	return doubts
}

func (j *Judgement) add(v Violation, warns bool) {
	slices.SortStableFunc(v.Evidence, func(a, b Evidence) int { return a.Event - b.Event })
	if warns {
		j.Warnings = append(j.Warnings, v)
	} else {
		j.Violations = append(j.Violations, v)
	}
}

// endedAt returns the history with an end marker in place of the event at a position.
func endedAt(h *history.History, position int) (*history.History, error) {
	if position < 1 || position >= len(h.Events) {
		return nil, fmt.Errorf("event %d is not within the history", position)
	}
	var events []history.Event
	for _, e := range h.Events[1:position] {
		events = append(events, *e)
	}
	return history.New(h.Header(), append(events, history.Event{At: h.Events[position].At, End: &history.End{}})...)
}

func countCalls(h *history.History) CallCount {
	var count CallCount
	for op := range h.Operations() {
		switch op.Result.Outcome {
		case history.OK:
			count.OK++
		case history.Failed:
			count.Failed++
		case history.Unknown:
			count.Unknown++
		}
	}
	return count
}
