package check_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// ask is a step that is told body, after the operator has done some work.
func ask(s *exploretest.Script, request, body string, work func()) {
	s.Step()
	call := s.Begin(history.Call{Client: exploretest.User, Verb: traffic.HTTP, Input: history.ValueOf(request)})
	work()
	s.Add(history.Event{Return: &history.Return{Call: call, Outcome: history.OK, Output: check.Answer{Status: 200, Body: history.Value(body)}.Value()}})
}

var answersTwins = []twins{{
	name: "a read is told what it is told without a fault", compared: true, fails: "the answer to GET /a has body.balance = 0 instead of 100",
	write: func(r *run) { ask(r.Script, "GET /a", either(r, `{"balance": 100}`, `{"balance": 0}`), func() {}) },
}}

func TestAnswers(t *testing.T) {
	read := history.Call{Client: exploretest.Operator, Store: history.Postgres, Verb: "select", MayBeStale: true}
	write := history.Call{Client: exploretest.Operator, Store: history.Postgres, Verb: "insert", Commits: true}
	const form = `{"balance": %d, "request": %d, "took": %q}`
	for name, c := range map[string]struct {
		request, fault string
		call           history.Call
		failure, took  string
		balance        int
		want           history.Level
	}{
		"the same answer after a failed read": {"GET /a", "fail", read, "57014", "3ms", 100, ""},
		"a default after a failed read":       {"GET /a", "fail", read, "57014", "3ms", 0, history.LevelError},
		"a later answer":                      {"GET /a", "latency", read, "", "1.5s", 100, ""},
		"a number that is no duration":        {"GET /a", "latency", read, "", "3", 100, history.LevelError},
		"an old answer while a replica lags":  {"GET /a", history.ReplicaLag, read, "", "3ms", 0, history.LevelWarning},
		"an old answer while none does":       {"GET /a", "latency", read, "", "3ms", 0, history.LevelError},
		"a default while a replica lags":      {"GET /a", history.ReplicaLag, read, "57014", "3ms", 0, history.LevelError},
		"a write that met an error":           {"POST /a", "fail", write, "57014", "3ms", 0, ""},
		"a write that met none":               {"POST /a", "hold", write, "", "3ms", 0, history.LevelError},
		"a GET whose side write failed":       {"GET /a", "fail", write, "57014", "3ms", 0, history.LevelError},
	} {
		t.Run(name, func(t *testing.T) {
			base := exploretest.Learn(nil, func(s *exploretest.Script) {
				ask(s, c.request, fmt.Sprintf(form, 100, s.Number, "3ms"), func() { s.Call(c.call, "") })
			})
			s := exploretest.New(7)
			ask(s, c.request, fmt.Sprintf(form, c.balance, s.Number, c.took), func() {
				s.Fault(c.fault, 0)
				s.Call(c.call, c.failure)
			})
			in := s.Input()
			in.Reference = &base.Reference
			var got history.Level
			if v := check.Find(t.Context(), check.AnswersRight{}, in, s.History()); v != nil {
				got = map[bool]history.Level{true: history.LevelWarning, false: history.LevelError}[v.Warning]
			}
			NewWithT(t).Expect(got).To(Equal(c.want))
		})
	}
}
