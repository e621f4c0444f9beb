package judge_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/reports"
)

// counting makes some pods. It has a function for each of a to d, which only a fault on that pod enters, with an error path in each.
func counting(changed string, pods ...string) *fakerun.Runner {
	const names = "abcd"
	r := resizer(pods, 1)
	r.Config.Path = "/project/racelab.yaml"
	program := &reach.Program{Package: "example.com/cmd", Module: "/project"}
	for i, name := range strings.Split(names, "") {
		program.Functions = append(program.Functions, reach.Function{Name: name, Hash: fmt.Sprint(name == changed)})
		program.Spots = append(program.Spots, reach.Spot{File: filepath.Join("/project", "pods.go"), Line: i + 1, Function: name, IsErrorPath: true})
	}
	r.Config.Operator.Covered = program
	r.Reaches = func(request ledger.Request) (spots reach.Set) {
		for _, f := range request.Plan.Faults {
			if at := strings.Index(names, f.Call.Name); at >= 0 {
				spots.Put(at)
			}
		}
		return spots
	}
	return r
}

func TestTheErrorPathsThatNoRunEnteredAreListed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(explore(t, counting("", "Pod a", "Pod b", "Pod d"), "crash").Coverage.ErrorPaths).To(Equal([]reports.ErrorPaths{
		{Program: "example.com/cmd", Total: 4, Unreached: []reports.ErrorPath{{File: "pods.go", Line: 3, Function: "c"}}}}))
	g.Expect(explore(t, counting("", "Pod e"), "crash").Coverage.ErrorPaths).To(BeEmpty(), "no counters were read")
}

func TestASortOfPlanThatEnteredNewCodeGoesOn(t *testing.T) {
	for first, want := range map[string]string{"Pod a": "crash y", "Pod x": "crash z"} {
		NewWithT(t).Expect(struck(explore(t, counting("", first, "Pod y", "ConfigMap z"), "crash").Runner)[1]).To(Equal(want))
	}
}

func TestWhatFailedAndWhatAChangeTouchedComeFirst(t *testing.T) {
	g, pods, dir := NewWithT(t), []string{"Pod a", "Pod b", "Pod c", "Pod d"}, t.TempDir()
	before, runs := counting("", pods...), ledger.New(dir)
	var results reports.Results
	for _, e := range before.Supply(judge.New(before.Policy("crash"), runs), runs).Entries {
		results.Scenarios = append(results.Scenarios, reports.Scenario{ID: e.ID, Observations: []string{pattern.Story(e.Plan)}})
	}
	g.Expect(ledger.Fingerprint{}.Write(dir)).To(Succeed())
	g.Expect(ledger.WriteFunctions(dir, before.Config.Operator.Covered.Functions)).To(Succeed())
	earlier, err := ledger.ReadEarlier(dir)
	g.Expect(err).NotTo(HaveOccurred())
	order := func(now *fakerun.Runner, earlier ledger.Earlier, findings ...reports.Finding) (names string) {
		policy := now.Policy("crash")
		results.Findings = findings
		policy.Since = judge.NewSince(results, earlier, now.Config.Operator.Covered)
		for _, plan := range struck(exploreBy(t, now, policy).Runner) {
			names += strings.TrimPrefix(plan, "crash ")
		}
		return names
	}
	onD := reports.Finding{Scenarios: []string{"w/crash/4"}}
	g.Expect(order(counting("", pods...), earlier)).To(Equal("abcd"))
	g.Expect(order(counting("c", pods...), earlier)).To(Equal("cabd"))
	g.Expect(order(counting("c", pods...), earlier, onD)).To(Equal("dcab"))
	g.Expect(order(counting("c", pods...), ledger.Earlier{}, onD)).To(Equal("dabc"), "a merged folder has only results")
	g.Expect(order(counting("", append(pods, "Pod bb")...), earlier, onD)).To(Equal("dbbabc"), "a new write has moved the numbers")
	g.Expect(order(counting("", pods...), earlier, reports.Finding{Scenarios: []string{"w/crash+crash/301"}})).To(Equal("cabd"))
	onD.Known = &reports.Known{}
	g.Expect(order(counting("", pods...), earlier, onD)).To(Equal("abcd"))
}
