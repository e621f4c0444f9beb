package judge_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/fakerun"
	"github.com/racelab/racelab/internal/explore/ledger"
)

// applyCaches is a step with the caches c-0, c-1 and so on. size gives the spec of each.
func applyCaches(count int, size func(i int) int) string {
	var objects []string
	for i := range count {
		objects = append(objects, fmt.Sprintf("{apiVersion: example.com/v1, kind: Cache, metadata: {name: c-%d}, spec: {size: %d}}", i, size(i)))
	}
	return "{apply: [" + strings.Join(objects, ", ") + "]}"
}

func alike(int) int { return 1 }

// serving gives each cache a Secret and then a Service, unless stops says so after a fault on the first.
func serving(stops func(s *fakerun.Step, cache string) bool) func(*fakerun.Step) {
	return func(s *fakerun.Step) {
		for _, o := range s.Apply {
			if !s.Make("Secret "+o.GetName()+"-auth", "") || !stops(s, o.GetName()) {
				s.Put(operator, "Service "+o.GetName(), "")
			}
		}
	}
}

func never(*fakerun.Step, string) bool { return false }

// crowds tells, for each Secret that a plan struck, how many objects the first step of its last run applied.
func crowds(x exploration) map[string]int {
	sizes := map[string]int{}
	for _, r := range x.Made(ledger.Fault) {
		if call := r.Plan.Faults[0].Call; strings.HasSuffix(call.Name, "-auth") {
			sizes[call.Name] = len(r.Plan.Steps[0].Apply)
		}
	}
	return sizes
}

var allOfTwelve = map[string]int{"c-0-auth": 12, "c-1-auth": 12, "c-6-auth": 12, "c-11-auth": 12}

func TestOnlyTheLastOfManyAlikeFaultsMeetsAllTheObjects(t *testing.T) {
	g, x := NewWithT(t), explore(t, runner("maxSkipped: 1", serving(never), applyCaches(12, alike)), "crash")
	g.Expect(x).To(beClean())
	g.Expect(crowds(x)).To(Equal(map[string]int{"c-0-auth": 3, "c-1-auth": 3, "c-6-auth": 3, "c-11-auth": 12}))
	g.Expect(x.Coverage.Notes).To(ContainElement(HavePrefix("w: 3 plans ran on a sample")))
}

func TestASampleHidesNoFlawOfPlaceOrOfNumber(t *testing.T) {
	for flaw, stops := range map[string]func(*fakerun.Step, string) bool{
		"c-0":  func(_ *fakerun.Step, cache string) bool { return cache == "c-0" },
		"c-11": func(s *fakerun.Step, _ string) bool { return len(s.Apply) > 10 },
	} {
		x := explore(t, runner("maxSkipped: 1", serving(stops), applyCaches(12, alike)), "crash")
		NewWithT(t).Expect(x.Findings).To(ConsistOf(And(saying("Service "+flaw+" is missing"), HaveField("IsConfirmed", true))))
	}
}

func TestObjectsThatDifferInMoreThanANameAreNotSampled(t *testing.T) {
	x := explore(t, runner("maxSkipped: 1", serving(never), applyCaches(12, func(i int) int { return i })), "crash")
	NewWithT(t).Expect(crowds(x)).To(Equal(allOfTwelve))
}

func TestASampleHasWhatAnotherStepNames(t *testing.T) {
	resize := "{patch: {apiVersion: example.com/v1, kind: Cache, name: c-10, merge: {spec: {size: 2}}}}"
	x := explore(t, runner("maxSkipped: 1", serving(never), applyCaches(12, alike), resize), "crash")
	NewWithT(t).Expect(crowds(x)).To(HaveKeyWithValue("c-0-auth", 4))
}

func TestAPlanMeetsAllTheObjectsIfASampleWillNotDo(t *testing.T) {
	needsAll := `invariants: [{name: quorum, always: "!objects.exists(o, o.metadata.name == 'c-0-auth') || objects.filter(o, o.kind == 'Cache').size() > 6"}]`
	onlyAtScale := func(s *fakerun.Step) {
		if len(s.Apply) > 10 {
			serving(never)(s)
		}
	}
	for name, r := range map[string]*fakerun.Runner{
		"it breaks a condition": runner("maxSkipped: 1\n"+needsAll, serving(never), applyCaches(12, alike)),
		"the call never comes":  runner("maxSkipped: 1", onlyAtScale, applyCaches(12, alike)),
	} {
		x := explore(t, r, "crash")
		NewWithT(t).Expect(x).To(beClean(), name)
		NewWithT(t).Expect(crowds(x)).To(Equal(allOfTwelve), name)
	}
}
