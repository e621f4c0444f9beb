package suites

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// A restart lock on views that drift. See docs/races.md#rolling.
var rollingRace = race{
	name: "rolling", kind: reference, needs: needing(etcd, referenceOperator("rolling")),
	subjects: []string{"inline-emit", "own-hook-only", "no-emit", "numbered-grant"},
}

const (
	overlap  = "exclusive-restart"
	unserved = "requests-served"

	leader, peer, bystander = "unit-0", "unit-1", "unit-2"
)

var _ = rollingRace.schedule("drifted-view", row{
	"inline-emit": held, "own-hook-only": held, "no-emit": held, "numbered-grant": held,
}, func(ctx context.Context, s *scene) {
	r := newRolling(ctx, s, 1)
	peerRestart := r.peerTakesLock(ctx)

	s.by("the peer releases the lock, and the leader's restart event is late")
	events := s.Gate.HoldEvents(restartEvents(leader))
	peerRestart.Finish()
	must(events.Await(ctx, 1))

	s.by("the leader asks, in a cluster hook")
	r.ask(ctx, leader)
	r.drain(ctx, "cluster", leader)
	events.Release()
	r.settle(ctx)
	r.expectDrift()
})

var _ = rollingRace.schedule("reused-grant", row{
	"inline-emit": overlap, "own-hook-only": held, "no-emit": held, "numbered-grant": held,
}, func(ctx context.Context, s *scene) {
	newRolling(ctx, s, 1).reuseGrant(ctx, false)
})

var _ = rollingRace.schedule("late-event", row{
	"inline-emit": overlap, "own-hook-only": overlap, "no-emit": overlap, "numbered-grant": held,
}, func(ctx context.Context, s *scene) {
	newRolling(ctx, s, 1).reuseGrant(ctx, true)
})

var _ = rollingRace.schedule("lone-leader", row{
	"inline-emit": held, "own-hook-only": unserved, "no-emit": unserved, "numbered-grant": held,
}, func(ctx context.Context, s *scene) {
	r := newRolling(ctx, s, 1)
	s.by("only the leader asks")
	r.ask(ctx, leader)
	r.settle(ctx)
})

var _ = rollingRace.schedule("slow-leader", row{"inline-emit": overlap, "numbered-grant": held}, func(ctx context.Context, s *scene) {
	r := newRolling(ctx, s, 1)
	must(s.Network.Slow(ctx, toxics.Between(leader, "m0"), 20*time.Millisecond, 10*time.Millisecond))
	r.reuseGrant(ctx, false)
})

var _ = rollingRace.schedule("leader-partition", row{"inline-emit": held, "numbered-grant": held}, func(ctx context.Context, s *scene) {
	r := newRolling(ctx, s, 1)
	peerRestart := r.peerTakesLock(ctx)

	s.by("the leader is cut off from etcd; the others ask too, and the peer releases the lock")
	cut := must(s.Network.Cut(ctx, toxics.Between(leader, "m0")))
	r.ask(ctx, leader)
	r.ask(ctx, bystander)
	peerRestart.Finish()
	r.drain(ctx, "cluster", peer, bystander)

	s.by("the leader comes back")
	Expect(cut.Heal(ctx)).To(Succeed())
	r.settle(ctx)
})

func (r *rolling) reuseGrant(ctx context.Context, lateEvent bool) {
	peerRestart := r.peerTakesLock(ctx)
	var events *toxics.EventHold
	if lateEvent {
		events = r.Gate.HoldEvents(restartEvents(peer))
	}

	r.by("the leader asks while the peer holds the lock")
	r.ask(ctx, leader)
	r.drain(ctx, "cluster", leader)

	r.by("the peer commits release; the leader clears it and begins its own restart, which is not yet committed")
	leaderRestart := r.restarts.Hold(leader)
	peerRestart.Finish()
	Expect(leaderRestart.Began(ctx)).To(Succeed())
	if !lateEvent {
		r.drain(ctx, "restart", peer)
	}

	r.by("the peer asks again")
	r.ask(ctx, peer)
	r.drain(ctx, "cluster", peer)
	if lateEvent {
		r.by("the peer gets a delayed restart event")
		must(events.Await(ctx, 1))
		events.Release()
		r.drain(ctx, "restart", peer)
	}

	r.by("the leader's restart ends")
	leaderRestart.Finish()
	r.settle(ctx)
}

const requestPrefix = "/relations/cluster/user/"

var units = []string{leader, peer, bystander}

func restartEvents(unit string) toxics.Match {
	return toxics.Match{Client: unit, Key: "/relations/restart/"}
}

