package judge_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

const operator = exploretest.Operator

// exploration is one that has run to its end.
type exploration struct {
	judge.Report
	*fakerun.Runner
	Coverage reports.Coverage
}

// runner has further keys in its config, and by default the one step that applies the cache.
func runner(keys string, answer func(*fakerun.Step), steps ...string) *fakerun.Runner {
	if steps == nil {
		steps = []string{exploretest.ApplyDemo}
	}
	c, _ := exploretest.Config(keys, steps...)
	return &fakerun.Runner{Config: c, Operator: answer}
}

func explore(t *testing.T, r *fakerun.Runner, patterns ...string) exploration {
	return exploreBy(t, r, r.Policy(patterns...))
}

// exploreBy also makes sure of what holds for any exploration: a new judge says the same of
// the ledger and lacks nothing, and each listed history gives the listed verdict by itself.
func exploreBy(t *testing.T, r *fakerun.Runner, policy judge.Policy) exploration {
	t.Helper()
	g, runs := NewWithT(t), &ledger.Ledger{}
	j := judge.New(policy, runs)
	report := r.Supply(j, runs)
	again, lacks, err := judge.New(policy, runs).Judge()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(lacks).To(BeEmpty())
	g.Expect(told(again)).To(Equal(told(report)))
	for _, e := range report.Entries {
		if e.Record != nil {
			h, err := ledger.WithChecks(e.Record.History, e.Later)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(invariants.Judge(t.Context(), h).Verdict).To(Equal(e.Verdict), e.ID)
		}
	}
	return exploration{report, r, j.Coverage()}
}

func told(r judge.Report) (lines []string) {
	for _, e := range r.Entries {
		lines = append(lines, fmt.Sprint(e.ID, e.Verdict, e.Reason, e.Reproduced))
	}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprint(f.ID, f.Level, f.Summary, f.Entries[0].ID, len(f.Entries)))
	}
	return append(lines, fmt.Sprint(r.Problems))
}

func (x exploration) verdicts() map[string]invariants.Verdict {
	all := map[string]invariants.Verdict{}
	for _, e := range x.Entries {
		all[e.ID] = e.Verdict
	}
	return all
}

func beClean() OmegaMatcher {
	return And(HaveField("Findings", BeEmpty()), HaveField("Problems", BeEmpty()), HaveField("Coverage.OneFault.Judged", BeNumerically(">", 0)))
}

func saying(text string) OmegaMatcher { return HaveField("Summary", ContainSubstring(text)) }

func spokenBy(id string) OmegaMatcher {
	return WithTransform(func(f judge.Finding) string { return f.Entries[0].ID }, Equal(id))
}

// provision makes a Secret and a Service. If it is flawed, it stops at a fault on the first.
func provision(isFlawed bool) func(*fakerun.Step) {
	return func(s *fakerun.Step) {
		if s.Make("Secret auth", "") && isFlawed {
			return
		}
		s.Make("Service members", "")
	}
}

func logPanic(s *fakerun.Step, text string) {
	s.Add(history.Event{Process: &history.Process{Name: operator, State: history.Panicked, Log: text}})
}

func TestASoundOperatorPassesWithNoWitnessButThePatientOne(t *testing.T) {
	g, x := NewWithT(t), explore(t, runner("", provision(false)), "crash")
	g.Expect(x).To(beClean())
	g.Expect(x.verdicts()).To(Equal(map[string]invariants.Verdict{"w/crash/1": invariants.Held, "w/crash/2": invariants.Held}))
	g.Expect(x.Made(ledger.Reference)).To(HaveLen(3))
	g.Expect(x.Made(ledger.Patient)).To(HaveLen(1))
	g.Expect(x.Made(ledger.Witness)).To(BeEmpty())
}

func TestADifferenceThatNoWitnessShowsIsAFinding(t *testing.T) {
	g, x := NewWithT(t), explore(t, runner("", provision(true)), "crash", "lost-reply")
	g.Expect(x.Problems).To(BeEmpty())
	g.Expect(x.Findings).To(ConsistOf(And(
		saying("Service members is missing"), HaveField("Level", history.LevelError), HaveField("IsConfirmed", true), HaveField("Entries", HaveLen(2)))))
	g.Expect(x.Findings[0].Entries[0].Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 3}))
	g.Expect(x.Findings[0].Sites).To(ContainElement(HaveField("Title", "The write that was left out, create of services members")))
	g.Expect(x.Made(ledger.Witness)).To(HaveLen(8))
	g.Expect(x.Made(ledger.Replay)).To(HaveLen(3), "one plan speaks for both")
}

