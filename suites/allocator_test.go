package suites

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// A repair loop frees an address that is in use. See docs/races.md#allocator.
var allocatorRace = race{
	name: "allocator", kind: reference, needs: needing(etcd, referenceOperator("allocator")),
	subjects: []string{"map-cas", "quorum-read", "revision-check", "newer-service", "grace-passes", "single-txn", "txn-quorum"},
}

const (
	duplicate = "unique-allocation"
	contested = "192.0.2.7"
)

var _ = allocatorRace.schedule("stale-list", row{
	"map-cas": duplicate, "quorum-read": held, "revision-check": held, "newer-service": held,
	"grace-passes": duplicate, "single-txn": duplicate, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ips)
	a.start(ctx, a.leader, a.followers[0])
	a.writeOtherPool(ctx)

	s.by("%s is cut off from the other members", a.listed.Name())
	must(s.Network.Cut(ctx, toxics.Between(a.listed.Name(), a.etcd.Names()...)))
	Expect(a.member.CatchUp(ctx)).To(Succeed())

	s.by("Service a is created through the majority")
	Expect(a.ask(ctx, "create", "a", contested)).To(succeed())

	s.by("for three passes, repair reads the bitmap from the majority and the list from %s", a.listed.Name())
	Expect(a.listed.AwaitNoLeader(ctx)).To(Succeed())
	Expect(a.repair.Rounds(ctx, 3)).To(Succeed())

	a.askAgain(ctx, "b", contested)
})

var _ = allocatorRace.schedule("deposed-leader", row{
	"map-cas": duplicate, "quorum-read": held, "revision-check": held, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ports)
	a.start(ctx, a.followers[0], a.leader)
	Expect(a.ask(ctx, "create", "a", "30001")).To(succeed())
	Expect(a.listed.CatchUp(ctx)).To(Succeed())

	s.by("the leader, %s, is cut off, and the others elect a new one", a.listed.Name())
	must(s.Network.Cut(ctx, toxics.Between(a.listed.Name(), a.etcd.Names()...)))
	Expect(a.listed.AwaitNoLeader(ctx)).To(Succeed())
	Expect(a.member.CatchUp(ctx)).To(Succeed())
	a.writeOtherPool(ctx)

	s.by("Service a moves to port 30007")
	Expect(a.ask(ctx, "change", "a", "30007")).To(succeed())

	s.by("for three passes, repair reads the bitmap from the majority and the list from the old leader")
	Expect(a.repair.Rounds(ctx, 3)).To(Succeed())

	a.askAgain(ctx, "b", "30007")
})

var _ = allocatorRace.schedule("lagging-member", row{
	"map-cas": duplicate, "quorum-read": held, "revision-check": held, "newer-service": held,
	"grace-passes": held, "single-txn": duplicate, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ips)
	a.start(ctx, a.leader, a.followers[0])
	a.writeOtherPool(ctx)

	s.by("%s hears the other members 3 s late", a.listed.Name())
	late := append(toxics.OneWay(a.leader.Name(), a.listed.Name()), toxics.OneWay(a.followers[1].Name(), a.listed.Name())...)
	must(s.Network.Slow(ctx, late, 3*time.Second, 0))

	s.by("Service a is created")
	Expect(a.ask(ctx, "create", "a", contested)).To(succeed())

	s.by("one repair pass reads the bitmap from the leader and the list from %s", a.listed.Name())
	Expect(a.repair.Rounds(ctx, 1)).To(Succeed())

	a.askAgain(ctx, "b", contested)
})

var _ = allocatorRace.schedule("create-in-flight", row{
	"map-cas": duplicate, "quorum-read": duplicate, "revision-check": duplicate, "newer-service": duplicate,
	"grace-passes": held, "single-txn": held, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ips)
	a.start(ctx, a.leader, a.leader)
	a.writeOtherPool(ctx)

	s.by("the create of Service a is held before it writes the Service")
	write := s.Gate.Hold(toxics.Match{Client: "creator", Commits: true, Key: ips.Services + "a"})
	pending := a.user.Go(ctx, ips.request("create", "a", contested))
	must(write.Reached(ctx))

	s.by("another create finishes, and one repair pass runs")
	Expect(a.ask(ctx, "create", "other", "192.0.2.8")).To(succeed())
	Expect(a.repair.Rounds(ctx, 1)).To(Succeed())

	s.by("the create of Service a goes on")
	write.Release()
	Expect(<-pending).To(succeed())

	a.askAgain(ctx, "b", contested)
})

var _ = allocatorRace.schedule("late-release", row{
	"map-cas": duplicate, "quorum-read": duplicate, "revision-check": duplicate,
	"grace-passes": duplicate, "single-txn": held, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ips)
	a.start(ctx, a.leader, a.leader)
	a.writeOtherPool(ctx)
	Expect(a.ask(ctx, "create", "old", contested)).To(succeed())

	s.by("the delete of Service old is held before it clears the bit")
	clearing := s.Gate.Hold(toxics.Match{Client: "creator", Commits: true, Key: ips.Bitmap})
	pending := a.user.Go(ctx, ips.request("delete", "old", ""))
	must(clearing.Reached(ctx))

	s.by("three repair passes run")
	Expect(a.repair.Rounds(ctx, 3)).To(Succeed())
	a.askAgain(ctx, "a", contested)

	s.by("the delete goes on")
	clearing.Release()
	Expect(<-pending).To(succeed())

	a.askAgain(ctx, "b", contested)
})

