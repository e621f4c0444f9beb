package search_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/invariants"
)

// flawed makes six children, and leaves out the last after a fault on the one before.
func flawed() *fakerun.Runner {
	c, _ := exploretest.Config("", exploretest.ApplyDemo)
	return &fakerun.Runner{Config: c, Operator: func(s *fakerun.Step) {
		for _, name := range strings.Fields("a b c d e f") {
			if s.Make("ConfigMap "+name, "") && name == "e" {
				return
			}
		}
	}}
}

// watched lets a test look at each run before it is made.
type watched struct {
	*fakerun.Runner
	before func(ctx context.Context, r ledger.Request, signs ledger.Signs)
}

func (w watched) Run(ctx context.Context, r ledger.Request, dir string, signs ledger.Signs) ledger.Record {
	w.before(ctx, r, signs)
	return w.Runner.Run(ctx, r, dir, signs)
}

func run(ctx context.Context, t *testing.T, r watched, runs *ledger.Ledger, options search.Options) judge.Report {
	if r.before == nil {
		r.before = func(context.Context, ledger.Request, ledger.Signs) {}
	}
	report, err := search.Run(ctx, judge.New(r.Policy("crash"), runs), runs, r, options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return report
}

func count(report judge.Report, verdict invariants.Verdict) (n int) {
	for _, e := range report.Entries {
		if e.Verdict == verdict {
			n++
		}
	}
	return n
}

func TestAFindingIsToldOnceAsSoonAsItIsConfirmed(t *testing.T) {
	g := NewWithT(t)
	var progress strings.Builder
	report := run(t.Context(), t, watched{Runner: flawed()}, &ledger.Ledger{}, search.Options{
		Progress: &progress, Confirmed: func(f judge.Finding) string { return "found: " + f.Summary },
	})
	g.Expect(report.Findings).To(HaveLen(1))
	g.Expect(strings.Count(progress.String(), "found: ")).To(Equal(1))
	g.Expect(progress.String()).To(And(
		HavePrefix("w: 3 runs without a fault\n"), ContainSubstring("w: plans with one fault or situation: 6\n"), ContainSubstring("6 plans done, 0 left; findings so far: 1\n")))
}

func TestPlansKeepToTheLanesUnlessTheyOnlyWait(t *testing.T) {
	for waits, want := range map[bool]int32{false: 2, true: 6} {
		synctest.Test(t, func(t *testing.T) {
			var now, most atomic.Int32
			run(t.Context(), t, watched{flawed(), func(_ context.Context, r ledger.Request, signs ledger.Signs) {
				if r.Why != ledger.Fault {
					return
				}
				if now.Add(1); waits {
					signs.Waits()
				}
				time.Sleep(time.Second)
				most.CompareAndSwap(0, now.Load())
				time.Sleep(time.Second)
				now.Add(-1)
			}}, &ledger.Ledger{}, search.Options{})
			NewWithT(t).Expect(most.Load()).To(Equal(want))
		})
	}
}

func TestADoubtStartsTheReplaysEarlyAndDecidesNothing(t *testing.T) {
	// Each run takes a second. One in doubt takes five, and so does each replay of the flaw.
	timeToFinding := func(doubted string) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			g, r, began := NewWithT(t), flawed(), time.Now()
			report := run(t.Context(), t, watched{r, func(_ context.Context, r ledger.Request, signs ledger.Signs) {
				time.Sleep(time.Second)
				if len(r.Plan.Faults) == 0 || r.Why == ledger.Locate {
					return
				}
				name := r.Plan.Faults[0].Call.Name
				if name == doubted && signs.Doubts != nil {
					signs.Doubts(1)
				}
				if name == "e" {
					time.Sleep(4 * time.Second)
				}
			}}, &ledger.Ledger{}, search.Options{Confirmed: func(judge.Finding) string {
				took = time.Since(began)
				return ""
			}})
			g.Expect(report.Findings).To(ConsistOf(HaveField("Entries", ConsistOf(HaveField("Reproduced.Hits", judge.Replays)))))
			g.Expect(count(report, invariants.Held)).To(Equal(5))
			if doubted != "a" {
				g.Expect(r.Made(ledger.Replay)).To(HaveLen(judge.Replays), "none is made twice")
			}
		})
		return took
	}
	g, untold := NewWithT(t), timeToFinding("")
	g.Expect(timeToFinding("e")).To(Equal(untold - 4*time.Second))
	g.Expect(timeToFinding("a")).To(BeNumerically(">=", untold), "a doubt that passes")
}

