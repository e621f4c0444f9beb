package racelab_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// absent is a user's own invariant: etcd never holds the key.
type absent struct{ Key string }

func (absent) Name() string { return "absent" }

func (a absent) Check(_ context.Context, h *history.History) (*invariants.Violation, error) {
	for e := range h.Changes(history.Etcd, a.Key) {
		return &invariants.Violation{Summary: a.Key + " was written", Evidence: []invariants.Evidence{{Event: e.Seq}}}, nil
	}
	return nil, nil
}

// busyLab returns a lab in which "writer" has put /written into m0.
func busyLab(t *testing.T, dir string) (*racelab.Lab, context.Context) {
	host := Host(t, "")
	Prepare(t, host.Runtime(), Etcd)
	ctx := Context(t)
	lab := Must(racelab.Start(ctx, racelab.Options{Name: "a/b/c", Seed: 7, Dir: dir, Host: host}))(t)
	t.Cleanup(func() { Check(t, lab.Close(ctx)) })
	member := Must(lab.Etcd(ctx, fixtures.EtcdOptions{}))(t).Members()[0]
	Must(Must(member.Client(ctx, "writer"))(t).Put(ctx, "/written", ""))(t)
	return lab, ctx
}

func TestCheckHealsAndJudgesTheStoredHistory(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab, ctx := busyLab(t, t.TempDir())
	Must(lab.Network.Cut(ctx, toxics.Between("writer", "m0")))(t)
	judgement := Must(lab.Check(ctx, invariants.EnoughWork{Commits: 1, Faults: 1}))(t)
	g.Expect(judgement).To(And(racelab.Hold(), Not(racelab.Violate("enough-work"))))

	Check(t, lab.Close(ctx))
	stored := Must(history.Load(lab.HistoryPath()))(t)
	g.Expect(invariants.Judge(ctx, stored)).To(Equal(judgement))
	g.Expect(stored.Header()).To(And(HaveField("Scenario", "a/b/c"), HaveField("Seed", int64(7))))
	g.Expect(stored.Faults()).To(ConsistOf(HaveField("Ended", Not(BeNil()))))
	g.Expect(filepath.Join(filepath.Dir(lab.HistoryPath()), "m0.log")).To(BeARegularFile())
}

func TestSecondCheckRepeatsItsVerdictAndTakesNoNewInvariant(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab, ctx := busyLab(t, "")
	for range 2 {
		g.Expect(lab.Check(ctx, absent{"/other"})).To(racelab.Hold())
	}
	judgement, err := lab.Check(ctx, absent{"/written"})
	g.Expect(err).To(MatchError(ContainSubstring("the history had ended when absent was required")))
	g.Expect(judgement.Verdict).To(Equal(invariants.Error))
}

func TestOwnInvariantIsViolatedWithEvidence(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab, ctx := busyLab(t, "")
	lab.Require(absent{"/other"})
	judgement := Must(lab.Check(ctx, absent{"/written"}))(t)
	g.Expect(judgement).To(And(racelab.Violate("absent"), Not(racelab.Violate("another")), Not(racelab.Hold())))
	g.Expect(racelab.Hold().FailureMessage(judgement)).To(ContainSubstring("/written was written"))
	Check(t, lab.Close(ctx))
	g.Expect(lab.HistoryPath()).NotTo(BeAnExistingFile())
}

func TestInvariantThatPanicsIsAnError(t *testing.T) {
	t.Parallel()
	lab, ctx := busyLab(t, "")
	judgement, err := lab.Check(ctx, faulty{})
	NewWithT(t).Expect(err).To(MatchError(HavePrefix("an invariant panicked: a bug")))
	NewWithT(t).Expect(judgement.Verdict).To(Equal(invariants.Error))
}

type faulty struct{ absent }

func (faulty) Check(context.Context, *history.History) (*invariants.Violation, error) { panic("a bug") }

func TestFaultThatNeverFiredIsInconclusive(t *testing.T) {
	t.Parallel()
	lab, ctx := busyLab(t, "")
	lab.Gate.Hold(toxics.Match{Client: "misspelt"})
	NewWithT(t).Expect(lab.Check(ctx, absent{"/other"})).To(And(
		HaveField("Verdict", invariants.Inconclusive), HaveField("Reason", ContainSubstring("hold misspelt's call"))))
}

func TestFullDiskIsAnError(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this test needs Linux's /dev/full")
	}
	dir := t.TempDir()
	Check(t, os.Symlink("/dev/full", filepath.Join(dir, "history.jsonl")))
	lab, ctx := busyLab(t, dir)
	judgement, err := lab.Check(ctx, absent{"/other"})
	NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("write the history"), ContainSubstring("no space left"))))
	NewWithT(t).Expect(judgement.Verdict).To(Equal(invariants.Error))
}
