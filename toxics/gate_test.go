package toxics_test

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// store is a real server behind the gate, so that one test of an action serves
// every protocol.
type store struct {
	Site
	// create makes an item as the client "writer", and fails if there is one.
	create func(ctx context.Context, name string) error
	// has looks for the item past the gate.
	has func(name string) bool
	// failure names the protocol's error, as a Failure, or is empty.
	failure func(error) toxics.Failure
	// noConflictOnCreate means that the server has no such error, and gives a ServerError.
	noConflictOnCreate bool
}

var writes = toxics.Match{Client: "writer", Commits: true}

func eachStore(t *testing.T, test func(*testing.T, Gomega, store)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, string) store{
		"etcd": etcdStore, "kubernetes": kubernetesStore, "postgres": postgresStore("cache_statement"), "postgres-simple": postgresStore("simple_protocol"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, NewWithT(t), open(t, ""))
		})
	}
}

func (s store) begin(ctx context.Context, name string) <-chan error {
	result := make(chan error, 1)
	go func() { result <- s.create(ctx, name) }()
	return result
}

func (s store) expectFired(t *testing.T, kind string, op history.Operation) {
	t.Helper()
	NewWithT(t).Expect(s.History(t).Faults()).To(ContainElement(And(
		HaveField("Planned.Fault.Kind", kind), HaveField("Planned.Fault.Permit", Not(BeEmpty())), HaveField("Fired.Fault.Call", op.Began.Seq))))
}

func TestHoldKeepsOneCallFromItsServer(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		hold := s.Gate.Hold(writes)
		held := s.begin(s.Ctx, "first")
		op := Must(hold.Reached(s.Ctx))(t)
		Check(t, s.create(s.Ctx, "second"))
		g.Expect(s.has("first")).To(BeFalse())
		g.Expect(held).NotTo(Receive())

		hold.Release()
		Check(t, <-held)
		g.Expect(s.has("first")).To(BeTrue())
		g.Expect(hold.Done(s.Ctx)).To(And(HaveField("Acknowledged()", true), HaveField("Result.Committed", true)))
		s.expectFired(t, "hold", op)
	})
}

func TestHeldCallIsDroppedIfItsClientGivesUp(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		hold := s.Gate.Hold(writes)
		ctx, giveUp := context.WithCancel(s.Ctx)
		held := s.begin(ctx, "first")
		Must(hold.Reached(s.Ctx))(t)
		giveUp()
		g.Expect(<-held).To(HaveOccurred())
		g.Expect(hold.Done(s.Ctx)).To(HaveField("Result.Outcome", history.Failed))
		Check(t, s.create(s.Ctx, "first"))
	})
}

func TestHoldReplyLetsTheCallCommit(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		hold := s.Gate.HoldReply(writes)
		held := s.begin(s.Ctx, "first")
		op := Must(hold.Reached(s.Ctx))(t)
		g.Expect(s.has("first")).To(BeTrue())
		Check(t, s.create(s.Ctx, "second"))
		g.Expect(held).NotTo(Receive())
		hold.Release()
		Check(t, <-held)
		s.expectFired(t, "hold-reply", op)
	})
}

func TestFailRefusesOneCallInTheProtocolsWords(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		for _, failure := range []toxics.Failure{toxics.Conflict, toxics.ServerError} {
			trap := s.Gate.Fail(writes, failure)
			if s.noConflictOnCreate {
				failure = toxics.ServerError
			}
			g.Expect(s.failure(s.create(s.Ctx, "item"))).To(Equal(failure))
			g.Expect(s.has("item")).To(BeFalse())
			op := Must(trap.Done(s.Ctx))(t)
			g.Expect(op.Result.Outcome).To(Equal(history.Failed))
			s.expectFired(t, "fail", op)
		}
		Check(t, s.create(s.Ctx, "item"))
	})
}

func TestLoseReplyWaitsForACommit(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		Check(t, s.create(s.Ctx, "taken"))
		trap := s.Gate.LoseReply(writes)
		g.Expect(s.create(s.Ctx, "taken")).NotTo(Succeed())
		g.Expect(s.History(t).Faults()[0].Fired).To(BeNil())

		g.Expect(s.create(s.Ctx, "lost")).NotTo(Succeed())
		g.Expect(s.has("lost")).To(BeTrue())
		op := Must(trap.Done(s.Ctx))(t)
		g.Expect(*op.Result).To(And(HaveField("Committed", true), HaveField("Lost", true)))
		s.expectFired(t, "lost-reply", op)
		Check(t, s.create(s.Ctx, "next"))
	})
}

