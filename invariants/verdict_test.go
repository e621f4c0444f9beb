package invariants_test

import (
	"testing"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

func TestOnlyAWholeRunHolds(t *testing.T) {
	work := []history.Event{
		{Call: &history.Call{Verb: "put"}},
		{Return: &history.Return{Call: 1, Outcome: history.OK, Committed: true}},
	}
	failedWork := []history.Event{work[0], {Return: &history.Return{Call: 1, Outcome: history.Failed}}}
	planned := history.Event{Fault: &history.Fault{Phase: history.Planned}}
	fired := history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: 3}}
	check, end := invariants.Declare(invariants.EnoughWork{}), history.Event{End: &history.End{}}
	for name, c := range map[string]struct {
		events []history.Event
		want   invariants.Verdict
	}{
		"all is well":         {append(work, planned, fired, check, end), invariants.Held},
		"enough work":         {append(work, planned, fired, invariants.Declare(invariants.EnoughWork{Commits: 1, Faults: 1}), end), invariants.Held},
		"too few commits":     {append(work, planned, fired, invariants.Declare(invariants.EnoughWork{Commits: 2, Faults: 1}), end), invariants.Inconclusive},
		"too few faults":      {append(work, planned, fired, invariants.Declare(invariants.EnoughWork{Commits: 1, Faults: 2}), end), invariants.Inconclusive},
		"a fault never fired": {append(work, planned, check, end), invariants.Inconclusive},
		"no call succeeded":   {append(failedWork, check, end), invariants.Inconclusive},
		"no invariant":        {append(work, end), invariants.Inconclusive},
		"a user's invariant":  {append(work, history.Event{Check: &history.Check{Invariant: "theirs"}}, end), invariants.Inconclusive},
		"cut off":             {append(work, check), invariants.Inconclusive},
		"the harness failed":  {append(work, check, history.Event{End: &history.End{Error: "no disk"}}), invariants.Error},
		"it did not apply":    {append(work, check, history.Event{End: &history.End{Skipped: "no Docker"}}), invariants.Skipped},
	} {
		if got := invariants.Judge(t.Context(), (&story{events: c.events}).history(t)); got.Verdict != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}
