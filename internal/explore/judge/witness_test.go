package judge_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/invariants"
)

func TestChanceIsNoFinding(t *testing.T) {
	// The references agree on a leader. In one twin a single witness picks another, as each plan does.
	elect := func(byChance bool) exploration {
		return explore(t, runner("", func(s *fakerun.Step) {
			leader := "red"
			if s.Fault != nil || byChance && s.Request.Why == ledger.Witness && s.Request.N == 12 {
				leader = "blue"
			}
			s.Make("ConfigMap state", "data: {leader: "+leader+"}")
		}), "crash")
	}
	g, x := NewWithT(t), elect(true)
	g.Expect(x).To(beClean())
	g.Expect(x.Made(ledger.Fault)).To(HaveLen(2), "the plan runs again, against what is then known")
	g.Expect(x.Coverage.Masked).To(ConsistOf("data.leader of ConfigMap state"))
	g.Expect(elect(false).Findings).To(ConsistOf(saying(`data.leader = "blue" instead of "red"`)))
}

func TestChanceHidesNoOtherDamageOfItsRun(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		leader := map[bool]string{true: "blue", false: "red"}[s.Fault != nil || s.Request.Why == ledger.Witness]
		if !s.Make("ConfigMap state", "data: {leader: "+leader+"}") {
			s.Make("Service members", "")
		}
	}), "crash")
	NewWithT(t).Expect(x.Findings).To(ConsistOf(HaveField("Differences", ConsistOf(HavePrefix("Service members is missing")))))
}

func TestAnUnsoundWitnessMakesNoStateRight(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		if s.Request.Why == ledger.Witness && s.Request.N == 5 {
			s.Make("Secret auth", "")
			logPanic(s, "nil map")
			return
		}
		provision(true)(s)
	}), "crash")
	NewWithT(t).Expect(x.Findings).To(ConsistOf(saying("panicked"), And(saying("Service members is missing"), spokenBy("w/crash/1"))))
}

func TestRunsThatDisagreeAreAFindingOfTheirOwn(t *testing.T) {
	const ready, failed = `status: {phase: Ready}`, `status: {phase: Failed}`
	for want, odd := range map[string]func(s *fakerun.Step, isOdd bool){
		"Service members is missing": func(s *fakerun.Step, isOdd bool) {
			if !isOdd {
				s.Make("Service members", "")
			}
		},
		"says Ready in one, and that it has failed in another": func(s *fakerun.Step, isOdd bool) {
			s.PutStatus(operator, "Cache demo", map[bool]string{true: failed, false: ready}[isOdd])
		},
	} {
		x := explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
			s.Make("Secret auth", "")
			odd(s, s.Request.Why == ledger.Reference && s.Request.N == 2)
		}), "crash")
		g := NewWithT(t)
		g.Expect(x.Findings).To(ConsistOf(And(saying("The runs without a fault disagree"), saying(want), spokenBy("w/reference/2"), HaveField("Level", history.LevelError))))
		g.Expect(x.verdicts()).To(HaveKeyWithValue("w/crash/1", invariants.Held))
	}
}

func TestAWriteThatComesLateGetsItsPlans(t *testing.T) {
	x := explore(t, runner("", func(s *fakerun.Step) {
		s.Make("Secret auth", "")
		if s.Request.Why != ledger.Patient && s.Request.Pace.Patience < 3*time.Second {
			return
		}
		s.Pass(3 * time.Second)
		if s.Make("ConfigMap backup", "") {
			s.Put(operator, "ConfigMap spare", "")
		}
	}), "lost-reply")
	g := NewWithT(t)
	g.Expect(x.Findings).To(ConsistOf(saying("ConfigMap spare should not be there")))
	g.Expect(x.verdicts()).To(HaveLen(2))
	g.Expect(x.Workloads).To(ConsistOf(HaveField("Notice", ContainSubstring("acts on a timer"))))
}

func cache(name, spec string) string {
	return fmt.Sprintf("{apply: {apiVersion: example.com/v1, kind: Cache, metadata: {name: %s}, spec: {%s}}}", name, spec)
}

