package toxics_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// silence is how long a test listens for something that must not come. A slow
// machine can only make such a check miss a fault, never fail a sound one.
const silence = 200 * time.Millisecond

// wire is a link on which "a" dials "b", with both ends in the test's hands.
type wire struct {
	Site
	entrance string
	exit     net.Listener
}

func newWire(t *testing.T, site Site) wire {
	exit := Must(site.Listen(site.Ctx))(t)
	return wire{site, Must(site.Link(site.Ctx, "a", "b", exit.Addr().String()))(t).Local, exit}
}

func (w wire) connect(t *testing.T) (a, b net.Conn) {
	a = Must(net.Dial("tcp", w.entrance))(t)
	b = Must(w.exit.Accept())(t)
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return a, b
}

// carry sends size bytes, and returns once they have arrived unchanged.
func carry(from, to net.Conn, size int, patience time.Duration) error {
	sent, got := bytes.Repeat([]byte("x"), size), make([]byte, size)
	if _, err := from.Write(sent); err != nil {
		return err
	}
	_ = to.SetReadDeadline(time.Now().Add(patience))
	if _, err := io.ReadFull(to, got); err != nil || bytes.Equal(got, sent) {
		return err
	}
	return io.ErrNoProgress
}

func (w wire) prove(t *testing.T) (a, b net.Conn) {
	t.Helper()
	a, b = w.connect(t)
	Check(t, carry(a, b, 1, Patience))
	Check(t, carry(b, a, 1, Patience))
	return a, b
}

