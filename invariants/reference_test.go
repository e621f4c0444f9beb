package invariants_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/invariants"
)

func storedKey(key, value string) history.Event {
	return history.Event{Change: &history.Change{Store: history.Etcd, Record: history.Record{Key: key, Value: history.ValueOf(value), Deleted: value == ""}}}
}

// judgedFromItsFile declares the invariant, so that it is rebuilt from its
// parameters as `racelab check` does it.
func judgedFromItsFile(t *testing.T, invariant interface{ Name() string }, events ...history.Event) invariants.Judgement {
	end := time.Duration(0)
	if len(events) > 0 {
		end = events[len(events)-1].At
	}
	h, err := history.New(history.Header{}, append(slices.Clone(events),
		history.Event{Call: &history.Call{Verb: "get"}}, history.Event{Return: &history.Return{Call: len(events) + 1, Outcome: history.OK}},
		history.Event{Check: &history.Check{Invariant: invariant.Name(), Parameters: []byte(history.ValueOf(invariant))}},
		history.Event{At: end, End: &history.End{}})...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return invariants.Judge(t.Context(), h)
}

func expectTwins(t *testing.T, holds, breaks invariants.Judgement, summary string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(holds.Verdict).To(Equal(invariants.Held), holds.String())
	g.Expect(breaks.Violations).To(ConsistOf(HaveField("Summary", ContainSubstring(summary))))
}

// comparedAt has a reference in which /a is "1" after step 1, and "2" after step 2.
func comparedAt(first, second int) check.Comparison {
	run := state.NewRun(state.Setting{})
	states := []*state.Run{run.Clone()}
	for _, value := range []string{"1", "2"} {
		run.Apply(*storedKey("/a", value).Change)
		states = append(states, run.Clone())
	}
	return check.Comparison{
		Reference: state.NewReference([][]*state.Run{states[:1], states[1:2], states[2:]}, state.NewMasks(nil)),
		Settled:   []state.Settled{{Step: 0, Events: 1}, {Step: 1, Events: first}, {Step: 2, Events: second}},
	}
}

func TestMatchesReferenceSeesDamageThatALaterStepHides(t *testing.T) {
	invariant := check.MatchesReference{Comparison: comparedAt(2, 3)}
	expectTwins(t,
		judgedFromItsFile(t, invariant, storedKey("/a", "1"), storedKey("/a", "2")),
		judgedFromItsFile(t, invariant, storedKey("/a", "0"), storedKey("/a", "2")),
		`After step 1, compared with a run without faults, key /a has value = "0" instead of "1"`)
}

func TestNoExtraChurnSeesAKeyMadeTwice(t *testing.T) {
	invariant := check.NoExtraChurn{Comparison: comparedAt(2, 4)}
	expectTwins(t,
		judgedFromItsFile(t, invariant, storedKey("/a", "1"), storedKey("/a", "9"), storedKey("/a", "2")),
		judgedFromItsFile(t, invariant, storedKey("/a", "1"), storedKey("/a", ""), storedKey("/a", "2")),
		"key /a was created too often (2 instead of 1)")
}

func TestAComparisonOutsideItsHistoryIsInconclusive(t *testing.T) {
	judgement := judgedFromItsFile(t, check.MatchesReference{Comparison: comparedAt(2, 99)}, storedKey("/a", "1"))
	NewWithT(t).Expect(judgement.Verdict).To(Equal(invariants.Inconclusive))
}

func TestKeepsRunningExcusesOnlyADeposedLeader(t *testing.T) {
	exitsAfter := func(written string) invariants.Judgement {
		return judgedFromItsFile(t, check.KeepsRunning{Prefix: "operator"},
			history.Event{Call: &history.Call{Client: "operator", Kind: written}},
			history.Event{Return: &history.Return{Call: 1, Outcome: history.OK, Committed: true}},
			history.Event{Fault: &history.Fault{Phase: history.Planned, Kind: "pause", Parts: []string{"operator"}}},
			history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: 3}},
			history.Event{Process: &history.Process{Name: "operator", State: history.Exited, Status: 1}})
	}
	expectTwins(t, exitsAfter("leases.coordination.k8s.io"), exitsAfter("pods"), "operator exited by itself, with status 1")
}

func TestStopsWritingNeedsOnePause(t *testing.T) {
	writesAt := func(seconds ...int) invariants.Judgement {
		var events []history.Event
		for i, second := range seconds {
			events = append(events, storedKey("/beat", fmt.Sprint(i)))
			events[i].At = time.Duration(second) * time.Second
		}
		return judgedFromItsFile(t, check.StopsWriting{Pause: 2 * time.Second, Limit: 4 * time.Second}, events...)
	}
	expectTwins(t, writesAt(0, 1, 3, 4, 5), writesAt(0, 1, 2, 3, 4), "never stops writing: value of key /beat")
}

func TestAlwaysJudgesWholeTransactions(t *testing.T) {
	transfer := func(secondTransaction int64) invariants.Judgement {
		row := func(id, balance int, transaction int64) history.Event {
			return history.Event{Change: &history.Change{Store: history.Postgres, Transaction: transaction, Record: history.Record{
				Key: fmt.Sprint("accounts/", id), Value: history.ValueOf(map[string]int{"balance": balance}),
			}}}
		}
		return judgedFromItsFile(t, invariants.Always{Title: "the sum", CEL: "rows.accounts[0].balance + rows.accounts[1].balance == 10"},
			row(1, 10, 1), row(2, 0, 2), row(1, 7, 3), row(2, 3, secondTransaction))
	}
	expectTwins(t, transfer(3), transfer(4), `"the sum" stopped being true`)
}

func TestAlwaysThatCanNeverBeEvaluatedIsInconclusive(t *testing.T) {
	judgement := judgedFromItsFile(t, invariants.Always{CEL: "keys['/misspelt'] == '1'"}, storedKey("/a", "1"))
	NewWithT(t).Expect(judgement.Verdict).To(Equal(invariants.Inconclusive))
}

func TestEventuallyJudgesTheEnd(t *testing.T) {
	invariant := invariants.Eventually{CEL: "keys['/a'] == '2'"}
	expectTwins(t,
		judgedFromItsFile(t, invariant, storedKey("/a", "1"), storedKey("/a", "2")),
		judgedFromItsFile(t, invariant, storedKey("/a", "2"), storedKey("/a", "1")),
		"is not true in the end")
}
