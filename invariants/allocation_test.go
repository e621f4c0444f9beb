package invariants_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

var portPool = invariants.Pool{Services: "/services/", Bitmap: "/range"}

func (s *story) bitmap(client, bits string) {
	s.commit(history.Call{Client: client, Store: history.Etcd, Verb: "txn", Key: "/range"}, `{"first": 30000, "bits": "`+bits+`"}`)
}

func (s *story) service(name string, port int) {
	s.set(history.Etcd, "/services/"+name, fmt.Sprintf(`{"address": "%d"}`, port))
}

// staleRepair frees a's port after a stale list, if flawed.
func staleRepair(s *story, flawed bool) {
	s.bitmap("creator", "10")
	s.service("a", 30000)
	s.call(history.Call{Client: "repair", Server: "m2", Store: history.Etcd, Verb: "list", Key: "/services/"},
		history.Return{Outcome: history.OK, Revision: either[int64](flawed, 2, 1)})
	s.bitmap("repair", either(flawed, "10", "00"))
}

func TestUniqueAllocation(t *testing.T) {
	twinStories(t, invariants.UniqueAllocation{Pool: portPool}, func(s *story, flawed bool) {
		staleRepair(s, flawed)
		s.bitmap("creator", either(flawed, "11", "10"))
		s.service("b", either(flawed, 30001, 30000))
	}, "Services a and b both hold 30000", "stale read: repair lists the Services from m2")
}

func TestAllocationRecorded(t *testing.T) {
	twinStories(t, invariants.AllocationRecorded{Pool: portPool}, staleRepair, "Service a holds 30000")
}

func TestAllocationsOfKubernetesAreRead(t *testing.T) {
	twinStories(t, invariants.AllocationRecorded{Pool: portPool}, func(s *story, flawed bool) {
		// The byte 0x80 is bit 7, and 0x40 is bit 6.
		s.set(history.Etcd, "/range", `{"range": "30000-32767", "data": "`+either(flawed, "gA==", "QA==")+`"}`)
		s.set(history.Etcd, "/services/a", `{"spec": {"ports": [{"nodePort": 30007}, {"nodePort": 30007}]}}`)
	}, "30007")
}

func TestOneTransactionIsOneStep(t *testing.T) {
	twinStories(t, invariants.AllocationRecorded{Pool: portPool}, func(s *story, flawed bool) {
		s.service("a", 30000)
		s.revision -= either[int64](flawed, 1, 0)
		s.bitmap("creator", "1")
	})
}

func TestLeaksFreed(t *testing.T) {
	twinStories(t, invariants.LeaksFreed{Pool: portPool}, func(s *story, flawed bool) {
		s.bitmap("creator", "11")
		s.service("a", 30000)
		s.bitmap("repair", either(flawed, "10", "11"))
	}, "30001")
}

func TestUniqueAllocationAgreesWithACount(t *testing.T) {
	seen := map[invariants.Verdict]bool{}
	for seed := range uint64(300) {
		random, s := rand.New(rand.NewPCG(seed, 0)), &story{}
		s.bitmap("creator", "1")
		live, want := map[string]int{}, invariants.Held
		for range 6 {
			name, port := fmt.Sprint(random.IntN(3)), 30000+random.IntN(6)
			if delete(live, name); random.IntN(3) == 0 {
				s.set(history.Etcd, "/services/"+name, "")
				continue
			}
			for _, taken := range live {
				if taken == port {
					want = invariants.Violated
				}
			}
			live[name] = port
			s.service(name, port)
		}
		seen[want] = true
		if got := s.judge(t, invariants.UniqueAllocation{Pool: portPool}); got.Verdict != want {
			t.Fatalf("seed %d: want %s, got %s", seed, want, got)
		}
	}
	if len(seen) != 2 {
		t.Fatalf("the seeds gave only %v", seen)
	}
}

func TestAcknowledgedWrites(t *testing.T) {
	invariant := invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: "/"}
	put := history.Call{Client: "writer", Store: history.Etcd, Verb: "put", Key: "/a"}
	t.Run("gone", func(t *testing.T) {
		twinStories(t, invariant, func(s *story, flawed bool) {
			s.commit(put, `"1"`)
			s.call(history.Call{Verb: "delete", Key: "/a", Commits: true}, history.Return{Outcome: either(flawed, history.Unknown, history.Failed)})
			s.set(history.Etcd, "/a", "")
		}, "/a")
	})
	t.Run("changed on one member", func(t *testing.T) {
		twinStories(t, invariant, func(s *story, flawed bool) {
			s.commit(put, `"1"`)
			s.snapshot(history.Etcd, "m0", history.Record{Key: "/a", Value: history.Value(`"1"`)})
			s.snapshot(history.Etcd, "m1", history.Record{Key: "/a", Value: history.Value(either(flawed, `"1"`, `"2"`))})
		}, "m1")
	})
}