func TestDoubtsThatPassAreFollowedOneAtATimeAndOnlyAFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := flawed()
		r.Operator = func(s *fakerun.Step) {
			for name := range strings.FieldsSeq("a b c d e f g h i j k l") {
				s.Make("ConfigMap "+name, "")
			}
		}
		var now, most atomic.Int32
		report := run(t.Context(), t, watched{r, func(_ context.Context, r ledger.Request, signs ledger.Signs) {
			if signs.Doubts != nil {
				signs.Doubts(1)
				time.Sleep(2 * time.Second)
			} else if r.Why == ledger.Replay {
				now.Add(1)
				time.Sleep(time.Second / 2)
				most.CompareAndSwap(0, now.Load())
			}
		}}, &ledger.Ledger{}, search.Options{})
		g := NewWithT(t)
		g.Expect(count(report, invariants.Held)).To(Equal(12))
		g.Expect(most.Load()).To(BeEquivalentTo(judge.Replays))
		g.Expect(r.Made(ledger.Replay)).To(HaveLen(3 * judge.Replays))
	})
}

func TestABudgetCutsPlansButNoRunWithoutAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewWithT(t), flawed()
		slow := watched{r, func(ctx context.Context, _ ledger.Request, _ ledger.Signs) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		}}
		report := run(t.Context(), t, slow, &ledger.Ledger{}, search.Options{Budget: time.Second})
		g.Expect(r.Made(ledger.Reference)).To(HaveLen(3))
		g.Expect(report.Entries).To(And(HaveLen(6), HaveEach(HaveField("IsPending()", true))))
		g.Expect(report.Problems).To(ConsistOf(HaveField("Summary", HavePrefix("no plan ran"))))

		report = run(t.Context(), t, slow, &ledger.Ledger{}, search.Options{Budget: 150 * time.Second})
		g.Expect(count(report, invariants.Held)).To(Equal(2))
		g.Expect(report.Problems).To(BeEmpty())
		g.Expect(report.Left.String()).To(Equal("4 plans left, which would take about 2 min"), "two took a minute")
	})
}

func TestTheEndOfABudgetGoesOnlyToAPlanThatAPassNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := flawed()
		report := run(t.Context(), t, watched{r, func(_ context.Context, r ledger.Request, _ ledger.Signs) {
			if r.Why.HasNoFault() {
				time.Sleep(25 * time.Second)
			}
		}}, &ledger.Ledger{}, search.Options{Budget: 30 * time.Second})
		NewWithT(t).Expect(r.Made(ledger.Fault)).To(HaveLen(1))
		NewWithT(t).Expect(report.Problems).To(BeEmpty())
	})
}

// twoWorkloads has a long one first in its config, and then a short one.
func twoWorkloads() *fakerun.Runner {
	r := flawed()
	r.Operator = func(s *fakerun.Step) { s.Make("ConfigMap "+s.Request.Plan.Workload, fmt.Sprint("step: ", s.Number)) }
	long, _ := exploretest.Config("", exploretest.ApplyDemo, exploretest.ResizeDemo)
	r.Config.Workloads = []config.Workload{{Name: "long", Steps: long.Workloads[0].Steps}, r.Config.Workloads[0]}
	return r
}

func TestTheSmallestWorkloadStartsUpAloneAndHasPlansWhileOthersAreLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var began sync.Map
		start := time.Now()
		run(t.Context(), t, watched{twoWorkloads(), func(_ context.Context, r ledger.Request, signs ledger.Signs) {
			began.LoadOrStore(fmt.Sprint(r.Plan.Workload, " ", r.Why), time.Since(start))
			time.Sleep(time.Second)
			signs.Waits()
			time.Sleep(time.Duration(len(r.Plan.Steps)) * time.Minute)
		}}, &ledger.Ledger{}, search.Options{})
		for run, want := range map[string]time.Duration{"w reference": 0, "long reference": time.Second, "w fault": time.Minute + time.Second} {
			got, _ := began.Load(run)
			NewWithT(t).Expect(got).To(Equal(want), run)
		}
	})
}