func runProbe(t *testing.T, site Site) (*fixtures.Server, fixtures.Endpoint) {
	Prepare(t, site.Runtime(), Probe)
	listen := Must(site.Reserve())(t)
	ready := func(context.Context) error { return echoes(listen.Local, silence) }
	return Must(site.Run(site.Ctx, fixtures.Operator{
		Name: "probe", Program: Probe, Args: []string{"count", "echo=" + listen.Address}, Ready: ready,
	}))(t), listen
}

func TestKillAfterKillsBeforeTheReply(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		victim, _ := runProbe(t, s.Site)
		trap := s.Gate.KillAfter(writes, victim)
		g.Expect(s.create(s.Ctx, "item")).NotTo(Succeed())
		g.Expect(victim.Running()).To(BeFalse())
		g.Expect(s.has("item")).To(BeTrue())
		s.expectFired(t, "crash", Must(trap.Done(s.Ctx))(t))
		Check(t, victim.Start(s.Ctx))
		Check(t, s.Err())
	})
}

func TestDelayLastsUntilReleased(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		const delay = 50 * time.Millisecond
		short := s.Gate.Delay(writes, delay)
		for _, name := range []string{"first", "second"} {
			began := time.Now()
			Check(t, s.create(s.Ctx, name))
			g.Expect(time.Since(began)).To(BeNumerically(">=", delay))
		}
		short.Release()

		long := s.Gate.Delay(writes, time.Hour)
		held := s.begin(s.Ctx, "third")
		s.expectFired(t, "delay", Must(long.Reached(s.Ctx))(t))
		long.Release()
		Check(t, <-held)
		Check(t, s.create(s.Ctx, "fourth"))
	})
}

func TestMatchPicksByClientPredicateAndCount(t *testing.T) {
	eachStore(t, func(_ *testing.T, g Gomega, s store) {
		s.Gate.Fail(toxics.Match{Client: "another"}, toxics.ServerError)
		s.Gate.Fail(toxics.Match{Commits: true, Nth: 2, Where: func(call history.Call) bool {
			return strings.Contains(history.ValueOf(call).String(), "odd")
		}}, toxics.Conflict)
		var refused []string
		for _, name := range []string{"odd1", "even2", "odd3", "even4", "odd5"} {
			if s.create(s.Ctx, name) != nil {
				refused = append(refused, name)
			}
		}
		g.Expect(refused).To(Equal([]string{"odd3"}))
	})
}

func TestTurnstilePacesALoop(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		turnstile := s.Gate.Turnstile(writes)
		last := s.Gate.Notice(toxics.Match{Commits: true, Nth: 4})
		go func() {
			for _, name := range []string{"a", "b", "c", "d"} {
				_ = s.create(s.Ctx, name)
			}
		}()
		Check(t, turnstile.Rounds(s.Ctx, 0))
		g.Expect(s.has("a")).To(BeFalse())
		Check(t, turnstile.Rounds(s.Ctx, 2))
		g.Expect([]bool{s.has("b"), s.has("c")}).To(Equal([]bool{true, false}))
		turnstile.Open()
		Must(last.Done(s.Ctx))(t)
		g.Expect(s.has("d")).To(BeTrue())
		g.Expect(s.History(t).Faults()).To(BeEmpty())
	})
}

func TestClosingTheGateEndsEveryWait(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		hold, unreached := s.Gate.Hold(writes), s.Gate.Hold(toxics.Match{Client: "another"})
		held := s.begin(s.Ctx, "item")
		Must(hold.Reached(s.Ctx))(t)
		s.Gate.Close()
		g.Expect(<-held).To(HaveOccurred())
		g.Expect(unreached.Reached(s.Ctx)).Error().To(MatchError("wait for another's call: the gate is closed"))
		g.Expect(s.has("item")).To(BeFalse())
	})
}

func TestEveryGateWorksInDocker(t *testing.T) {
	t.Parallel()
	NeedDocker(t)
	for _, open := range []func(*testing.T, string) store{etcdStore, kubernetesStore, postgresStore("cache_statement")} {
		s := open(t, "docker")
		s.Gate.LoseReply(writes)
		NewWithT(t).Expect(s.create(s.Ctx, "lost")).NotTo(Succeed())
		NewWithT(t).Expect(s.has("lost")).To(BeTrue())
		Check(t, s.create(s.Ctx, "next"))
	}
}

func TestFailEachLastsUntilReleased(t *testing.T) {
	eachStore(t, func(t *testing.T, g Gomega, s store) {
		trap := s.Gate.FailEach(writes, toxics.ServerError)
		for range 3 {
			g.Expect(s.failure(s.create(s.Ctx, "item"))).To(Equal(toxics.ServerError))
		}
		s.expectFired(t, "fail", Must(trap.Done(s.Ctx))(t))
		trap.Release()
		Check(t, s.create(s.Ctx, "item"))
	})
}
