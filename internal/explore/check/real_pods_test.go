package check_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/invariants"
)

func (r *run) member(name string, isReady bool) {
	r.Put(operator, "Pod "+name, fmt.Sprintf(`metadata: {ownerReferences: [{kind: Cache, name: demo}]}, spec: {restartPolicy: Always}, `+
		`status: {phase: Running, podIP: 198.18.0.2, conditions: [{type: Ready, status: "%s"}]}`, map[bool]string{true: "True", false: "False"}[isReady]))
}

func (r *run) says(ready string) {
	r.PutStatus(operator, "Cache demo", fmt.Sprintf(`status: {conditions: [{type: Ready, status: %q}]}`, ready))
}

func (r *run) data(verb string, input history.Value, result history.Return) {
	result.Call = r.Begin(history.Call{Client: history.DataClient, Verb: verb, Input: input})
	r.Add(history.Event{Return: &result})
}

func (r *run) write(value string, outcome history.Outcome) {
	r.data(history.DataWrite, history.ValueOf(value), history.Return{Outcome: outcome})
}

func (r *run) read(values ...string) {
	r.data(history.DataRead, nil, history.Return{Outcome: history.OK, Output: history.ValueOf(values)})
}

// found makes a healthy database of three in step 1, with the value a, and begins step 2.
func (r *run) found() {
	r.told.RealPods = &check.RealPods{HasData: true, IsOwn: true}
	r.Step()
	r.Put(user, "Cache demo", "")
	for _, name := range []string{"demo-0", "demo-1", "demo-2"} {
		r.member(name, true)
	}
	r.says("True")
	r.write("a", history.OK)
	r.Step()
}

// strike is found in a run with a fault, of which step 2 goes as usual does without one.
func (r *run) strike(usual func(*run)) {
	r.found()
	r.Fault("crash", 0)
	r.told.RealPods = &check.RealPods{HasData: true, Usual: exploretest.Learn(nil, func(s *exploretest.Script) {
		reference := &run{Script: s}
		reference.found()
		usual(reference)
	}).Usual()}
}

func (r *run) restart(names ...string) {
	for _, name := range names {
		r.MarkDeleted(operator, "Pod "+name)
	}
	for _, name := range names {
		r.Delete(cluster, "Pod "+name)
		r.member(name, false)
		r.member(name, true)
	}
}

func roll(r *run) {
	for _, name := range []string{"demo-0", "demo-1", "demo-2"} {
		r.restart(name)
	}
}

func rest(*run) {}

var dataTwins = []twins{
	{name: "an acknowledged value is read, and an unknown one need not be", fails: "1 of 2 acknowledged values are lost, from b on", write: func(r *run) {
		r.found()
		r.write("b", either(r, history.Unknown, history.OK))
		r.read("a")
	}},
	{name: "an unknown value may be read, and a refused one not", fails: "b was refused, and is stored", write: func(r *run) {
		r.found()
		r.write("b", either(r, history.Unknown, history.Failed))
		r.read("a", "b")
	}},
	{name: "a replica may lag, until the writes go on", fails: "lost, from a on", write: func(r *run) {
		r.found()
		if r.read(); r.flawed {
			r.write("b", history.Unknown)
		}
		r.read("a")
	}},
	{name: "the user may delete the database, which a pod is not", fails: "lost, from a on", write: func(r *run) {
		r.found()
		r.Delete(user, either(r, "Cache demo", "Pod demo-0"))
		r.write("dying", history.OK)
		r.write("new", history.OK)
		r.read("new")
	}},
	{name: "a delete that leaves some values gives up none", fails: "lost, from a on", write: func(r *run) {
		r.found()
		r.write("b", history.OK)
		r.Put(user, "ConfigMap other", "")
		r.Delete(user, "ConfigMap other")
		r.read(either(r, []string{"a", "b"}, []string{"b"})...)
	}},
	{name: "a new database keeps its own values", fails: "lost, from second on", write: func(r *run) {
		r.found()
		r.Delete(user, "Cache demo")
		r.write("first", history.OK)
		r.write("second", history.OK)
		r.read(either(r, []string{"first", "second"}, []string{"first"})...)
	}},
	{name: "what takes writes can be read", fails: "cannot be read", write: func(r *run) {
		r.found()
		r.write("b", either(r, history.Failed, history.OK))
		r.data(history.DataRead, nil, history.Return{Outcome: history.Failed, Error: "exit status 1"})
	}},
}

