package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

// With no variant, the only member is killed and started again.
const (
	leaderKilled = "leader-killed"
	leaderPaused = "leader-paused"
	leaderCut    = "leader-cut"
	// minority has all of the actor's calls go to a member that is cut off, and staleRead only one of its reads.
	minority       = "minority"
	staleRead      = "stale-read"
	compaction     = "compaction"
	rollingUpgrade = "upgrade"
)

// etcdFailure kills and restarts an etcd of one member. The variants but `compaction` need `etcd.members` of 3 or 5.
//
//   - leader-killed: The leader is killed.
//   - leader-paused: It is paused.
//   - leader-cut: It is cut off from the other members.
//   - minority: The program's calls go to a member that is cut off.
//   - stale-read: Such a member serves one serializable read.
//   - compaction: etcd is compacted while a watcher is cut off.
//   - upgrade: The members are upgraded one by one, from the previous pinned release.
var etcdFailure = Pattern{
	Name: "etcd-failure", AtStart: true, Variants: []string{leaderKilled, leaderPaused, leaderCut, minority, staleRead, compaction, rollingUpgrade},
	Needs: func(f plan.Fault) string {
		if f.Variant == staleRead {
			return needsCall(f)
		}
		return needsCallIfAny(f)
	},
	Lacks: func(f plan.Fault, c *config.Config) string {
		switch {
		case c.Etcd == nil:
			return "etcd"
		case f.Variant == "":
			return unless(c.Etcd.Members < 2, "an etcd of one member")
		case f.Variant == rollingUpgrade:
			return unless(c.Etcd.Release.Previous() != "", "a release of etcd that has a pinned one before it")
		}
		return unless(f.Variant == compaction || c.Etcd.Members > 1, "etcd: {members: 3}")
	},
	Asks:  func(f plan.Fault) store.Needs { return store.Needs{Upgrades: f.Variant == rollingUpgrade} },
	Plans: planEtcdFailures,
	Describe: func(f plan.Fault) string {
		if f.Variant == staleRead {
			return throughout(f) + fmt.Sprintf("a member of etcd is cut off from the others, and serves %s's %s", who(f), f.Call)
		}
		return during(f) + map[string]string{
			"": "etcd is killed and restarts", leaderKilled: "etcd's leader is killed", leaderPaused: "etcd's leader is paused",
			leaderCut: "etcd's leader is cut off from the other members", minority: who(f) + "'s member of etcd is cut off from the others",
			compaction: who(f) + " is cut off from etcd, which is compacted meanwhile", rollingUpgrade: "etcd's members are upgraded one by one",
		}[f.Variant] + asCallComes(f)
	},
	Arm: func(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		switch f.Variant {
		case minority, staleRead:
			return armMinority(ctx, s, f)
		case compaction:
			return armCompaction(ctx, s, f)
		case rollingUpgrade:
			return trial.Armed{Heal: func(ctx context.Context) error {
				defer s.RestartClocks()
				return s.Etcd().Cluster.Upgrade(ctx, string(s.Config().Etcd.Release))
			}}, nil
		}
		return atCall(ctx, s, f, func(ctx context.Context) (heal, error) { return strikeLeader(ctx, s, f) })
	},
}

func planEtcdFailures(p *Proposals) {
	if p.Config.Etcd == nil {
		return
	}
	isCluster, isUpgraded := p.Config.Etcd.Members > 1, p.Config.Etcd.Release.Previous() == ""
	for _, r := range p.rounds() {
		for _, w := range r.Heard {
			if w.Store == history.Etcd {
				p.add(plan.Fault{Variant: compaction, Actor: w.Actor, Step: r.First})
			}
		}
		for _, link := range r.Links {
			if link.Store != history.Etcd || !isCluster {
				continue
			}
			p.add(plan.Fault{Variant: minority, Actor: link.Actor, Step: r.First})
			if !isUpgraded {
				p.add(plan.Fault{Variant: rollingUpgrade, Step: r.First})
				isUpgraded = true // It takes many seconds, so a workload has one.
			}
		}
	}
	if !isCluster {
		p.onStore(p.withStart(), history.Etcd, "")
		return
	}
	p.onStore(p.withStart(), history.Etcd, leaderKilled, leaderPaused, leaderCut)
	p.onStaleReads(history.Etcd, func(read baseline.Call) plan.Fault { return plan.Fault{Variant: staleRead, Call: &read.Trigger} })
}

