package triage_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/reports"
)

const missing = "matches-reference service"

// planOf has a command for each letter, a wait for a comma, and the faults.
func planOf(letters string, faults ...plan.Fault) plan.Plan {
	p := plan.Plan{Workload: "w", Faults: faults}
	for _, letter := range letters {
		if letter == ',' {
			p.Steps = append(p.Steps, plan.Step{Wait: &plan.Wait{}})
		} else {
			p.Steps = append(p.Steps, plan.Step{Exec: &plan.Exec{Command: plan.Command{Words: []string{string(letter)}}}})
		}
	}
	return p
}

func restartAfter(step int) plan.Fault { return plan.Fault{Pattern: "restart", Step: step} }

// spelt gives a plan's letters, in upper case where a fault acts.
func spelt(p plan.Plan) (letters string) {
	for i, step := range p.Steps {
		letter := ","
		if step.Wait == nil {
			letter = strings.TrimPrefix(step.String(), "exec ")[:1]
		}
		if slices.ContainsFunc(p.Faults, func(f plan.Fault) bool { return f.Step == i+1 }) {
			letter = strings.ToUpper(letter)
		}
		letters += letter
	}
	return letters
}

// scripted stands for the servers: shows says which damage a plan's run has. Its history is the plan's letters.
func scripted(t *testing.T, shows func(letters string) []string) func(context.Context, plan.Plan) triage.Run {
	return func(_ context.Context, p plan.Plan) triage.Run {
		run := triage.Run{Dir: t.TempDir(), Outcome: trial.Outcome{Judgement: judged(shows(spelt(p))...), DiffersAt: -1}}
		run.Run.Settled = make([]state.Settled, len(plan.Rounds(p.Steps)))
		if err := os.WriteFile(filepath.Join(run.Dir, "history.jsonl"), []byte(spelt(p)), 0o600); err != nil {
			t.Error(err)
		}
		return run
	}
}

// confirmed runs a plan, lets change adjust its entry, and confirms that.
func confirmed(t *testing.T, p plan.Plan, shows func(string) []string, change func(*triage.Entry, *triage.Confirmer)) *triage.Entry {
	run := scripted(t, shows)
	first := run(t.Context(), p)
	e := &triage.Entry{Outcome: first.Outcome, Dir: first.Dir}
	e.Plan = p
	confirmer := triage.Confirmer{Run: run, Want: triage.Damages(e.Judgement)}
	if change != nil {
		change(e, &confirmer)
	}
	NewWithT(t).Expect(confirmer.Confirm(t.Context(), e)).To(Succeed())
	return e
}

// given shows the damage if the plan has each letter of one of the sets.
func given(damage string, sets ...string) func(string) []string {
	return func(letters string) []string {
		if slices.ContainsFunc(sets, func(set string) bool { return strings.Trim(set, letters) == "" }) {
			return []string{damage}
		}
		return nil
	}
}

func TestAFindingIsShrunkToWhatItNeeds(t *testing.T) {
	for _, c := range []struct {
		name  string
		plan  plan.Plan
		shows func(string) []string
		want  string
	}{
		{"steps on both sides", planOf("abcde", restartAfter(4)), given(missing, "bD"), "bD"},
		{"a step goes with its wait", planOf("a,b,c", restartAfter(5)), given(missing, "bC"), "b,C"},
		{"nothing to spare", planOf("ab", restartAfter(2)), given(missing, "aB"), "aB"},
		{"either of two steps", planOf("abc", restartAfter(3)), given(missing, "aC", "bC"), "bC"},
		{"either of two, and a third to spare", planOf("abcd", restartAfter(4)), given(missing, "aD", "bD"), "bD"},
		{"one of two faults", planOf("abc", restartAfter(2), restartAfter(3)), given(missing, "bC", "BC"), "bC"},
		{"the step of a fault that is spare", planOf("abc", restartAfter(2), restartAfter(3)), given(missing, "C"), "C"},
		{"either of two faults", planOf("ab", restartAfter(1), restartAfter(2)), given(missing, "Ab", "aB", "AB"), "aB"},
		{"other damage is no hit", planOf("abc", restartAfter(3)), func(letters string) []string {
			return slices.Concat(given(missing, "aC")(letters), []string{"matches-reference secret"})
		}, "aC"},
		{"each warning must stay", planOf("abcd", restartAfter(4)), func(letters string) []string {
			return slices.Concat(given("hot-loop polls", "a")(letters), given("stays-put size", "c")(letters))
		}, "acD"},
	} {
		g, e := NewWithT(t), confirmed(t, c.plan, c.shows, nil)
		g.Expect(spelt(e.Pinned)).To(Equal(c.want), c.name)
		g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 3}), c.name)
		g.Expect(e.Pinned.Partial).To(Equal(len(c.want) < len(c.plan.Steps)), c.name)
		g.Expect(os.ReadFile(filepath.Join(e.Dir, "history.jsonl"))).To(BeEquivalentTo(c.want), "%s: the history has the plan's step numbers", c.name)
	}
}

