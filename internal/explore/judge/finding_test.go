package judge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/reports"
)

// idOf returns that of the one finding of an operator that answers a crash with some writes, all from one function.
func idOf(t *testing.T, function string, damage func(*fakerun.Step)) string {
	r := runner("", func(s *fakerun.Step) {
		if s.Make("ConfigMap state", "data: {phase: Ready}") {
			damage(s)
		}
	})
	r.Function = func(string) string { return function }
	found := explore(t, r, "crash").Findings
	NewWithT(t).Expect(found).To(HaveLen(1))
	return found[0].ID
}

func TestTwoBugsNeverShareAnID(t *testing.T) {
	puts := func(object, fields string) func(*fakerun.Step) {
		return func(s *fakerun.Step) { s.Put(operator, object, fields) }
	}
	g, ids := NewWithT(t), []string{
		idOf(t, "put", puts("ConfigMap note", "")),
		idOf(t, "put", puts("ConfigMap backup", "")),
		idOf(t, "archive", puts("ConfigMap backup", "")),
		idOf(t, "put", puts("ConfigMap state", "data: {phase: Failed}")),
		idOf(t, "put", puts("ConfigMap state", "data: {phase: Pending}")),
		idOf(t, "put", puts("ConfigMap state", "data: {phase: Ready, size: 2}")),
	}
	g.Expect(slices.Compact(slices.Sorted(slices.Values(ids)))).To(HaveLen(len(ids)))
	g.Expect(idOf(t, "put", puts("ConfigMap backup-2", ""))).To(Equal(idOf(t, "put", puts("ConfigMap backup-3", ""))))
	g.Expect(idOf(t, "put", puts("ConfigMap state", "data: {phase: it timed out}"))).To(Equal(idOf(t, "put", puts("ConfigMap state", "data: {phase: it was refused}"))))
}

func TestOneBugIsOneFindingWhicheverWriteGoesWrongFirst(t *testing.T) {
	// After a restart in step 2 it spoils the queue. After one in step 1 it spoils the quota too, or else only that.
	with := func(keys string, spoilsBoth bool) exploration {
		return explore(t, runner(keys+"\nmaxSkipped: 1", func(s *fakerun.Step) {
			isStruck := s.Fault != nil && s.Fault.Call == nil && s.Fire()
			value := func(isWrong bool) string { return fmt.Sprintf("data: {used: %d, wrong: %t}", s.Number, isWrong) }
			s.Put(operator, "ConfigMap quota", value(isStruck && s.Number == 1))
			s.Put(operator, "Secret queue", value(isStruck && (s.Number == 2 || spoilsBoth)))
		}, exploretest.ApplyDemo, exploretest.ResizeDemo), "restart")
	}
	g, one := NewWithT(t), with("", true).Findings
	g.Expect(one).To(ConsistOf(HaveField("Related", HaveLen(1))))
	g.Expect(with("", false).Findings).To(HaveLen(2))
	g.Expect(with(fmt.Sprintf("known: [%q]", one[0].ID), true).Findings).To(ConsistOf(HaveField("Known", BeNil()), HaveField("Known", Not(BeNil()))),
		"to accept one id accepts no other")
}

func TestTwoBugsThatEachShowAtACallOfTheirOwnStayApart(t *testing.T) {
	// A restart spoils as above. So does a crash, in as many steps as given.
	findings := func(steps int) []judge.Finding {
		return explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
			isRestarted := s.Fault != nil && s.Fault.Call == nil && s.Fire()
			isStruck := s.Make("Job step", fmt.Sprint("n: ", s.Number)) && s.Number <= steps && s.Fault.Pattern == "crash" || isRestarted
			value := func(isWrong bool) string { return fmt.Sprintf("data: {used: %d, wrong: %t}", s.Number, isWrong) }
			s.Put(operator, "ConfigMap quota", value(isStruck && s.Number == 1))
			s.Put(operator, "Secret queue", value(isStruck))
		}, exploretest.ApplyDemo, exploretest.ResizeDemo), "restart", "crash").Findings
	}
	NewWithT(t).Expect(findings(1)).To(HaveLen(1))
	NewWithT(t).Expect(findings(2)).To(HaveLen(2))
}

