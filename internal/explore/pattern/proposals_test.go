package pattern_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/manifests"
)

const (
	operator  = exploretest.Operator
	collector = exploretest.Collector
	user      = exploretest.User
	cluster   = exploretest.Cluster
)

// workload is a config, and what its runs without a fault do.
type workload struct {
	keys     string
	crd      string
	replicas int
	steps    []string
	write    func(*exploretest.Script)
}

func (w workload) with(keys string) workload {
	w.keys = keys
	return w
}

func (w workload) propose(g Gomega, names ...string) *pattern.Proposals {
	c, whole := exploretest.Config(w.keys, w.steps...)
	c.Operator.Replicas = max(w.replicas, 1)
	if w.crd != "" {
		crd, err := manifests.Parse("crd.yaml", []byte(w.crd))
		g.Expect(err).NotTo(HaveOccurred())
		c.Manifests = crd
	}
	p := &pattern.Proposals{Config: c, Whole: whole, Base: exploretest.Learn(whole.Steps, w.write)}
	p.Propose(picked(g, names...))
	return p
}

func picked(g Gomega, words ...string) pattern.Selection {
	var names []config.Name
	for _, word := range words {
		names = append(names, config.Name{Word: word})
	}
	patterns, err := pattern.Pick(names)
	g.Expect(err).NotTo(HaveOccurred())
	return patterns
}

// told has a line for each plan, with its steps if they are not the workload's, and for each reason to prune.
func told(p *pattern.Proposals) []string {
	var lines []string
	for _, c := range p.Candidates {
		line := pattern.Story(c.Plan)
		if c.Partial {
			line += fmt.Sprintf(" Ends with step %d: %s", len(c.Steps), c.Steps[len(c.Steps)-1])
		}
		if c.Invalid != "" {
			line += " Invalid: " + c.Invalid
		}
		lines = append(lines, line)
	}
	var pruned []string
	for reason, count := range p.Pruned {
		pruned = append(pruned, fmt.Sprintf("%d pruned: %s", count, reason))
	}
	slices.Sort(pruned)
	return slices.Concat(lines, pruned)
}

// The plans are also ones that a replay reads back, and accepts.
func TestEachPatternsChoiceOfPlans(t *testing.T) {
	for _, choice := range slices.Concat(choices, situations) {
		t.Run(choice.pattern+"/"+choice.name, func(t *testing.T) {
			g := NewWithT(t)
			proposals := choice.of.propose(g, choice.pattern)
			if got := told(proposals); !slices.Equal(got, choice.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(choice.want, "\n"))
			}
			for i, c := range proposals.Candidates {
				g.Expect(c.ID).To(Equal(fmt.Sprintf("w/%s/%d", choice.pattern, i+1)))
				text, err := c.Marshal("")
				g.Expect(err).NotTo(HaveOccurred())
				stored, err := plan.Parse("plan.yaml", text)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(pattern.Validate(stored, proposals.Config)).To(Succeed())
				g.Expect(pattern.Story(stored)).To(Equal(pattern.Story(c.Plan)))
			}
		})
	}
}

func TestAPlansNumberDoesNotDependOnTheOrderOfWrites(t *testing.T) {
	g := NewWithT(t)
	making := func(children ...string) []string {
		return told(workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
			s.Step()
			s.Put(user, "Cache demo", "")
			for _, child := range children {
				s.Put(operator, child, "data: {a: b}")
			}
		}}.propose(g))
	}
	g.Expect(making("ConfigMap a", "ConfigMap b", "ConfigMap c")).To(Equal(making("ConfigMap c", "ConfigMap a", "ConfigMap b")))
}

func TestAFewPlansStandForManyThatDifferOnlyByAnIndex(t *testing.T) {
	struck := func(count int) (names []string, pruned map[string]int) {
		p := workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
			s.Step()
			s.Put(user, "Cache demo", "")
			s.Put(operator, "ConfigMap peers", "")
			for i := range count {
				s.Put(operator, fmt.Sprint("ConfigMap m-", count-1-i), "")
			}
		}}.propose(NewWithT(t), "crash")
		for _, c := range p.Candidates {
			names = append(names, c.Faults[0].Call.Name)
		}
		return names, p.Pruned
	}
	g := NewWithT(t)
	names, pruned := struck(5)
	g.Expect(names).To(ConsistOf("peers", "m-0", "m-1", "m-2", "m-3", "m-4"))
	g.Expect(pruned).To(BeEmpty())
	names, pruned = struck(12)
	g.Expect(names).To(ConsistOf("peers", "m-0", "m-1", "m-6", "m-11"))
	g.Expect(pruned).To(HaveKeyWithValue(ContainSubstring("only by an index"), 8))
}