func TestAFindingIsToldBeforeItIsShrunk(t *testing.T) {
	g, told := NewWithT(t), make(chan struct{})
	e := confirmed(t, planOf("ab", restartAfter(2)), func(letters string) []string {
		if letters == "B" {
			<-told
		}
		return []string{missing}
	}, func(e *triage.Entry, c *triage.Confirmer) {
		c.Replayed = func() {
			defer close(told)
			g.Expect(spelt(e.Pinned)).To(Equal("aB"))
			g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 3}))
		}
	})
	g.Expect(spelt(e.Pinned)).To(Equal("B"))
}

func TestStepsAfterTheDamageGoWithoutARun(t *testing.T) {
	for damage, want := range map[string]string{missing: "aBc", "eventually up": "aBcde"} {
		e := confirmed(t, planOf("abcde", restartAfter(2)), given(damage, "B"), func(e *triage.Entry, c *triage.Confirmer) {
			e.Run.Settled, e.DiffersAt, c.Hurry = e.Run.Settled[:4], 3, true
		})
		NewWithT(t).Expect(spelt(e.Pinned)).To(Equal(want), damage)
	}
}

func TestAnEditKeepsTheApplyOfItsObject(t *testing.T) {
	_, p := exploretest.Config("", exploretest.ApplyToken, exploretest.ApplyDemo, exploretest.ResizeDemo)
	p.Faults = []plan.Fault{restartAfter(3)}
	e := confirmed(t, p, given(missing, "P"), nil)
	NewWithT(t).Expect(fmt.Sprint(e.Pinned.Steps)).To(Equal(fmt.Sprint(p.Steps[1:])))
}

func TestAShorterPlanThatIsNotSteadyIsNotPinned(t *testing.T) {
	var shortRuns atomic.Int32
	e := confirmed(t, planOf("ab", restartAfter(2)), func(letters string) []string {
		if letters == "B" && shortRuns.Add(1) > 3 {
			return nil
		}
		return []string{missing}
	}, nil)
	g := NewWithT(t)
	g.Expect(spelt(e.Pinned)).To(Equal("aB"))
	g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 3}))
}

func TestAReplayThatMissesSaysWhatWasRandom(t *testing.T) {
	deleting := func(pod string, damages ...string) trial.Outcome {
		s := exploretest.New(1)
		s.Put(exploretest.Operator, "Pod a", "")
		s.Put(exploretest.Operator, "Pod b", "")
		s.Delete(exploretest.Operator, "Pod "+pod)
		return trial.Outcome{Judgement: judged(damages...), Run: s.Run(), DiffersAt: -1}
	}
	for want, miss := range map[string]trial.Outcome{
		"after 2 writes that agree came the operator's delete of pods a here, and the operator's delete of pods b in a replay": deleting("b"),
		"A replay made the same writes and ended violated":                                                                     deleting("a", "matches-reference secret"),
	} {
		var runs atomic.Int32
		e := confirmed(t, planOf("a", restartAfter(1)), given(missing, "A"), func(e *triage.Entry, c *triage.Confirmer) {
			e.Outcome, c.Run = deleting("a", missing), func(context.Context, plan.Plan) triage.Run {
				if runs.Add(1) == 1 {
					return triage.Run{Outcome: deleting("a", missing)}
				}
				return triage.Run{Outcome: miss}
			}
		})
		g := NewWithT(t)
		g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 1}))
		g.Expect(e.Random).To(ContainSubstring(want))
	}
}