func TestCutBitesAndHeals(t *testing.T) {
	t.Parallel()
	EachRuntime(t, func(t *testing.T, runtime string) {
		g := NewWithT(t)
		w, bystander := newWire(t, NewSite(t, runtime)), newWire(t, NewSite(t, runtime))
		a, b := w.prove(t)
		cut := Must(w.Network.Cut(w.Ctx, toxics.Between("a", "b")))(t)
		g.Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
		g.Expect(carry(b, a, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
		late, lateExit := w.connect(t)
		g.Expect(carry(late, lateExit, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
		bystander.prove(t)

		Check(t, cut.Heal(w.Ctx))
		Check(t, cut.Heal(w.Ctx))
		g.Expect(carry(a, b, 1, Patience)).To(MatchError(closed, "closed"), "a stream with a hole in it must not go on")
		w.prove(t)
		g.Expect(w.History(t).Faults()).To(ConsistOf(And(
			HaveField("Planned.Fault.Text", "cut a ↔ b"), HaveField("Fired", Not(BeNil())), HaveField("Ended", Not(BeNil())))))
	})
}

func TestCutHidesACloseUntilItHeals(t *testing.T) {
	t.Parallel()
	g, w := NewWithT(t), newWire(t, NewSite(t, ""))
	read := func(conn net.Conn, patience time.Duration) error {
		Check(t, conn.SetReadDeadline(time.Now().Add(patience)))
		return errorOf(conn.Read(make([]byte, 1)))
	}
	client, server := w.prove(t)
	otherClient, otherServer := w.prove(t)
	cut := Must(w.Network.Cut(w.Ctx, toxics.Between("a", "b")))(t)
	Check(t, client.Close())
	Check(t, otherServer.Close())
	for _, end := range []net.Conn{server, otherClient} {
		g.Expect(read(end, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	}
	Check(t, cut.Heal(w.Ctx))
	for _, end := range []net.Conn{server, otherClient} {
		g.Expect(read(end, Patience)).To(MatchError(closed, "closed"))
	}
	w.prove(t)
}

func closed(err error) bool { return err != nil && !os.IsTimeout(err) }

func TestOneWayCutLeavesTheOtherWay(t *testing.T) {
	t.Parallel()
	w := newWire(t, NewSite(t, ""))
	for _, path := range []toxics.Path{{From: "a", To: "b"}, {From: "b", To: "a"}} {
		ends := map[string]net.Conn{}
		ends["a"], ends["b"] = w.prove(t)
		Must(w.Network.Cut(w.Ctx, toxics.Paths{path}))(t)
		NewWithT(t).Expect(carry(ends[path.From], ends[path.To], 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
		Check(t, carry(ends[path.To], ends[path.From], 1, Patience))
		Check(t, w.Network.Heal(w.Ctx))
	}
	w.prove(t)
}

func TestOverlappingCutsHealApart(t *testing.T) {
	t.Parallel()
	w := newWire(t, NewSite(t, ""))
	first := Must(w.Network.Cut(w.Ctx, toxics.Between("a", "b")))(t)
	second := Must(w.Network.Cut(w.Ctx, toxics.OneWay("a", "b")))(t)
	Check(t, first.Heal(w.Ctx))
	a, b := w.connect(t)
	NewWithT(t).Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	Check(t, second.Heal(w.Ctx))
	w.prove(t)
}

func TestLatencyHoldsDataAndHealingDeliversIt(t *testing.T) {
	t.Parallel()
	w := newWire(t, NewSite(t, ""))
	a, b := w.prove(t)
	slow := Must(w.Network.Slow(w.Ctx, toxics.OneWay("a", "b"), time.Hour, 0))(t)
	NewWithT(t).Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	Check(t, carry(b, a, 1, Patience))
	Check(t, slow.Heal(w.Ctx))
	Check(t, b.SetReadDeadline(time.Now().Add(Patience)))
	Must(io.ReadFull(b, make([]byte, 1)))(t)
	Check(t, carry(a, b, 1, Patience))
}

func TestACutOfASlowLinkHealsApartFromTheLatency(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	w := newWire(t, NewSite(t, ""))
	slow := Must(w.Network.Slow(w.Ctx, toxics.OneWay("a", "b"), time.Hour, 0))(t)
	a, b := w.connect(t)
	Check(t, carry(b, a, 1, Patience))
	const held = 2 // Any new toxic makes toxiproxy let go of the first.
	for range held {
		g.Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	}
	cut := Must(w.Network.Cut(w.Ctx, toxics.OneWay("a", "b")))(t)
	Check(t, b.SetReadDeadline(time.Now().Add(Patience)))
	g.Expect(io.ReadFull(b, make([]byte, held))).To(Equal(held), "no data may be left in front of the cut")
	g.Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	Check(t, cut.Heal(w.Ctx))
	a, b = w.connect(t)
	g.Expect(carry(a, b, 1, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	Check(t, slow.Heal(w.Ctx))
	w.prove(t)
}

func TestJitterSpreadsTheLatency(t *testing.T) {
	t.Parallel()
	// A quarter of the delays are over one and a half times the latency.
	const latency, connections = 500 * time.Millisecond, 80
	w := newWire(t, NewSite(t, ""))
	Must(w.Network.Slow(w.Ctx, toxics.OneWay("a", "b"), latency, latency))(t)
	delays := make([]time.Duration, connections)
	var senders errgroup.Group
	for i := range delays {
		a, b := w.connect(t)
		senders.Go(func() error {
			defer func(began time.Time) { delays[i] = time.Since(began) }(time.Now())
			return carry(a, b, 1, Patience)
		})
	}
	Check(t, senders.Wait())
	NewWithT(t).Expect(slices.Max(delays)).To(BeNumerically(">", latency*3/2))
}

func TestThrottleBitesAndHeals(t *testing.T) {
	t.Parallel()
	const size = 150_000 // which takes longer than Patience at 1 kB/s
	g := NewWithT(t)
	w := newWire(t, NewSite(t, ""))
	a, b := w.prove(t)
	throttle := Must(w.Network.Throttle(w.Ctx, toxics.OneWay("a", "b"), 1))(t)
	g.Expect(carry(a, b, size, silence)).To(MatchError(os.IsTimeout, "a timeout"))
	Check(t, b.SetReadDeadline(time.Now().Add(Patience)))
	Must(io.ReadFull(b, make([]byte, 1)))(t) // It trickles, and is no cut.
	Check(t, throttle.Heal(w.Ctx))
	a, b = w.prove(t)
	Check(t, carry(a, b, size, Patience))
}

func TestResetBitesAndHeals(t *testing.T) {
	t.Parallel()
	w := newWire(t, NewSite(t, ""))
	a, b := w.prove(t)
	reset := Must(w.Network.Reset(w.Ctx, toxics.Between("a", "b")))(t)
	NewWithT(t).Expect(carry(a, b, 1, Patience)).To(MatchError(closed, "closed"))
	a, b = w.connect(t)
	NewWithT(t).Expect(carry(a, b, 1, Patience)).To(MatchError(closed, "closed"))
	Check(t, reset.Heal(w.Ctx))
	w.prove(t)
}

func TestBadNetworkFaultsAreRefusedAndNotPlanned(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	w := newWire(t, NewSite(t, ""))
	both := toxics.Between("a", "b")
	g.Expect(w.Network.Cut(w.Ctx, toxics.Between("a", "c"))).Error().To(MatchError(`no link joins "a" and "c"`))
	g.Expect(w.Network.Cut(w.Ctx, toxics.Between("a"))).Error().To(MatchError(ContainSubstring("at least one path")))
	g.Expect(w.Network.Slow(w.Ctx, both, time.Microsecond, 0)).Error().To(MatchError(ContainSubstring("at least 1ms")))
	g.Expect(w.Network.Throttle(w.Ctx, both, 0)).Error().To(MatchError(ContainSubstring("at least 1")))
	g.Expect(w.History(t).Faults()).To(BeEmpty())
}
