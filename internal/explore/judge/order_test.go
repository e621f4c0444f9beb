package judge_test

import (
	"fmt"
	"math/rand"
	"slices"
	"testing"
	"testing/quick"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
)

// struck tells the plans with one fault on a call, in the order in which they ran.
func struck(r *fakerun.Runner) (order []string) {
	for _, made := range r.Made(ledger.Fault) {
		if faults := made.Plan.Faults; len(faults) == 1 && faults[0].Call != nil {
			order = append(order, made.Plan.Patterns()+" "+faults[0].Call.Name)
		}
	}
	return order
}

// withWorkloads gives the runner one for each list of sizes, named w1, w2 and so on.
func withWorkloads(r *fakerun.Runner, sizes ...[]int) *fakerun.Runner {
	r.Config.Workloads = nil
	for i, list := range sizes {
		r.Config.Workloads = append(r.Config.Workloads, config.Workload{Name: fmt.Sprint("w", i+1), Steps: resizer(nil, list...).Config.Workloads[0].Steps})
	}
	return r
}

func TestUnlikePlansComeFirst(t *testing.T) {
	x := explore(t, resizer([]string{"Pod a", "Pod b", "Secret c"}, 1), "crash", "lost-reply")
	NewWithT(t).Expect(struck(x.Runner)).To(Equal([]string{"crash a", "lost-reply a", "crash c", "lost-reply c", "crash b", "lost-reply b"}))
}

func TestWhatIsMostAtStakeComesFirstAndBookkeepingLast(t *testing.T) {
	x := explore(t, resizer([]string{"ControllerRevision a", "ConfigMap b", "ConfigMap c", "Secret d"}, 1), "crash", "lost-reply")
	NewWithT(t).Expect(struck(x.Runner)).To(Equal([]string{"crash d", "lost-reply d", "crash b", "lost-reply b", "crash c", "lost-reply c", "crash a", "lost-reply a"}))
}

func TestASlowPatternHasItsTurnAndThenFewer(t *testing.T) {
	x := explore(t, resizer([]string{"Pod a", "Secret b", "Job c"}, 1), "outage", "crash")
	var order []string
	for _, r := range x.Made(ledger.Fault) {
		if r.Plan.Faults[0].Call != nil { // The fake strikes no whole link.
			order = append(order, r.Plan.Patterns())
		}
	}
	NewWithT(t).Expect(order[:5]).To(Equal([]string{"crash", "outage", "crash", "crash", "outage"}))
}

func TestAFaultOnAWholeProgramIsANewSortInEachStep(t *testing.T) {
	r := resizer(nil, 1, 2, 3, 4)
	r.Operator = func(s *fakerun.Step) {
		if !s.Make("Pod a", fmt.Sprint("step: ", s.Number)) {
			s.Fire()
		}
	}
	x := explore(t, r, "crash", "slow-passes")
	var order []string
	for _, r := range x.Made(ledger.Fault) {
		order = append(order, fmt.Sprint(r.Plan.Patterns(), " ", r.Plan.Faults[0].Step))
	}
	NewWithT(t).Expect(order[:6]).To(Equal([]string{"crash 1", "slow-passes 2", "crash 2", "crash 3", "slow-passes 3", "crash 4"}))
}

func TestAPatternGoesRoundTheStepsAndBeginsWithADeletion(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		for _, child := range [][]string{{"Pod a", "Job b"}, {"Secret c", "StatefulSet d"}, {"Deployment e", "DaemonSet f"}}[s.Number-1] {
			s.Make(child, "")
		}
	}, exploretest.ApplyDemo, exploretest.ResizeDemo, exploretest.DeleteDemo), "crash")
	var steps []int
	for _, r := range x.Made(ledger.Fault) {
		steps = append(steps, r.Plan.Faults[0].Step)
	}
	NewWithT(t).Expect(steps).To(Equal([]int{3, 1, 2, 3, 1, 2}))
}