var getsHealthyTwins = []twins{
	{name: "a member of any name comes back", fails: "2 pods are Ready, and 3 without a fault", write: func(r *run) {
		r.strike(rest)
		if r.Delete(operator, "Pod demo-0"); !r.flawed {
			r.member("demo-3", true)
		}
	}},
	{name: "none is left over", fails: "4 pods are Ready", write: func(r *run) {
		r.strike(rest)
		if r.member("demo-3", true); !r.flawed {
			r.Delete(operator, "Pod demo-0")
		}
	}},
	{name: "a pod may be unready if it is so without a fault", fails: "Pod demo-3 is not Ready", write: func(r *run) {
		r.strike(either(r, func(r *run) { r.member("demo-3", false) }, rest))
		r.member("demo-3", false)
	}},
	{name: "it takes writes again", fails: "no write of the data is acknowledged", write: func(r *run) {
		r.strike(rest)
		r.write("b", history.Unknown)
		r.write("c", either(r, history.OK, history.Unknown))
	}},
	{name: "it says so", fails: "Cache demo does not say Ready", write: func(r *run) {
		r.strike(rest)
		r.says(either(r, "True", "False"))
	}},
	{name: "with no fault, what was healthy is so again", fails: "After step 2, the pods do not get healthy again: Pod demo-1 is not Ready", write: func(r *run) {
		r.found()
		r.member("demo-1", false)
		r.member("demo-1", !r.flawed)
	}},
	{name: "with no fault, writes may end with the pods", fails: "no write of the data is acknowledged", write: func(r *run) {
		r.found()
		for _, name := range either(r, []string{"demo-0", "demo-1", "demo-2"}, []string{"demo-1", "demo-2"}) {
			r.Delete(operator, "Pod "+name)
		}
		r.write("b", history.Failed)
	}},
}

var rollsInTurnTwins = []twins{
	{name: "one at a time, in any order", fails: "2 pods are taken down at once, and at most 1 without a fault", write: func(r *run) {
		r.strike(roll)
		r.restart("demo-2")
		r.restart(either(r, []string{"demo-1"}, []string{"demo-1", "demo-0"})...)
	}},
	{name: "as many as without a fault", fails: "2 pods are taken down", write: func(r *run) {
		r.strike(either(r, func(r *run) { r.restart("demo-0", "demo-1") }, roll))
		r.restart("demo-1", "demo-2")
	}},
	{name: "a pod that the fault has struck does not count", fails: "2 pods are taken down", write: func(r *run) {
		r.strike(roll)
		r.told.RealPods.Struck = []string{either(r, "demo-0", "demo-2")}
		r.restart("demo-0", "demo-1")
	}},
	{name: "nor does one that was down already", fails: "2 pods are taken down", write: func(r *run) {
		r.strike(roll)
		r.member("demo-0", r.flawed)
		r.restart("demo-0", "demo-1")
	}},
}

func TestPodsThatWereNeverHealthyAreAProblemAndNoFinding(t *testing.T) {
	for _, works := range []bool{true, false} {
		g, r := NewWithT(t), &run{Script: exploretest.New(1)}
		r.Step()
		r.member("demo-0", works)
		r.write("a", map[bool]history.Outcome{true: history.OK, false: history.Unknown}[works])
		in := r.Input()
		in.HasData, in.RealPods = true, &check.RealPods{HasData: true, IsOwn: true}

		g.Expect(check.Find(t.Context(), check.GetsHealthy{}, in, r.History())).To(BeNil())
		if stall := check.Stall(in, r.History(), 1, false); works {
			g.Expect(stall).To(BeEmpty())
		} else {
			g.Expect(stall).To(ConsistOf(HavePrefix("Pod demo-0 is not Ready"), HavePrefix("data.write has never succeeded")))
		}
	}
}

func TestADatabaseThatRecoversHasNotSettled(t *testing.T) {
	for name, unsettle := range map[string]func(*run){
		"unready":     func(r *run) { r.member("demo-0", false) },
		"terminating": func(r *run) { r.MarkDeleted(operator, "Pod demo-0") },
		"unwritable":  func(r *run) { r.write("b", history.Unknown) },
		"says so":     func(r *run) { r.says("False") },
		"outdated": func(r *run) {
			r.Put(user, "Cache demo", "metadata: {generation: 2}, status: {observedGeneration: 1, phase: Ready}")
		},
	} {
		g, r := NewWithT(t), &run{Script: exploretest.New(1)}
		r.strike(rest)
		for _, isRecovering := range []bool{false, true} {
			health := check.HealthAfter(r.History().Events)
			g.Expect(health.IsRecovering(nil, false)).To(Equal(isRecovering), name)
			g.Expect(health.IsRecovering(r.told.RealPods.Usual[2], false)).To(Equal(isRecovering), name)
			unsettle(r)
		}
	}
}

func TestNoWriteIsBlamedForAStruckMemberThatStaysDown(t *testing.T) {
	evidence := func(struck string) []invariants.Evidence {
		return twins{write: func(r *run) {
			r.strike(rest)
			r.told.RealPods.Struck = []string{struck}
			r.Put(operator, "ConfigMap members", "")
			r.member("demo-1", false)
		}}.judge(t, "gets-healthy", 8, true, nil).Violations[0].Evidence
	}
	blames := ContainElement(HaveField("Text", ContainSubstring("the last write")))
	NewWithT(t).Expect(evidence("demo-0")).To(blames)
	NewWithT(t).Expect(evidence("demo-1")).NotTo(blames)
}