var _ = allocatorRace.schedule("leak", row{
	"map-cas": held, "quorum-read": held, "revision-check": held, "newer-service": "leaks-freed",
	"grace-passes": held, "single-txn": held, "txn-quorum": held,
}, func(ctx context.Context, s *scene) {
	a := newAllocator(ctx, s, ips)
	a.start(ctx, a.leader, a.leader)
	s.Require(invariants.LeaksFreed{Pool: ips.Pool})
	Expect(a.ask(ctx, "create", "other", "192.0.2.8")).To(succeed())

	s.by("the creator is killed after its first write for Service a")
	crash := s.Gate.KillAfter(toxics.Match{Client: "creator", Commits: true}, a.creator)
	a.ask(ctx, "create", "a", contested)
	must(crash.Done(ctx))

	s.by("three repair passes run")
	Expect(a.repair.Rounds(ctx, 3)).To(Succeed())
})

// pool is one of the reference operator's two ranges of 32 addresses.
type pool struct {
	invariants.Pool
	name, prefix string
	first        int
}

var (
	ips   = pool{Pool: invariants.Pool{Services: "/services/ips/", Bitmap: "/ranges/ips"}, name: "ips", prefix: "192.0.2."}
	ports = pool{Pool: invariants.Pool{Services: "/services/ports/", Bitmap: "/ranges/ports"}, name: "ports", first: 30000}
)

func (p pool) request(verb, name, address string) workloads.Request {
	body := struct {
		Pool    string `json:"pool"`
		Name    string `json:"name"`
		Address string `json:"address,omitempty"`
	}{p.name, name, address}
	return workloads.Request{Verb: verb, Key: p.Services + name, Commits: true, Body: history.ValueOf(body)}
}

// churn returns a round that creates a Service on one of the pool's first
// addresses, and deletes the one that the writer made two rounds before.
func (p pool) churn(addresses int, users ...workloads.User) func(context.Context, workloads.Writer) {
	return func(ctx context.Context, w workloads.Writer) {
		user := users[w.Number%len(users)]
		user.Name = "writers"
		name := func(round int) string { return fmt.Sprintf("w%d-%d", w.Number, round) }
		user.Do(ctx, p.request("create", name(w.Round), fmt.Sprint(p.prefix, p.first+w.Rand.IntN(addresses))))
		if w.Round >= 2 {
			user.Do(ctx, p.request("delete", name(w.Round-2), ""))
		}
	}
}

func allocationInvariants(p invariants.Pool) []invariants.Invariant {
	return []invariants.Invariant{
		invariants.UniqueAllocation{Pool: p}, invariants.AllocationRecorded{Pool: p},
		invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: p.Services},
	}
}

// allocator is three etcd members, a creator, and a repair loop at a turnstile.
type allocator struct {
	*scene
	pool      pool
	etcd      *fixtures.Etcd
	leader    *fixtures.Member
	followers []*fixtures.Member
	// member serves all but repair's list, which listed serves.
	member, listed *fixtures.Member
	creator        *fixtures.Server
	user           workloads.User
	repair         *toxics.Turnstile
}

func newAllocator(ctx context.Context, s *scene, p pool) *allocator {
	a := &allocator{scene: s, pool: p, etcd: must(s.Etcd(ctx, fixtures.EtcdOptions{Members: 3}))}
	var err error
	a.leader, a.followers, err = a.etcd.Leader(ctx)
	Expect(err).NotTo(HaveOccurred())
	s.Require(allocationInvariants(p.Pool)...)
	return a
}

func (a *allocator) start(ctx context.Context, member, listed *fixtures.Member) {
	a.member, a.listed = member, listed
	// A pass is one attempt, written or not, and ends at the next read of the bitmap.
	a.repair = a.Gate.Turnstile(toxics.Match{Client: "repair", Verb: "get", Key: a.pool.Bitmap})
	a.creator, a.user = a.launch(ctx, "creator", member)
	a.launch(ctx, "repair", member, "--repair="+a.pool.name, "--list-etcd="+must(listed.Endpoint(ctx, "repair")).Address)
	Expect(a.repair.Rounds(ctx, 0)).To(Succeed())
}

func (a *allocator) launch(ctx context.Context, name string, member *fixtures.Member, args ...string) (*fixtures.Server, workloads.User) {
	args = append(args, "--subject="+a.subject, "--etcd="+must(member.Endpoint(ctx, name)).Address)
	return a.serve(ctx, fixtures.Operator{Name: name, Program: builtOperator(ctx, "allocator"), Args: args})
}

// writeOtherPool keeps writers at work where they cannot make repair conflict.
func (a *allocator) writeOtherPool(ctx context.Context) {
	other := ports
	if a.pool == ports {
		other = ips
	}
	a.write(ctx, 3, 60*time.Millisecond, other.churn(32, a.user))
	a.await(ctx, "the writers are at work", func(h *history.History) bool { return len(h.Contents(history.Etcd, other.Services)) > 0 })
	a.Require(allocationInvariants(other.Pool)...)
}

func (a *allocator) ask(ctx context.Context, verb, name, address string) history.Return {
	return a.user.Do(ctx, a.pool.request(verb, name, address))
}

// askAgain leaves it to the invariants to say whether the answer is right.
func (a *allocator) askAgain(ctx context.Context, name, address string) {
	a.by("Service %s asks for %s", name, address)
	Expect(a.ask(ctx, "create", name, address).Outcome).NotTo(Equal(history.Unknown))
}
