package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/examples/seats/booking"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// seatsStayTaken is this service's own invariant: no seat changes hands.
type seatsStayTaken struct{}

func (seatsStayTaken) Name() string { return "seats-stay-taken" }

func (seatsStayTaken) Check(_ context.Context, h *history.History) (*invariants.Violation, error) {
	booked := map[string]*history.Event{}
	for e := range h.Changes(history.Etcd, booking.Prefix) {
		if first, taken := booked[e.Change.Key]; taken && first.Change.Value.String() != e.Change.Value.String() {
			return &invariants.Violation{
				Summary: fmt.Sprintf("%s went from %s to %s.", e.Change.Key, first.Change.Value, e.Change.Value),
				Evidence: []invariants.Evidence{
					{Event: first.Seq, Text: "the seat is booked"}, {Event: e.Seq, Text: "it is booked again"},
				},
			}, nil
		}
		booked[e.Change.Key] = e
	}
	return nil, nil
}

// Two offices see the same seat free, and the first one's write is slow.
func TestTwoOfficesBookAtOnce(t *testing.T) {
	for checkThenPut, verdict := range map[bool]types.GomegaMatcher{true: racelab.Violate("seats-stay-taken"), false: racelab.Hold()} {
		t.Run(fmt.Sprint("checkThenPut=", checkThenPut), func(t *testing.T) {
			g, ctx := NewWithT(t), t.Context()
			lab, err := racelab.Start(ctx, racelab.Options{})
			g.Expect(err).NotTo(HaveOccurred())
			defer func() { g.Expect(lab.Close(ctx)).To(Succeed()) }()
			etcd, err := lab.Etcd(ctx, fixtures.EtcdOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			office := func(name string) booking.Office {
				client, err := etcd.Members()[0].Client(ctx, name)
				g.Expect(err).NotTo(HaveOccurred())
				return booking.Office{Etcd: client, CheckThenPut: checkThenPut}
			}
			north, south := office("north"), office("south")

			slow := lab.Gate.Hold(toxics.Match{Client: "north", Commits: true})
			ada := make(chan error, 1)
			go func() {
				_, err := north.Book(ctx, "ada")
				ada <- err
			}()
			g.Expect(slow.Reached(ctx)).Error().NotTo(HaveOccurred())
			g.Expect(south.Book(ctx, "grace")).To(Equal("/seats/1"))
			slow.Release()
			g.Expect(<-ada).To(Succeed())

			g.Expect(lab.Check(ctx, seatsStayTaken{})).To(verdict)
		})
	}
}

// built returns the config, beside the program.
func built(t *testing.T, file string, edits ...string) string {
	g, dir := NewWithT(t), t.TempDir()
	output, err := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(dir, "bin", "seats"), ".").CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
	text, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	config := filepath.Join(dir, "racelab.yaml")
	g.Expect(os.WriteFile(config, []byte(strings.NewReplacer(edits...).Replace(string(text))), 0o600)).To(Succeed())
	return config
}

func TestNoFaultHarmsTheService(t *testing.T) {
	g := NewWithT(t)
	result, err := explore.Run(t.Context(), explore.Options{Config: built(t, "racelab.yaml")})
	g.Expect(result, err).To(explore.FindNothing())
	for _, plan := range []string{"crash/2", "lost-reply/2", "failed-write/2", "failed-read/2", "partition/2", "overlap/1"} {
		g.Expect(result.Scenarios).To(ContainElement(And(HaveField("ID", "two-guests/"+plan), HaveField("Verdict", invariants.Held))))
	}
}

func TestOverlappedBookingsShowTheBug(t *testing.T) {
	result, err := explore.Run(t.Context(), explore.Options{Config: built(t, "racelab.yaml", "env: {", "env: {BUG: check-then-put, "), Patterns: []string{"overlap"}})
	NewWithT(t).Expect(result.Findings, err).To(ContainElement(And(HaveField("Check", "matches-reference"), HaveField("Summary", ContainSubstring("/seats/2 is missing")))))
}

func TestAStaleMemberShowsOnlyTheBug(t *testing.T) {
	t.Parallel()
	t.Run("sound", func(t *testing.T) {
		t.Parallel()
		g := NewWithT(t)
		result, err := explore.Run(t.Context(), explore.Options{Config: built(t, "racelab-members.yaml"), Strict: true})
		g.Expect(result, err).To(explore.FindNothing())
		for _, fault := range []string{"leader is killed", "leader is paused", "leader is cut off", "and serves the operator's list", "upgraded one by one"} {
			g.Expect(result.Scenarios).To(ContainElement(And(HaveField("Observations", ContainElement(ContainSubstring(fault))), HaveField("Verdict", invariants.Held))))
		}
	})
	t.Run("stale-read", func(t *testing.T) {
		t.Parallel()
		g, out := NewWithT(t), t.TempDir()
		config := built(t, "racelab-members.yaml", "env: {", "env: {BUG: stale-read, ")
		result, err := explore.Replay(t.Context(), "stale-member.yaml", explore.Options{Config: config, Out: out})
		g.Expect(result.Findings, err).To(ConsistOf(And(HaveField("String()", ContainSubstring("/seats/2 is missing")), HaveField("Source.Function", HaveSuffix("Book")))))
		g.Expect(os.ReadFile(filepath.Join(result.Findings[0].Dir, "history.html"))).To(ContainSubstring("when the cluster is at revision"))
	})
}