// allocator has one address, for the first cache that it sees. Of two that it sees at once, that is the later.
func allocator(givesBoth bool) func(*fakerun.Step) {
	return func(s *fakerun.Step) {
		name := s.Apply[0].GetName()
		isOverlapped := s.Fault != nil && s.Number == s.Fault.Step
		switch {
		case isOverlapped:
			s.Fire()
			s.Notes["unseen"] = name
		case s.Notes["holder"] == "":
			s.Notes["holder"] = name
			s.Put(operator, "ConfigMap "+name, "data: {address: one}")
			if unseen := s.Notes["unseen"]; unseen != "" {
				s.Put(operator, "ConfigMap "+unseen, map[bool]string{true: "data: {address: one}"}[givesBoth])
			}
		default:
			s.Put(operator, "ConfigMap "+name, "")
		}
	}
}

func TestTheOutcomeOfAnotherLegalOrderIsRight(t *testing.T) {
	g := NewWithT(t)
	g.Expect(explore(t, runner("", allocator(false), cache("b", ""), cache("a", "")), "coalesce")).To(beClean())
	g.Expect(explore(t, runner("", allocator(true), cache("b", ""), cache("a", "")), "coalesce").Findings).To(ConsistOf(saying("data.address")))
	g.Expect(explore(t, runner("", allocator(false), cache("b", ""), cache("a", "parent: b")), "coalesce").Findings).To(HaveLen(1),
		"what names the other is no peer of it")
}

// reviser counts the specs that it has seen, and gives its child their size. If it is
// flawed, it takes one step towards that size at most.
func reviser(isFlawed bool) func(*fakerun.Step) {
	return func(s *fakerun.Step) {
		if s.Fault != nil && s.Number == s.Fault.Step {
			s.Fire()
			return
		}
		var size float64
		for _, leaf := range s.Values() {
			if leaf.Path[len(leaf.Path)-1] == "size" {
				_, _ = fmt.Sscan(fmt.Sprint(leaf.Value), &size)
			}
		}
		if s.Notes["seen"] += "+"; isFlawed && len(s.Notes["seen"]) > 1 {
			size = float64(len(s.Notes["seen"]))
		}
		s.Put(operator, "ConfigMap demo", fmt.Sprintf("data: {revision: %d, size: %v}", len(s.Notes["seen"]), size))
	}
}

func TestNoOperatorHasToSeeEverySpec(t *testing.T) {
	g, steps := NewWithT(t), []string{exploretest.ApplyDemo, exploretest.ResizeDemo, "{patch: {" + exploretest.Demo + ", merge: {spec: {size: 3}}}}"}
	g.Expect(explore(t, runner("", reviser(false), steps...), "coalesce")).To(beClean())
	g.Expect(explore(t, runner("", reviser(true), steps...), "coalesce").Findings).To(ConsistOf(
		And(spokenBy("w/coalesce/2"), HaveField("Differences", ContainElement(ContainSubstring("data.size = 2 instead of 3"))))))
}