func TestAWriteInAnotherStepGoesAheadOfItsRepeatInThisOne(t *testing.T) {
	x := explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
		for n := range 3 {
			s.Make("Secret a", fmt.Sprintf("n: %d%d", s.Number, n))
		}
	}, exploretest.ApplyDemo, exploretest.ResizeDemo), "crash")
	var order []string
	for _, r := range x.Made(ledger.Fault) {
		if f := r.Plan.Faults[0]; f.Call.Verb == "update" {
			order = append(order, fmt.Sprint("step ", f.Step, ", number ", f.Call.Occurrence))
		}
	}
	NewWithT(t).Expect(order[:2]).To(ConsistOf("step 1, number 1", "step 2, number 1"))
}

func TestASortOfPlanThatLedToSomethingNewGoesOn(t *testing.T) {
	for isNew, want := range map[bool]string{true: "crash b", false: "crash c"} {
		x := explore(t, runner("", func(s *fakerun.Step) {
			for _, child := range []string{"Pod a", "Pod b", "ConfigMap c"} {
				if s.Make(child, "") && isNew {
					s.Put(operator, child, "repaired: 1")
					s.Put(operator, child, "")
				}
			}
		}), "crash")
		NewWithT(t).Expect(struck(x.Runner)[:2]).To(Equal([]string{"crash a", want}))
	}
}

func TestACallThatOnePlanHasWaitedForInVainComesLast(t *testing.T) {
	for comes, want := range map[bool]int{true: 1, false: 3} {
		x := explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
			if comes {
				s.Make("Pod a", "")
			} else {
				s.Put(operator, "Pod a", "")
			}
			s.Make("Secret b", "")
		}), "crash", "lost-reply")
		NewWithT(t).Expect(slices.Index(struck(x.Runner), "lost-reply a")).To(Equal(want))
	}
}

func TestTheLastRepeatOfAWriteWhoseCountVariesComesLast(t *testing.T) {
	for varies, want := range map[bool]string{true: "crash a", false: "crash b"} {
		x := explore(t, runner("", func(s *fakerun.Step) {
			if s.Make("Secret a", "n: 0"); varies && s.Request.Why == ledger.Reference && s.Request.N == 2 {
				s.Make("Secret a", "n: 9")
			}
			s.Make("Secret a", "n: 1")
			s.Make("Secret a", "n: 2")
			s.Make("ControllerRevision b", "")
		}), "crash")
		NewWithT(t).Expect(struck(x.Runner)).To(HaveExactElements("crash a", "crash a", HavePrefix("crash"), want))
	}
}

func TestThePlansAndTheirVerdictsDoNotDependOnTheOrderOfTheRuns(t *testing.T) {
	inOrder := func(pick func([]*ledger.Request) *ledger.Request) (lines []string) {
		r := withWorkloads(resizer([]string{"Pod a", "ConfigMap b"}), []int{1, 2, 3}, []int{1}, []int{1, 2})
		runs := &ledger.Ledger{}
		return told(r.SupplyBy(judge.New(r.Policy("crash"), runs), runs, pick))
	}
	want := inOrder(func(lacks []*ledger.Request) *ledger.Request { return lacks[0] })
	NewWithT(t).Expect(quick.Check(func(seed int64) bool {
		random := rand.New(rand.NewSource(seed))
		return slices.Equal(want, inOrder(func(lacks []*ledger.Request) *ledger.Request { return lacks[random.Intn(len(lacks))] }))
	}, &quick.Config{MaxCount: 8, Rand: rand.New(rand.NewSource(1))})).To(Succeed())
}

func TestTheFirstSuspicionIsReplayedWhileTheWitnessesAreHeard(t *testing.T) {
	g, r, runs := NewWithT(t), runner("", provision(true)), &ledger.Ledger{}
	j := judge.New(r.Policy("crash"), runs)
	report := r.SupplyBy(j, runs, func(lacks []*ledger.Request) *ledger.Request {
		if at := slices.IndexFunc(lacks, func(r *ledger.Request) bool { return r.Why != ledger.Witness }); at >= 0 {
			return lacks[at]
		}
		return nil
	})
	g.Expect(report.Findings).To(BeEmpty())
	g.Expect(r.Made(ledger.Replay)).To(HaveLen(judge.Replays))
	made := runs.Len()
	g.Expect(r.Supply(j, runs).Findings).To(ConsistOf(HaveField("IsConfirmed", true)))
	g.Expect(runs.Len()-made).To(Equal(len(r.Made(ledger.Witness))), "only the witnesses were lacking")
}

