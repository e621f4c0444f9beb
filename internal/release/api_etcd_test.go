package release_test

import (
	"context"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// neverEmpty is an invariant of the user's own.
type neverEmpty struct{}

var _ invariants.Invariant = neverEmpty{}

func (neverEmpty) Name() string { return "never-empty" }

func (neverEmpty) Check(_ context.Context, h *history.History) (*invariants.Violation, error) {
	for _, e := range h.Events {
		if e.Change != nil && e.Change.Deleted {
			return &invariants.Violation{Summary: "A key is gone.", Evidence: []invariants.Evidence{{Event: e.Seq, Text: "it is deleted"}}}, nil
		}
	}
	return nil, nil
}

func TestReleasedAPIFaultsCalls(t *testing.T) {
	ctx, lab := startLab(t, Etcd)
	g := NewWithT(t)
	member := Must(lab.Etcd(ctx, fixtures.EtcdOptions{}))(t).Members()[0]
	client, other := Must(member.Client(ctx, "shop"))(t), Must(member.Client(ctx, "other"))(t)
	writes := toxics.Match{Client: "shop", KeyPrefix: "/orders/", Where: func(call history.Call) bool { return call.Commits }}
	put := func(key string) error {
		_, err := client.Put(ctx, "/orders/"+key, "tea")
		return err
	}
	isStored := func(key string) bool { return Must(other.Get(ctx, "/orders/"+key))(t).Count == 1 }

	lab.Gate.LoseReply(writes)
	g.Expect(put("lost")).NotTo(Succeed())
	g.Expect(isStored("lost")).To(BeTrue())

	for _, failure := range []toxics.Failure{toxics.ServerError, toxics.Conflict, toxics.Throttled} {
		lab.Gate.Fail(writes, failure)
		g.Expect(put("refused")).NotTo(Succeed())
	}
	outage := lab.Gate.FailEach(writes, toxics.ServerError)
	g.Expect(put("refused")).NotTo(Succeed())
	g.Expect(put("refused")).NotTo(Succeed())
	outage.Release()
	g.Expect(isStored("refused")).To(BeFalse())

	done := make(chan error, 1)
	held := lab.Gate.Hold(writes)
	go func() { done <- put("held") }()
	Must(held.Reached(ctx))(t)
	g.Expect(isStored("held")).To(BeFalse())
	held.Release()
	g.Expect(<-done).To(Succeed())

	held = lab.Gate.HoldReply(writes)
	go func() { done <- put("unanswered") }()
	Must(held.Reached(ctx))(t)
	g.Eventually(ctx, func() bool { return isStored("unanswered") }).Should(BeTrue())
	g.Expect(done).NotTo(Receive())
	held.Release()
	g.Expect(<-done).To(Succeed())

	Check(t, toxics.Interfere(lab.Recorder, "other", "delete an order", func() error {
		_, err := other.Delete(ctx, "/orders/held")
		return err
	}))
	judgement := Must(lab.Check(ctx, invariants.Always{CEL: "size(keys) <= 1"}, invariants.Eventually{CEL: "size(keys) == 2"}, neverEmpty{}))(t)
	g.Expect(judgement).To(And(racelab.Violate("always"), racelab.Violate("never-empty"), Not(racelab.Violate("eventually"))))
}

func TestReleasedAPIFaultsAClusterUnderAWorkload(t *testing.T) {
	ctx, lab := startLab(t, Etcd)
	etcd := Must(lab.Etcd(ctx, fixtures.EtcdOptions{Members: 3}))(t)
	leader, others, err := etcd.Leader(ctx)
	Check(t, err)
	client := Must(others[0].Client(ctx, "shop"))(t)
	go workloads.Watch(ctx, client, "/shared/")
	options := workloads.Options{Writers: 2, Seed: 1, Pause: 50 * time.Millisecond, Timeout: Patience}
	registers := workloads.Start(ctx, options, workloads.Registers([]*clientv3.Client{client}, "/shared/"))
	Check(t, lab.Recorder.Await(ctx, func(h *history.History) bool {
		return slices.ContainsFunc(h.Events, func(e *history.Event) bool { return e.Shown != nil })
	}))
	registers.Stop()

	unique := workloads.UniquePuts(client, "/unique/")
	unique(ctx, workloads.Writer{})
	cut := Must(lab.Network.Cut(ctx, toxics.Between(leader.Name(), others[0].Name(), others[1].Name())))(t)
	next, _, err := etcd.Leader(ctx, others...)
	Check(t, err)
	NewWithT(t).Expect(next.Name()).NotTo(Equal(leader.Name()))
	Check(t, cut.Heal(ctx))
	Check(t, Must(lab.Network.Cut(ctx, toxics.Split([]string{leader.Name()}, []string{next.Name()})))(t).Heal(ctx))
	Must(lab.Network.Slow(ctx, toxics.OneWay("shop", others[0].Name()), time.Millisecond, 0))(t)
	Check(t, Must(toxics.Pause(ctx, lab.Recorder, leader))(t).Heal(ctx))
	Check(t, Must(toxics.Kill(ctx, lab.Recorder, leader))(t).Heal(ctx))
	for _, member := range etcd.Members() {
		Check(t, member.CatchUp(ctx))
	}

	NewWithT(t).Expect(lab.Check(ctx,
		invariants.Linearizable{Prefix: "/shared/"},
		invariants.WatchesComplete{Prefix: "/shared/"},
		invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: "/unique/"},
	)).To(racelab.Hold())
}

func TestReleasedAPIRunsAndKillsAProgram(t *testing.T) {
	ctx, lab := startLab(t, Etcd)
	g := NewWithT(t)
	member := Must(lab.Etcd(ctx, fixtures.EtcdOptions{}))(t).Members()[0]
	g.Expect(fixtures.Image("shop:1").String()).To(Equal("shop:1"))
	shop := Must(lab.Run(ctx, fixtures.Operator{
		Name: "shop", Program: fixtures.Binary(self(t)), Args: []string{"shop", "sound"},
		Env: []string{"ETCD_ENDPOINTS=" + Must(member.Endpoint(ctx, "shop"))(t).Address},
	}))(t)

	killed := lab.Gate.KillAfter(toxics.Match{Client: "shop", Commits: true}, shop)
	Must(Must(member.Client(ctx, "user"))(t).Put(ctx, "/order", "tea"))(t)
	Must(killed.Done(ctx))(t)
	g.Expect(shop.Running()).To(BeFalse())

	billed := lab.Gate.Notice(toxics.Match{Client: "shop", Commits: true})
	Check(t, shop.Start(ctx))
	Must(billed.Done(ctx))(t)
	Must(toxics.Terminate(ctx, lab.Recorder, shop))(t)
	g.Expect(shop.Running()).To(BeFalse())
	g.Expect(lab.Check(ctx, invariants.Eventually{CEL: "keys['/bill'] == 'tea'"})).To(racelab.Hold())
}

func TestReleasedAPISharesAHost(t *testing.T) {
	t.Parallel()
	NeedPostgres(t)
	ctx := Context(t)
	host := Must(fixtures.NewHost(ctx, fixtures.HostOptions{Runtime: "process"}))(t)
	defer func() { Check(t, host.Close(context.Background())) }()
	for range 2 {
		lab := Must(racelab.Start(ctx, racelab.Options{Host: host}))(t)
		// Each lab has a database of its own.
		Check(t, Must(lab.Postgres(ctx))(t).Exec(ctx, "CREATE TABLE orders (item text PRIMARY KEY)"))
		Check(t, lab.Close(ctx))
	}
}