func TestAFindingLeadsWithTheGravestDamageAndTheNarrowestFault(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		if s.Make("ConfigMap first", "") || s.Fault != nil && s.Fault.Call == nil && s.Fire() {
			return
		}
		for _, object := range []string{"Service members", "Pod a", "Secret auth"} {
			s.Make(object, "")
		}
	}), "partition", "lost-reply")
	g := NewWithT(t)
	g.Expect(x.Findings).To(ConsistOf(And(saying("Secret auth is missing"), spokenBy("w/lost-reply/1"))))
	g.Expect(x.Findings[0].Differences).To(HaveExactElements(HavePrefix("Secret auth"), HavePrefix("Pod a"), HavePrefix("Service members")))
	g.Expect(x.Findings[0].Story.Did).To(HavePrefix("left out its create of services members"), "the cause is the earliest write")
}

// spelt gives the letter of each step of a plan, in upper case where a fault acts.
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

// pinned explores a command for each letter, and a wait for a comma. The operator goes wrong
// at a restart if shows says so of the plan's letters.
func pinned(t *testing.T, letters string, shows func(ledger.Request, string) bool) *judge.Entry {
	var steps []string
	for _, letter := range letters {
		steps = append(steps, map[bool]string{true: "wait: 'true'", false: fmt.Sprintf("exec: [%c]", letter)}[letter == ','])
	}
	x := explore(t, runner("", func(s *fakerun.Step) {
		s.Put(operator, "ConfigMap "+s.Exec.Command.Words[0], "")
		if s.Fire() && s.Fault.Call == nil && shows(s.Request, spelt(s.Request.Plan)) {
			s.Put(operator, "Secret spare", "")
		}
	}, steps...), "restart")
	NewWithT(t).Expect(x.Findings).To(HaveLen(1))
	return x.Findings[0].Entries[0]
}

func given(sets ...string) func(ledger.Request, string) bool {
	return func(_ ledger.Request, letters string) bool {
		return slices.ContainsFunc(sets, func(set string) bool { return strings.Trim(set, letters) == "" })
	}
}

func TestAFindingIsShrunkToWhatItNeeds(t *testing.T) {
	for _, c := range []struct {
		name, steps string
		shows       func(ledger.Request, string) bool
		want        string
	}{
		{"steps on both sides", "abcde", given("bD"), "bD"},
		{"a step goes with its wait", "a,b,c", given("bC"), "b,C"},
		{"nothing to spare", "ab", given("aB"), "aB"},
		{"either of two steps", "abc", given("aC", "bC"), "bC"},
		{"either of two, and a third to spare", "abcd", given("aD", "bD"), "bD"},
		{"a shorter plan that is not steady", "ab", func(r ledger.Request, letters string) bool { return letters == "aB" || letters == "B" && r.N < 3 }, "aB"},
	} {
		g, e := NewWithT(t), pinned(t, c.steps, c.shows)
		g.Expect(spelt(e.Pinned)).To(Equal(c.want), c.name)
		g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 3}), c.name)
		g.Expect(e.Pinned.Partial).To(Equal(len(c.want) < len(c.steps)), c.name)
		g.Expect(e.Record.Input.Settled).To(HaveLen(len(plan.Rounds(e.Pinned.Steps))), "%s: the history is that of the plan", c.name)
	}
}

func TestAnEditKeepsTheApplyOfItsObject(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		if s.Patch != nil {
			provision(true)(s)
		}
	}, exploretest.ApplyToken, exploretest.ApplyDemo, exploretest.ResizeDemo), "crash")
	NewWithT(t).Expect(fmt.Sprint(x.Findings[0].Entries[0].Pinned.Steps)).To(HavePrefix("[apply Cache demo patch Cache demo"))
}

func TestAReplayThatMissesSaysWhatWasRandom(t *testing.T) {
	g, e := NewWithT(t), pinned(t, "a", func(r ledger.Request, _ string) bool { return r.N < 2 })
	g.Expect(e.Reproduced).To(Equal(reports.Reproduced{Runs: 3, Hits: 1}))
	g.Expect(e.Random).To(ContainSubstring("came the operator's create of secrets spare here, and nothing in a replay that ended held"))
}