func TestNoNewPlanTakesALaneFromTheRunsThatConfirmAFinding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := flawed()
		r.Operator = func(s *fakerun.Step) {
			for _, name := range strings.Fields("a b c d e f") {
				if s.Make("ConfigMap "+name, "") && name == "a" {
					return
				}
			}
		}
		var confirming, ahead atomic.Int32
		run(t.Context(), t, watched{r, func(_ context.Context, r ledger.Request, _ ledger.Signs) {
			if slices.Contains([]ledger.Purpose{ledger.Witness, ledger.Replay}, r.Why) {
				confirming.Add(1)
				defer confirming.Add(-1)
				time.Sleep(time.Minute)
			} else if r.Why == ledger.Fault {
				ahead.Add(confirming.Load())
				time.Sleep(time.Second + time.Duration(r.ID[len(r.ID)-1])*time.Millisecond)
			}
		}}, &ledger.Ledger{}, search.Options{})
		NewWithT(t).Expect(r.Made(ledger.Fault)).To(HaveLen(6))
		NewWithT(t).Expect(ahead.Load()).To(BeZero())
	})
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	NewWithT(t).Expect(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	})).To(Succeed())
	return files
}

func TestASearchGoesOnAfterAnyInterruption(t *testing.T) {
	whole := &ledger.Ledger{}
	want := run(t.Context(), t, watched{Runner: flawed()}, whole, search.Options{})
	for at := range int32(whole.Len()) {
		g, dir := NewWithT(t), t.TempDir()
		ctx, interrupt := context.WithCancel(t.Context())
		var begun atomic.Int32
		run(ctx, t, watched{flawed(), func(context.Context, ledger.Request, ledger.Signs) {
			if begun.Add(1) > at {
				interrupt()
			}
		}}, ledger.New(dir), search.Options{})
		interrupt()

		stored := contents(t, dir)
		runs, err := ledger.Open(t.Context(), dir)
		g.Expect(err).NotTo(HaveOccurred())
		kept := runs.Len()
		begun.Store(0)
		got := run(t.Context(), t, watched{flawed(), func(context.Context, ledger.Request, ledger.Signs) { begun.Add(1) }}, runs, search.Options{})
		g.Expect(got.Findings).To(ConsistOf(And(HaveField("ID", want.Findings[0].ID), HaveField("IsConfirmed", true))), "after %d runs", at)
		g.Expect(count(got, invariants.Held)).To(Equal(count(want, invariants.Held)))
		g.Expect(kept+int(begun.Load())).To(Equal(runs.Len()), "no run that had ended is made again")
		now := contents(t, dir)
		for path, text := range stored {
			g.Expect(now).To(HaveKeyWithValue(path, text), "no record is rewritten")
		}
	}
}

func TestARunThatCannotBeMadeIsAProblemAndIsMadeAgainLater(t *testing.T) {
	g, r, dir := NewWithT(t), flawed(), t.TempDir()
	runs := ledger.New(dir)
	report, err := search.Run(t.Context(), judge.New(r.Policy("crash"), runs), runs, broken{r}, search.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Problems).To(ConsistOf(HaveField("Summary", "w/crash/1, w/crash/2, w/crash/3 and 3 more: error: no disk")))

	runs, err = ledger.Open(t.Context(), dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run(t.Context(), t, watched{Runner: r}, runs, search.Options{}).Problems).To(BeEmpty())
}

// broken can make no run of a plan.
type broken struct{ *fakerun.Runner }

func (b broken) Run(ctx context.Context, r ledger.Request, dir string, signs ledger.Signs) ledger.Record {
	if r.Why == ledger.Fault {
		return ledger.Record{Ended: ledger.Failed, Reason: "no disk"}
	}
	return b.Runner.Run(ctx, r, dir, signs)
}