// rolling is three unit agents, and the service that they restart.
type rolling struct {
	*scene
	etcd     *fixtures.Etcd
	agents   []*fixtures.Server
	user     *clientv3.Client
	restarts *workloads.Action
}

func newRolling(ctx context.Context, s *scene, members int) *rolling {
	r := &rolling{scene: s, etcd: must(s.Etcd(ctx, fixtures.EtcdOptions{Members: members}))}
	r.user = must(r.etcd.Members()[0].Client(ctx, "user"))
	r.restarts = workloads.ServeAction(must(s.Listen(ctx)), s.Recorder, "restart", 10*time.Millisecond)
	for i, unit := range units {
		endpoint := must(r.etcd.Members()[i%members].Endpoint(ctx, unit))
		r.agents = append(r.agents, must(s.Run(ctx, fixtures.Operator{
			Name: unit, Program: builtOperator(ctx, "rolling"),
			Args: []string{"--subject=" + s.subject, "--unit=" + unit, "--etcd=" + endpoint.Address, "--restart-url=" + r.restarts.URL(unit)},
		})))
	}
	s.Require(invariants.ExclusiveRestart{Grants: "/relations/restart/app"}, invariants.RequestsServed{Requests: requestPrefix})
	r.settle(ctx)
	s.write(ctx, 2, 50*time.Millisecond, workloads.UniquePuts(must(r.etcd.Members()[0].Client(ctx, "writers")), "/other/"))
	return r
}

func (r *rolling) ask(ctx context.Context, unit string) {
	must(r.user.Put(ctx, requestPrefix+unit, rand.Text()[:8]))
}

func (r *rolling) peerTakesLock(ctx context.Context) *workloads.HeldAction {
	r.by("the peer asks, is granted the lock, and begins to restart")
	restart := r.restarts.Hold(peer)
	r.ask(ctx, peer)
	Expect(restart.Began(ctx)).To(Succeed())
	r.drain(ctx, "restart", leader)
	return restart
}

// unitView is what a hook commits of what it saw.
type unitView struct {
	Hook    string
	Handled map[string]int64
	Units   map[string]struct{ State string }
}

// drained reports whether the unit has finished the hook for each remote change
// in the relation.
func drained(h *history.History, relation, unit string) bool {
	record, _ := h.Latest(history.Etcd, "/views/"+unit)
	view, _ := history.Decode[unitView](record.Value)
	prefix := "/relations/" + relation + "/"
	return view.Handled[relation] > 0 && !slices.ContainsFunc(h.Contents(history.Etcd, prefix), func(bag history.Record) bool {
		own := bag.Key == prefix+"units/"+unit || bag.Key == prefix+"app" && unit == leader
		return !own && bag.Revision > view.Handled[relation]
	})
}

func (r *rolling) drain(ctx context.Context, relation string, of ...string) {
	Expect(r.Sync(ctx)).To(Succeed())
	r.await(ctx, fmt.Sprintf("%v have handled their %s events", of, relation), func(h *history.History) bool {
		return !slices.ContainsFunc(of, func(unit string) bool { return !drained(h, relation, unit) })
	})
}

// settle waits until no unit has a hook left to run.
func (r *rolling) settle(ctx context.Context) {
	Expect(r.Sync(ctx)).To(Succeed())
	r.await(ctx, "every event is handled", func(h *history.History) bool {
		return !slices.ContainsFunc(units, func(unit string) bool { return !drained(h, "cluster", unit) || !drained(h, "restart", unit) })
	})
}

// expectDrift finds a cluster hook of the leader that read "acquire" after the
// peer had committed "release", and the restart hook that then read "release".
func (r *rolling) expectDrift() {
	var released, stale, fresh *history.Event
	r.Recorder.View(func(h *history.History) {
		for e := range h.Changes(history.Etcd, "") {
			bag, _ := history.Decode[struct{ State string }](e.Change.Value)
			view, _ := history.Decode[unitView](e.Change.Value)
			switch seen := view.Hook + " " + view.Units[peer].State; {
			case e.Change.Key == "/relations/restart/units/"+peer && bag.State == "release":
				released = e
			case e.Change.Key != "/views/"+leader || released == nil || fresh != nil:
			case seen == "cluster acquire":
				stale = e
			case seen == "restart release" && stale != nil:
				fresh = e
			}
		}
	})
	Expect(fresh).NotTo(BeNil(), "the leader's views did not drift")
	r.Recorder.Note(history.Observation, fmt.Sprintf(
		"%s committed release at revision %d. After that, %s saw it as acquire in a cluster hook (revision %d), and as release in a restart hook (revision %d).",
		peer, released.Change.Revision, leader, stale.Change.Revision, fresh.Change.Revision), released.Seq, stale.Seq, fresh.Seq)
}
