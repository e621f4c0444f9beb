package settle_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/settle"
)

func TestTheLeaderInEtcdHasTheOldestContestedKey(t *testing.T) {
	const first, second = exploretest.Operator, exploretest.Operator + "-2"
	g, s, now := NewWithT(t), exploretest.New(1), time.Now()
	tracker := settle.NewTracker(s.Input().Actors, s.Input().Setting, nil)
	renew := func(client string, lease int64) {
		call := s.Begin(history.Call{Client: client, Store: history.Etcd, Verb: history.LeaseKeepAlive, Lease: lease})
		s.Add(history.Event{Return: &history.Return{Call: call, Outcome: history.OK, Lease: lease, TTL: 15 * time.Second}})
	}
	put := func(client, verb, key string, lease int64) {
		record := history.Record{Key: key, Lease: lease}
		s.Call(history.Call{Client: client, Store: history.Etcd, Verb: verb, Writes: []history.Record{record}}, "")
		s.Add(history.Event{Change: &history.Change{Store: history.Etcd, Record: record}})
	}
	leader := func() string {
		tracker.Observe(s.History().Events, now)
		client, _ := tracker.Leader(first)
		return client
	}
	renew(first, 1)
	renew(second, 2)
	put(first, "put", "/members/a", 1)
	put(second, "txn", "/queue/2", 2)
	put(first, "txn", "/queue/1", 1)
	g.Expect(leader()).To(Equal(second))
	g.Expect(tracker.Orphans(now)).To(BeEmpty())
	g.Expect(tracker.Status(now).LeaseLeft).To(BeZero())

	s.Fault("kill", 0)
	s.Process(second, history.Stopped)
	renew(first, 1)
	g.Expect(leader()).To(Equal(second), "its key is still there")
	g.Expect(tracker.Orphans(now)).To(ConsistOf(And(HaveField("Lease", int64(2)), HaveField("WasRenewed", true))))
	g.Expect(tracker.Status(now).LeaseLeft).To(BeNumerically(">=", 15*time.Second))

	s.Add(history.Event{Change: &history.Change{Store: history.Etcd, Record: history.Record{Key: "/queue/2", Deleted: true}}})
	g.Expect(leader()).To(Equal(first))
	g.Expect(tracker.Orphans(now)).To(BeEmpty())
	g.Expect(tracker.Status(now).LeaseLeft).To(BeZero(), "the other lease has been renewed since the fault")
}
