package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// A promotion that one of etcd's two stores forgets. A subject is an upgrade
// path. See docs/races.md#learner.
var learnerRace = race{
	name: "learner", kind: "stock etcd", needs: etcdReleases,
	subjects: []string{"3.5.16", "3.5.21", "3.5.16-3.6", "3.5.21-3.6", "3.5.16-3.5.21-3.6", "3.5.16-3.5.21", "3.6"},
}

func etcdReleases(path string) (programs []fixtures.Program) {
	for release := range strings.SplitSeq(path, "-") {
		programs = append(programs, fixtures.Stock("etcd", release))
	}
	return programs
}

var _ = learnerRace.schedule("store-drift", row{"3.5.16": "stores-agree", "3.5.21": held}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, rareSnapshots)
	c.grow(ctx, 1)
	c.compareStores(ctx, c.Members()...)
})

var _ = learnerRace.schedule("promote-two", row{
	"3.5.16-3.6": "members-restart", "3.5.21-3.6": held, "3.5.16-3.5.21-3.6": held,
}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, rareSnapshots)
	c.grow(ctx, 2)
	c.upgrade(ctx)
})

var _ = learnerRace.schedule("promote-one", row{"3.5.16-3.6": held}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, rareSnapshots)
	c.grow(ctx, 1)
	c.upgrade(ctx)
})

var _ = learnerRace.schedule("promote-two-snapshot", row{"3.5.16-3.6": held}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, earlySnapshots)
	c.grow(ctx, 2)
	c.forceSnapshot(ctx)
	c.upgrade(ctx)
})

var _ = learnerRace.schedule("promote-partitioned", row{"3.5.16-3.6": "members-restart", "3.5.21-3.6": held}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, rareSnapshots)
	c.grow(ctx, 2)
	voter, learner := c.Members()[1], c.join(ctx, c.path[0])

	s.by("%s is promoted while %s is cut off", learner.Name(), voter.Name())
	cut := must(s.Network.Cut(ctx, toxics.Between(voter.Name(), c.Names()...)))
	Expect(c.Promote(ctx, learner)).To(Succeed())
	Expect(cut.Heal(ctx)).To(Succeed())

	c.upgrade(ctx)
})

var _ = learnerRace.schedule("replace-members", row{"3.5.21-3.6": held, "3.5.16-3.5.21": "stores-agree"}, func(ctx context.Context, s *scene) {
	c := newGrowingCluster(ctx, s, sentSnapshots)
	c.grow(ctx, 1)
	c.forceSnapshot(ctx)

	newcomer := c.join(ctx, c.path[1])
	s.by("%s, which was sent a snapshot, is promoted, and m0 leaves", newcomer.Name())
	Expect(c.Promote(ctx, newcomer)).To(Succeed())
	c.writeThrough(ctx, newcomer)
	Expect(c.Remove(ctx, c.Members()[0])).To(Succeed())

	c.compareStores(ctx, newcomer)
})

// growingCluster starts as one member of the path's first release, with writers.
type growingCluster struct {
	*scene
	*fixtures.Etcd
	path []string
}

type snapshots int

const (
	rareSnapshots snapshots = iota
	// earlySnapshots are taken every 10 entries.
	earlySnapshots
	// sentSnapshots are also sent to any member that lags by a few entries.
	sentSnapshots
)

func newGrowingCluster(ctx context.Context, s *scene, policy snapshots) growingCluster {
	flags := func(release string) []string {
		check, catchUp := "--feature-gates=InitialCorruptCheck=true", "--snapshot-catchup-entries=5"
		if strings.HasPrefix(release, "3.5") {
			check, catchUp = "--experimental-initial-corrupt-check", "--experimental-snapshot-catchup-entries=5"
		}
		return []string{check, "--snapshot-count=10", catchUp}[:1+policy]
	}
	s.Recorder.Note(history.Setting, "etcd: --strict-reconfig-check=false, which saves 5 s for each member that is added")
	if policy >= earlySnapshots {
		s.Recorder.Note(history.Setting, "etcd: a snapshot every 10 entries (3.5's default: 100,000)")
	}
	if policy == sentSnapshots {
		s.Recorder.Note(history.Setting, "etcd: 5 entries are kept for a follower that lags (default: 5,000)")
	}
	c := growingCluster{scene: s, path: strings.Split(s.subject, "-")}
	c.Etcd = must(s.Etcd(ctx, fixtures.EtcdOptions{Release: c.path[0], Flags: flags}))
	s.Require(invariants.MembersRestart{}, invariants.VotersStayVoters{}, invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: "/keys/"})
	c.writeThrough(ctx, c.Members()[0])
	return c
}

func (c growingCluster) writeThrough(ctx context.Context, m *fixtures.Member) {
	client := must(m.Client(ctx, "writers"))
	c.write(ctx, 3, 50*time.Millisecond, workloads.UniquePuts(client, "/keys/"+m.Name()+"/"))
}

func (c growingCluster) join(ctx context.Context, release string) *fixtures.Member {
	m := must(c.AddLearner(ctx, release))
	c.by("%s has joined as a learner, on etcd %s", m.Name(), release)
	must(c.Network.Slow(ctx, toxics.Between(m.Name(), c.Names()...), 3*time.Millisecond, 2*time.Millisecond))
	return m
}

func (c growingCluster) grow(ctx context.Context, members int) {
	for range members {
		m := c.join(ctx, c.path[0])
		c.by("%s is promoted", m.Name())
		Expect(c.Promote(ctx, m)).To(Succeed())
		Expect(c.ListMembers(ctx)).To(Succeed())
	}
}

func (c growingCluster) forceSnapshot(ctx context.Context) {
	c.by("enough is written for each member to take a snapshot")
	client := must(c.Members()[0].Client(ctx, "admin"))
	for i := range 30 {
		must(client.Put(ctx, fmt.Sprint("/keys/filler/", i), "filler"))
	}
}

// upgrade follows the path in place, one member at a time, as far as it goes.
func (c growingCluster) upgrade(ctx context.Context) {
	for _, release := range c.path[1:] {
		for _, m := range c.Members() {
			Expect(c.ListMembers(ctx)).To(Succeed())
			c.by("%s restarts on etcd %s", m.Name(), release)
			err := m.Upgrade(ctx, release)
			if _, exited := errors.AsType[*fixtures.ExitError](err); exited {
				return
			}
			Expect(err).NotTo(HaveOccurred())
		}
	}
	Expect(c.Alarms(ctx)).To(BeEmpty())
	c.compareStores(ctx, c.Members()...)
}

func (c growingCluster) compareStores(ctx context.Context, judged ...*fixtures.Member) {
	c.by("the members stop, and their v3 stores are read")
	c.Require(invariants.StoresAgree{})
	c.stopWriters()
	Expect(c.ListMembers(ctx)).To(Succeed())
	Expect(c.Stop(ctx)).To(Succeed())
	for _, m := range judged {
		Expect(m.ReadStoredMembers()).To(Succeed())
	}
}