func strikeLeader(ctx context.Context, s *trial.Stage, f plan.Fault) (heal, error) {
	cluster := s.Etcd().Cluster
	leader, others, err := cluster.Leader(ctx)
	if err != nil {
		return nil, err
	}
	var fault *toxics.Fault
	switch f.Variant {
	case leaderPaused:
		fault, err = toxics.Pause(ctx, s.Recorder, leader)
	case leaderCut:
		fault, err = s.Network.Isolate(ctx, leader.Name(), cluster.Names()...)
	default:
		fault, err = toxics.Kill(ctx, s.Recorder, leader)
	}
	if err != nil {
		return nil, err
	}
	if len(others) == 0 {
		expectWatches(s, f.ActorName(), history.Etcd)
	}
	end := lasting(s, f, fault, s.Times.Patience)
	return func(ctx context.Context) error {
		if len(others) > 0 {
			if _, _, err := cluster.Leader(ctx, others...); err != nil {
				return err
			}
		}
		return doAll(ctx, end, leader.CatchUp)
	}, nil
}

// armMinority cuts off a member that the actor has called, and sends the calls of all others past it.
func armMinority(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	cluster, clients := s.Etcd().Cluster, clientsOf(s, f.ActorName())
	leader, followers, err := cluster.Leader(ctx)
	if err != nil {
		return trial.Armed{}, err
	}
	isCalled := func(m *fixtures.Member) bool {
		return calledSince(s, 0, func(call history.Call) bool { return call.Server == m.Name() && slices.Contains(clients, call.Client) })
	}
	members := slices.Concat(followers, []*fixtures.Member{leader}) // No election follows the loss of a follower.
	member := members[max(0, slices.IndexFunc(members, isCalled))]
	if !isCalled(member) {
		member = cluster.Members()[0] // A client that takes one endpoint takes the first.
	}
	calls := toxics.Match{Where: func(call history.Call) bool { return slices.Contains(clients, call.Client) }}
	if f.Variant == staleRead {
		calls = s.Like(f)
	}
	release := s.Gate.Steer(calls, member.Name())
	if f.Variant == minority {
		if err := moveWatches(ctx, s, f.ActorName()); err != nil {
			return trial.Armed{}, err
		}
	}
	cut, err := cluster.Isolate(ctx, member)
	if err != nil {
		return trial.Armed{}, err
	}
	began := s.Position()
	isStale := func(call history.Call) bool { return call.MayBeStale && call.Server == member.Name() }
	armed := whileLagging(s, cut, isStale, release)
	end := armed.Heal
	armed.Heal = func(ctx context.Context) error {
		if err := doAll(ctx, end, member.CatchUp); err != nil || f.Variant == minority || calledSince(s, began, isStale) {
			return err
		}
		return trial.ErrUnfired
	}
	return armed, nil
}

// moveWatches has the actor open its watches again, and so at the member to which its calls are steered.
func moveWatches(ctx context.Context, s *trial.Stage, actor string) error {
	watches, since := s.Work(actor, toxics.Match{Store: history.Etcd, Verb: "watch"}, nil), s.Position()
	if !s.Gate.HasWatches(watches) {
		return nil
	}
	s.Gate.CutWatches(watches)
	_, err := s.Await(ctx, s.Times.Deadline, func() bool {
		return calledSince(s, since, func(call history.Call) bool { return call.Verb == "watch" && watches.Where(call) })
	})
	return err
}

// armCompaction moves the revision on before it compacts, as other clients of a cluster do.
func armCompaction(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	f.Store = history.Etcd
	armed, err := cutFor(ctx, s, f, 0)
	reconnect := armed.Heal
	armed.Heal = func(ctx context.Context) error {
		resume := s.DelayRestarts(f.ActorName())
		err := s.AwaitIdle(ctx)
		resume()
		if err != nil {
			return err
		}
		moveOn := func(ctx context.Context) error { return s.Etcd().Skew(ctx, 1) }
		return doAll(ctx, moveOn, s.Etcd().Cluster.Compact, reconnect)
	}
	return armed, err
}
