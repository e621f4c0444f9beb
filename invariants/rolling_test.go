package invariants_test

import (
	"testing"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

func restartOf(unit string) history.Call { return history.Call{Client: unit, Verb: "restart"} }

func TestExclusiveRestart(t *testing.T) {
	t.Run("ends", func(t *testing.T) {
		twinStories(t, invariants.ExclusiveRestart{}, func(s *story, flawed bool) {
			if first := s.begin(restartOf("unit-0")); !flawed {
				s.finish(first, succeeded)
			}
			s.call(restartOf("unit-1"), succeeded)
		}, "unit-1 began to restart while unit-0")
	})
	t.Run("killed", func(t *testing.T) {
		twinStories(t, invariants.ExclusiveRestart{}, func(s *story, flawed bool) {
			s.begin(restartOf("unit-0"))
			s.add(history.Event{Process: &history.Process{Name: either(flawed, "unit-0", "unit-2"), State: history.Stopped}})
			s.call(restartOf("unit-1"), succeeded)
		})
	})
}

func TestRequestsServed(t *testing.T) {
	twinStories(t, invariants.RequestsServed{Requests: "/ask/"}, func(s *story, flawed bool) {
		s.call(restartOf("unit-0"), succeeded)
		s.commit(history.Call{Store: history.Etcd, Verb: "put", Key: "/ask/unit-0"}, `"1"`)
		s.call(restartOf("unit-0"), history.Return{Outcome: either(flawed, history.OK, history.Unknown)})
	}, "unit-0 was asked")
}