// cutAfter ends a search when it has run so many plans, and those that it has asked for besides.
func cutAfter(r *fakerun.Runner, plans int, patterns ...string) judge.Report {
	runs := &ledger.Ledger{}
	return r.SupplyBy(judge.New(r.Policy(patterns...), runs), runs, func(lacks []*ledger.Request) *ledger.Request {
		if len(r.Made(ledger.Fault)) < plans {
			return lacks[0]
		}
		return nil
	})
}

func TestACutSearchPassesOnceEachWorkloadAndPatternHasHadAPlan(t *testing.T) {
	after := func(plans int) judge.Report {
		return cutAfter(withWorkloads(resizer([]string{"Pod a", "Pod b"}), []int{1, 2}, []int{3}), plans, "crash", "lost-reply", "failover")
	}
	g := NewWithT(t)
	g.Expect(after(1).Problems).To(ConsistOf(saying("before any plan was judged of the workload w1, or of the pattern lost-reply")))
	g.Expect(after(2).Problems).To(ConsistOf(HaveField("Summary", HaveSuffix("judged of the workload w1"))))
	g.Expect(after(3).Problems).To(BeEmpty(), "failover has no plans")
	g.Expect(after(3).Left).To(And(HaveField("Plans", 9), HaveField("Seconds", 18.0)))
	g.Expect(after(100).Left).To(BeZero())
}

func TestAFewPlansOfACutSearchAreNoShare(t *testing.T) {
	after := func(plans int) judge.Report {
		return cutAfter(runner("", func(s *fakerun.Step) {
			for i := range 32 {
				if name := fmt.Sprintf("Secret %c%c", 'a'+i/10, 'a'+i%10); i < 4 {
					s.Put(operator, name, "")
				} else {
					s.Make(name, "")
				}
			}
		}), plans, "crash")
	}
	NewWithT(t).Expect(after(29).Problems).To(BeEmpty())
	NewWithT(t).Expect(after(30).Problems).To(ConsistOf(saying("the fault never fired in 4 of 30 plans")))
}

func TestAWarningsPlanIsShrunkOnlyOnceAllPlansHaveRun(t *testing.T) {
	for level, shrinksAtOnce := range map[string]bool{"error": true, "warning": false} {
		g := NewWithT(t)
		flawed := func() *fakerun.Runner {
			r := resizer(nil, 1, 2)
			r.Config.Checks = map[string]history.Level{"matches-reference": history.Level(level)}
			r.Operator = func(s *fakerun.Step) {
				if s.Exec.Command.Words[1] == "2" && !s.Make("Job a", "") {
					s.Make("Pod b", "")
					s.Make("Secret c", "")
				}
			}
			return r
		}
		r, runs := flawed(), &ledger.Ledger{}
		cut := r.SupplyBy(judge.New(r.Policy("crash"), runs), runs, func(lacks []*ledger.Request) *ledger.Request {
			if lacks[0].Turn == ledger.InTurn && len(r.Made(ledger.Replay)) > 0 {
				return nil
			}
			return lacks[0]
		})
		g.Expect(cut.Left.Plans).To(BeNumerically(">", 0))
		g.Expect(cut.Findings).To(ConsistOf(HaveField("IsConfirmed", true)))
		g.Expect(len(cut.Findings[0].Entries[0].Pinned.Steps) == 1).To(Equal(shrinksAtOnce), level)
		g.Expect(explore(t, flawed(), "crash").Findings[0].Entries[0].Pinned.Steps).To(HaveLen(1), level)
	}
}