func TestAPanicCountsInEveryRun(t *testing.T) {
	for name, panics := range map[string]func(*fakerun.Step) bool{
		"one that is skipped": func(s *fakerun.Step) bool { return s.Fault != nil && s.Fault.Call.Name == "members" },
		"the patient one":     func(s *fakerun.Step) bool { return s.Request.Why == ledger.Patient },
		"a witness":           func(s *fakerun.Step) bool { return s.Request.Why == ledger.Witness && s.Request.N == 7 },
		"a replay":            func(s *fakerun.Step) bool { return s.Request.Why == ledger.Replay && s.Request.N == 3 },
	} {
		x := explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
			if panics(s) {
				logPanic(s, "nil map")
				s.Fault = nil
			}
			provision(true)(s)
		}), "crash")
		NewWithT(t).Expect(x.Findings).To(ConsistOf(saying("panicked: nil map"), saying("Service members is missing")), name)
	}
}

func TestAFaultThatCameAfterTheDamageIsNotBlamed(t *testing.T) {
	for _, isBefore := range []bool{true, false} {
		x := explore(t, runner("", func(s *fakerun.Step) {
			isStruck := s.Fault != nil
			if isStruck && isBefore {
				logPanic(s, "nil map")
			}
			if s.Make("Secret auth", ""); isStruck && !isBefore {
				logPanic(s, "nil map")
			}
		}), "crash")
		g := NewWithT(t)
		g.Expect(x.Findings).To(ConsistOf(saying("panicked")))
		g.Expect(x.Findings[0].Entries[0].Pinned.Faults).To(HaveLen(map[bool]int{true: 0, false: 1}[isBefore]))
	}
}

func TestAFaultThatTheDamageDoesNotNeedIsNotBlamed(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		if s.Make("Secret auth", "") || s.Request.Why == ledger.Witness && s.Request.N == 6 {
			logPanic(s, "nil map")
		}
	}), "crash")
	NewWithT(t).Expect(x.Findings).To(ConsistOf(And(spokenBy("w/reference/6"), HaveField("Entries", HaveLen(2)))))
}

func TestAnAcceptedErrorOfTheReferenceLetsTheSearchGoOn(t *testing.T) {
	answer := func(s *fakerun.Step) {
		logPanic(s, "nil map")
		provision(true)(s)
	}
	g, first := NewWithT(t), explore(t, runner("", answer), "crash")
	g.Expect(first.Findings).To(ConsistOf(spokenBy("w/reference/1")))
	g.Expect(first.Made(ledger.Fault)).To(BeEmpty())
	g.Expect(first.Coverage.Notes).To(ConsistOf(ContainSubstring("no plan was tried")))

	second := explore(t, runner(fmt.Sprintf("known: [%q]", first.Findings[0].ID), answer), "crash")
	g.Expect(second.Findings).To(ConsistOf(
		And(saying("panicked"), HaveField("Known", Not(BeNil()))),
		And(saying("Service members is missing"), HaveField("Known", BeNil()))))
}

func TestAReplayExploresThePatternIfItsTriggerIsGone(t *testing.T) {
	g := NewWithT(t)
	pinned := explore(t, runner("", provision(true)), "crash").Findings[0].Entries[0].Pinned
	replay := func(answer func(*fakerun.Step)) exploration {
		r := runner("", answer)
		policy := r.Policy()
		policy.Replays = append(policy.Replays, pinned)
		return exploreBy(t, r, policy)
	}
	g.Expect(replay(provision(true)).Findings).To(ConsistOf(saying("Service members is missing")))

	fixed := replay(provision(false))
	g.Expect(fixed).To(beClean())
	g.Expect(fixed.Made(ledger.Patient)).To(BeEmpty())

	renamed := replay(func(s *fakerun.Step) {
		if !s.Make("Secret password", "") {
			s.Make("Service members", "")
		}
	})
	g.Expect(renamed.Findings).To(ConsistOf(saying("Service members is missing")))
	g.Expect(renamed.Coverage.Notes).To(ConsistOf(ContainSubstring("the plan no longer applies")))
}
