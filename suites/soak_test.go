package suites

import (
	"cmp"
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/suite/nemesis"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// Random chaos, with no script. See docs/races.md#random-chaos.

const soakWriters = 8

func (s *scene) newNemesis() *nemesis.Nemesis {
	s.Require(invariants.EnoughWork{Commits: 50, Faults: 4})
	return nemesis.New(s.Site, s.seed)
}

// unleash runs the nemesis for the soak's duration. Each round ends healed.
func (s *scene) unleash(ctx context.Context, n *nemesis.Nemesis) {
	s.repeatFor(func() { Expect(n.Round(ctx, nil)).To(Succeed()) })
}

func (s *scene) repeatFor(round func()) {
	s.by("random faults for %s", run.Duration)
	for end := time.Now().Add(run.Duration); time.Now().Before(end); {
		round()
	}
	s.by("the faults are healed, and the writers stop")
	s.stopWriters()
}

var _ = allocatorRace.schedule(soak, row{
	"map-cas": duplicate, "quorum-read": duplicate, "revision-check": duplicate, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a, n := newAllocator(ctx, s, ips), s.newNemesis()
	s.Require(invariants.LeaksFreed{Pool: ips.Pool})
	n.Cluster(a.etcd)
	members := a.etcd.Members()
	var users []workloads.User
	for i, m := range members {
		server, user := a.launch(ctx, fmt.Sprint("creator-", i), m, "--timeout=2s")
		users = append(users, user)
		n.Processes(server)
		n.Links(toxics.Path{From: server.Name(), To: m.Name()})
	}
	repair, _ := a.launch(ctx, "repair", members[0], "--timeout=2s", "--repair=ips", "--list-etcd="+must(members[1].Endpoint(ctx, "repair")).Address)
	n.Processes(repair)
	n.Links(toxics.OneWay("repair", "m0", "m1")...)
	s.write(ctx, soakWriters, 80*time.Millisecond, ips.churn(32, users...))
	s.unleash(ctx, n)

	for _, m := range members {
		Expect(m.CatchUp(ctx)).To(Succeed())
	}
	Expect(s.Gate.Turnstile(toxics.Match{Client: "repair", Verb: "get", Key: ips.Bitmap}).Rounds(ctx, 3)).To(Succeed())
})

var _ = offloadRace.schedule(soak, row{"single-row": lostUpdate, "pointer-reapply": lostUpdate, "abort-retry": held}, func(ctx context.Context, s *scene) {
	// abort-retry is sound only while no writer stalls for the retention, so a
	// request's limit is well below it.
	o, n := newOffload(ctx, s, 5*time.Second), s.newNemesis()
	writers := []replica{o.launch(ctx, "writer-1", "--timeout=2s"), o.launch(ctx, "writer-2", "--timeout=2s")}
	for _, r := range append([]replica{o.launchCollector(ctx)}, writers...) {
		n.Processes(r.server)
		n.Links(toxics.OneWay(r.Server, "apiserver", "postgres")...)
	}
	o.passes.Open()
	s.write(ctx, soakWriters, 300*time.Millisecond, finishSharedNodes(writers...))
	s.unleash(ctx, n)

	for _, writer := range writers {
		Expect(writer.server.Kill(ctx)).To(Succeed())
		awaitReplies(ctx, s, writer.Server)
	}
	o.collectOrphans(ctx)
})

var _ = scaleRace.schedule(soak, row{
	"restore-old": rolledBack, "old-minus-one": rolledBack, "no-guard": "one-step-at-a-time", "admission": held, "step-from-actual": held,
}, func(ctx context.Context, s *scene) {
	c, n := newScaling(ctx, s), s.newNemesis()
	n.Processes(c.operator)
	n.Links(toxics.Path{From: "operator", To: "apiserver"}, toxics.Path{From: "user", To: "apiserver"})
	s.write(ctx, soakWriters, 2*time.Second, c.scaleOthers(c.user, false))
	s.unleash(ctx, n)
	c.finish(ctx)
})

var _ = rollingRace.schedule(soak, row{"inline-emit": overlap, "numbered-grant": held}, func(ctx context.Context, s *scene) {
	r, n := newRolling(ctx, s, 3), s.newNemesis()
	n.Cluster(r.etcd)
	for i, agent := range r.agents {
		n.Processes(agent)
		n.Links(toxics.Path{From: agent.Name(), To: r.etcd.Names()[i]})
	}
	s.write(ctx, soakWriters, 1500*time.Millisecond, func(ctx context.Context, w workloads.Writer) {
		// The gate records the outcome.
		_, _ = r.user.Put(ctx, requestPrefix+units[w.Rand.IntN(len(units))], fmt.Sprintf("%d-%d", w.Number, w.Round))
	})
	s.unleash(ctx, n)
	awaitReplies(ctx, s, "user")
	r.settle(ctx)
})

var _ = learnerRace.schedule(soak, row{"3.5.16": "stores-agree", "3.6": held}, func(ctx context.Context, s *scene) {
	c, n := newGrowingCluster(ctx, s, rareSnapshots), s.newNemesis()
	c.grow(ctx, 2)
	n.Cluster(c.Etcd)
	n.Links(toxics.Path{From: "writers", To: "m0"})
	s.write(ctx, soakWriters, 100*time.Millisecond, workloads.UniquePuts(must(c.Members()[0].Client(ctx, "writers")), "/keys/soak/"))
	s.Require(invariants.MembersAgree{})

	var learner *fixtures.Member
	s.repeatFor(func() {
		var change func() error
		switch members := c.Members(); {
		case learner != nil && n.IntN(4) > 0:
			promoted := learner
			learner, change = nil, func() error { return c.Promote(ctx, promoted) }
		case learner == nil && (len(members) == 3 || len(members) == 4 && n.IntN(2) == 0):
			// A newcomer exits if it cannot reach its peers, so it starts between faults.
			learner = must(c.AddLearner(ctx, c.path[0]))
		default:
			// m0 stays, for the writers.
			leaving := cmp.Or(learner, members[1+n.IntN(len(members)-1)])
			Expect(leaving.Stop(ctx)).To(Succeed())
			learner, change = nil, func() error { return c.Remove(ctx, leaving) }
		}
		Expect(n.Round(ctx, change)).To(Succeed())
		Expect(c.ListMembers(ctx)).To(Succeed())
	})
	if learner != nil {
		Expect(c.Promote(ctx, learner)).To(Succeed())
	}
	c.compareStores(ctx, c.Members()...)
})
