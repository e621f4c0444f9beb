package invariants_test

import (
	"strings"
	"testing"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

func (s *story) members(store, roleOfM1 string) {
	s.snapshot(store, "m0", history.Record{Key: "m0", Value: history.ValueOf(history.Voter)}, history.Record{Key: "m1", Value: history.ValueOf(roleOfM1)})
}

func TestStoresAgree(t *testing.T) {
	twinStories(t, invariants.StoresAgree{}, func(s *story, flawed bool) {
		s.members(history.EtcdMembers, history.Voter)
		s.members(history.EtcdStoredMembers, either(flawed, history.Voter, history.Learner))
	}, "m1 as a voter", "as a learner")
}

func TestVotersStayVoters(t *testing.T) {
	twinStories(t, invariants.VotersStayVoters{}, func(s *story, flawed bool) {
		s.members(history.EtcdMembers, history.Learner)
		s.call(history.Call{Verb: "promote", Key: "m1"}, succeeded)
		s.members(history.EtcdMembers, either(flawed, history.Voter, history.Learner))
	}, "m1 was promoted")
}

func TestMembersRestart(t *testing.T) {
	twinStories(t, invariants.MembersRestart{}, func(s *story, flawed bool) {
		s.add(history.Event{Process: &history.Process{
			Name: "m0", Release: "etcd 3.6.18", State: either(flawed, history.Stopped, history.Exited), Log: `{"error": "too many learners"}`,
		}})
	}, "m0", "too many learners")
}

func TestMembersAgree(t *testing.T) {
	twinStories(t, invariants.MembersAgree{}, func(s *story, flawed bool) {
		s.snapshot(history.Etcd, "m0", history.Record{Key: "/a", Revision: 2})
		s.snapshot(history.Etcd, "m1", history.Record{Key: "/a", Revision: either[int64](flawed, 2, 3)})
	}, "disagree about /a")
}

func TestWatchesComplete(t *testing.T) {
	for name, flaw := range map[string][]int{"gap": {0, 2}, "duplicate": {0, 1, 1}, "order": {1, 0}, "late start": {1, 2}, "extra": {0, 1, 2, 2}} {
		t.Run(name, func(t *testing.T) {
			twinStories(t, invariants.WatchesComplete{Prefix: "/"}, func(s *story, flawed bool) {
				s.set(history.Etcd, "/a", `"before the watch"`)
				watch := s.begin(history.Call{Store: history.Etcd, Verb: "watch", Key: "/", Revision: 2})
				changes := []history.Record{s.set(history.Etcd, "/a", `"1"`), s.set(history.Etcd, "/a", ""), s.set(history.Etcd, "/b", `"2"`)}
				for _, i := range either(flawed, []int{0, 1, 2}, flaw) {
					s.add(history.Event{Shown: &history.Shown{Call: watch, Records: changes[i : i+1]}})
				}
			})
		})
	}
}

func registerWrite(verb, value string) history.Call {
	return history.Call{Store: history.Etcd, Verb: verb, Key: "/r", Writes: []history.Record{{Key: "/r", Value: history.Value(value)}}}
}

func (s *story) readRegister(value string) {
	s.call(history.Call{Store: history.Etcd, Verb: "get", Key: "/r"},
		history.Return{Outcome: history.OK, Records: []history.Record{{Key: "/r", Value: history.Value(value)}}})
}

func TestLinearizable(t *testing.T) {
	for name, tell := range map[string]func(*story, bool){
		"stale read": func(s *story, flawed bool) {
			s.commit(registerWrite("put", ""), `"2"`)
			s.readRegister(either(flawed, `"2"`, `"1"`))
		},
		"an unknown write may land late": func(s *story, flawed bool) {
			s.call(registerWrite("put", `"2"`), history.Return{Outcome: either(flawed, history.Unknown, history.Failed)})
			s.readRegister(`"1"`)
			s.readRegister(`"2"`)
		},
		"swap": func(s *story, flawed bool) {
			swap := registerWrite("txn", `"2"`)
			swap.Input = history.Value(either(flawed, `"1"`, `"0"`))
			s.call(swap, history.Return{Outcome: history.OK, Committed: true})
		},
		"delete": func(s *story, flawed bool) {
			s.call(registerWrite("delete", ""), history.Return{Outcome: history.OK, Committed: !flawed})
		},
	} {
		t.Run(name, func(t *testing.T) {
			twinStories(t, invariants.Linearizable{Prefix: "/"}, func(s *story, flawed bool) {
				s.commit(registerWrite("put", ""), `"1"`)
				tell(s, flawed)
			}, "/r")
		})
	}
}

func TestValuesStayTextInPorcupinesPage(t *testing.T) {
	s := &story{}
	s.commit(registerWrite("put", ""), `"<marquee>"`)
	var page strings.Builder
	if err := (invariants.Linearizable{Prefix: "/"}).Visualize(t.Context(), s.history(t), &page); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(page.String(), "‹marquee›") || strings.Contains(page.String(), "marquee>") || strings.Contains(page.String(), `marquee\u003e`) {
		t.Error("the value is missing, or is there as markup")
	}
}