func TestAStuckOperatorIsAProblemAndGetsNoPlan(t *testing.T) {
	refuse := func(s *fakerun.Step, failure string, times int) {
		for range times {
			s.Call(s.About(operator, "create", "Service web"), failure)
		}
	}
	child := func(s *fakerun.Step, phase string) {
		s.PutStatus(operator, "Cache part", "owner: Cache demo, status: {phase: "+phase+"}")
	}
	exec := func(s *fakerun.Step, failure string) {
		call := s.About(operator, "get", "Pod db")
		call.Subresource = "exec"
		s.Call(call, failure)
	}
	status := func(s *fakerun.Step, text string) { s.PutStatus(operator, "Cache demo", "status: {"+text+"}") }
	for want, twins := range map[string][2]func(*fakerun.Step){
		"create of services web keeps failing: 422 no such port": {
			func(s *fakerun.Step) { refuse(s, "409 it exists", 5) },
			func(s *fakerun.Step) { refuse(s, "422 no such port", 1) },
		},
		"keeps failing: 500 no webhook": {
			func(s *fakerun.Step) { refuse(s, "500 no webhook", 3); s.Make("Service web", "") },
			func(s *fakerun.Step) { refuse(s, "500 no webhook", 3) },
		},
		"get of pods db exec keeps failing": {
			func(s *fakerun.Step) { exec(s, "404 no such pod") },
			func(s *fakerun.Step) { exec(s, "500 no kubelet") },
		},
		`status.conditions[Ready].reason = "ReconcileError"`: {
			func(s *fakerun.Step) { status(s, `conditions: [{type: Degraded, status: "False", reason: NoError}]`) },
			func(s *fakerun.Step) {
				status(s, `conditions: [{type: Ready, status: "False", reason: ReconcileError}]`)
			},
		},
		"dials an address that leads nowhere": {
			func(s *fakerun.Step) { status(s, "phase: Ready"); s.Aside.Dials = 1 },
			func(s *fakerun.Step) { status(s, "phase: Joining"); s.Aside.Dials = 1 },
		},
		"no pod here answers": {
			func(s *fakerun.Step) { status(s, "phase: Ready"); child(s, "Joining"); s.Aside.Dials = 1 },
			func(s *fakerun.Step) { status(s, "phase: Joining"); child(s, "Ready"); s.Aside.Dials = 1 },
		},
		"keeps logging an error: ERROR try 3 failed": {
			func(s *fakerun.Step) {
				s.Aside.Complaint = check.Complaint("ERROR try 1\nERROR try 2\nERROR try 3\n", "INFO done\n")
			},
			func(s *fakerun.Step) {
				s.Aside.Complaint = check.Complaint("ERROR try 1 failed\nERROR try 2 failed\n", "ERROR try 3 failed\n")
			},
		},
	} {
		with := func(keys string, end func(*fakerun.Step)) exploration {
			return explore(t, runner(keys, func(s *fakerun.Step) { s.Make("Secret auth", ""); end(s) }), "crash")
		}
		g, stuck := NewWithT(t), with("", twins[1])
		g.Expect(stuck.Problems).To(ConsistOf(And(saying("stuck without any fault"), saying(want))))
		g.Expect(stuck.Made(ledger.Fault)).To(BeEmpty())
		g.Expect(with("maxSkipped: 1", twins[0])).To(beClean(), want)
		borne := with("maxSkipped: 1\nchecks: {makes-progress: warning}", twins[1])
		g.Expect(borne).To(beClean(), want)
		g.Expect(borne.Coverage.Notes).To(ContainElement(ContainSubstring(want)))
	}
}

func TestOnlyTheLastRequestMustNotEndStuck(t *testing.T) {
	failsIn := func(step int) exploration {
		return explore(t, runner("maxSkipped: 1", func(s *fakerun.Step) {
			s.Make(fmt.Sprint("Secret auth", s.Number), "")
			if s.Step.Delete == nil {
				s.PutStatus(operator, "Cache demo", map[bool]string{true: "status: {phase: Failed}", false: "status: {phase: Ready}"}[s.Number == step])
			}
		}, exploretest.ApplyDemo, exploretest.ResizeDemo, exploretest.DeleteDemo), "crash")
	}
	g := NewWithT(t)
	g.Expect(failsIn(1).Problems).To(BeEmpty())
	g.Expect(failsIn(2).Problems).To(ConsistOf(saying(`status.phase = "Failed"`)))
}

func TestATimerThatRunsOutWhileAPlanWaitsIsNotTheFaultsDoing(t *testing.T) {
	// After a fault the Secret goes, 20 s later. With a time to live, it does in any run that stays so long.
	expiring := func(hasTimeToLive bool) func(*fakerun.Step) {
		return func(s *fakerun.Step) {
			if s.Make("Secret auth", "") || hasTimeToLive && s.Request.Linger.For >= 20*time.Second {
				s.Pass(20 * time.Second)
				s.Script.Delete(operator, "Secret auth")
			}
		}
	}
	g := NewWithT(t)
	g.Expect(explore(t, runner("", expiring(true)), "crash")).To(beClean())
	g.Expect(explore(t, runner("", expiring(false)), "crash").Findings).To(ConsistOf(saying("Secret auth is missing")))
}

func TestAStatusThatAFaultOnlyBringsEarlyIsRight(t *testing.T) {
	// A restart writes the status at once, and the plan waits in vain for it to go back. With a slow queue, it comes anyway.
	reporting := func(hasSlowQueue bool) func(*fakerun.Step) {
		return func(s *fakerun.Step) {
			isStruck := s.Make("Secret auth", "")
			if isStruck || hasSlowQueue && s.Request.Linger.For >= 10*time.Second {
				s.PutStatus(operator, "Cache demo", "status: {phase: Running}")
			}
			if isStruck {
				s.Pass(s.Request.Pace.Longest())
				s.Call(s.About(operator, "get", "Lease lock"), "")
			}
		}
	}
	g := NewWithT(t)
	g.Expect(explore(t, runner("", reporting(true)), "crash")).To(beClean())
	g.Expect(explore(t, runner("", reporting(false)), "crash").Findings).To(ConsistOf(saying("Cache demo has")))
}