func TestAnApplyThatNoProgramAnswersIsPointedOut(t *testing.T) {
	doubts := func(answers bool) []string {
		return workload{steps: []string{exploretest.ApplyToken, exploretest.ApplyDemo, exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
			s.Step()
			s.Put(user, token, "")
			for size := range 2 {
				s.Step()
				if s.Put(user, "Cache demo", fmt.Sprintf("spec: {size: %d}", size)); size == 0 || answers {
					s.Put(operator, "StatefulSet demo", fmt.Sprintf("spec: {replicas: %d}", size))
				}
			}
		}}.propose(NewWithT(t)).Base.Doubts()
	}
	NewWithT(t).Expect(doubts(true)).To(BeEmpty())
	NewWithT(t).Expect(doubts(false)).To(ConsistOf(HavePrefix("no program wrote anything in step 3")))
}

func TestASecondFaultMeetsOnlyTheWritesOfTheRecovery(t *testing.T) {
	g := NewWithT(t)
	w := workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
		s.Step()
		s.Put(user, "Cache demo", "")
		s.Put(operator, "Service demo", "")
	}}
	s := exploretest.New(9)
	w.write(s)
	s.Process(operator, history.Started)
	s.Put(operator, "Service demo", "")
	s.Delete(operator, "Service demo")
	s.Put(operator, "Service demo", "")

	patterns, proposals := picked(g, "crash", "drift").Patterns, w.propose(g, "crash", "drift")
	pairs := pattern.ProposeInRecovery(patterns, proposals.Base, proposals.Candidates[0], s.Run())
	var seconds []string
	for _, pair := range pairs {
		g.Expect(pair.Faults[0]).To(Equal(proposals.Candidates[0].Faults[0]))
		seconds = append(seconds, fmt.Sprint(pair.ID, ": ", pair.Faults[1].Call))
	}
	g.Expect(seconds).To(Equal([]string{"w/crash+crash/101: delete of services demo", "w/crash+crash/102: create of services demo number 2"}))
	g.Expect(pattern.ProposeInRecovery(patterns, proposals.Base, pairs[0], s.Run())).To(BeEmpty(), "there is no third fault")
	g.Expect(pattern.ProposeInRecovery(patterns, proposals.Base, proposals.Candidates[1], s.Run())).To(BeEmpty(), "drift has no recovery")
}

func TestBranchesOvertakeEachOtherOnlyOnAnItemInCommon(t *testing.T) {
	g := NewWithT(t)
	c, whole := exploretest.Config("etcd: {}", "together: [{exec: [./client, a]}, {exec: [./client, b]}]")
	var runs []baseline.Run
	for number := range 4 {
		s, order := exploretest.New(number), number/2
		s.Step()
		leads := map[int]check.Stretch{}
		for i, branch := range plan.Order(whole.Steps, 0, order) {
			from, name := s.Position(), string(rune('a'+branch))
			s.Key(user, "/own/"+name, "1")
			s.Key(user, "/last", name)
			if i == 0 {
				leads[1] = check.Stretch{From: from, To: s.Position()}
			}
		}
		run := s.Run()
		run.Order, run.Leads = order, leads
		runs = append(runs, run)
	}
	base := baseline.Learn(whole.Steps, runs, state.NewMasks(nil))
	g.Expect(base.Reference.Steps[1]).To(HaveLen(2), "each order has a result of its own")
	g.Expect(base.Reference.Masks.Fields).To(BeEmpty())
	proposals := &pattern.Proposals{Config: c, Whole: whole, Base: base}
	proposals.Propose(picked(g, "overtake"))
	g.Expect(told(proposals)).To(Equal([]string{
		"In step 1, the branches begin at the same moment.",
		"In step 1, the user's put of /last is held in branch 1 while the others go ahead.",
		"In step 1, the user's put of /last is held in branch 2 while the others go ahead.",
		"2 pruned: the two touch no item in common",
	}))
}
