package reports_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/reports"
)

func coverageWith(items int) (c reports.Coverage) {
	var unused []reports.Permission
	for i := range items {
		name := fmt.Sprint("item-", i)
		unused = append(unused, reports.Permission{Verb: "get", Resource: name})
		c.Masked, c.Ignored, c.Notes = append(c.Masked, name), append(c.Ignored, name), append(c.Notes, name)
		c.Varied, c.Accounts = append(c.Varied, reports.Varied{Workload: name}), append(c.Accounts, reports.Account{Name: name, Unused: unused})
	}
	return c
}

func TestTheTerminalHasAScreenOfTheCoverageAndThePageAll(t *testing.T) {
	g, small, large := NewWithT(t), coverageWith(2), coverageWith(200)
	g.Expect(small.Brief()).To(Equal(small.Lines(math.MaxInt)))
	g.Expect(len(large.Brief())).To(BeNumerically("<=", 16))
	g.Expect(large.Brief()).To(HaveEach(MatchRegexp(`^.{1,160}$`)))
	g.Expect(large.Brief()).To(ContainElement(MatchRegexp(`^masked, since it varies between runs: item-0; .*; and 19\d more, which the report lists$`)))
	g.Expect(strings.Join(large.Lines(math.MaxInt), "\n")).To(And(ContainSubstring("item-198; item-199"), ContainSubstring("get on item-199")))
}

func TestWhatIsLeftIsToldInRoundTimes(t *testing.T) {
	for left, want := range map[reports.Left]string{
		{}:                             "",
		{Plans: 1}:                     "1 plan left",
		{Plans: 2, Seconds: 0.2}:       "2 plans left, which would take about 1 s",
		{Plans: 40, Seconds: 170}:      "40 plans left, which would take about 3 min",
		{Plans: 2000, Seconds: 9000.5}: "2000 plans left, which would take about 2.5 h",
	} {
		NewWithT(t).Expect(left.String()).To(Equal(want))
	}
}

func TestAnErrorPathIsUnreachedIfNoShardReachedIt(t *testing.T) {
	g := NewWithT(t)
	lacking := func(program string, lines ...int) reports.Coverage {
		paths := reports.ErrorPaths{Program: program, Total: 9}
		for _, line := range lines {
			paths.Unreached = append(paths.Unreached, reports.ErrorPath{File: "pods.go", Line: line})
		}
		return reports.Coverage{ErrorPaths: []reports.ErrorPaths{paths}}
	}
	var c reports.Coverage
	c.Add(lacking("a", 1, 2), true)
	c.Add(lacking("a", 2, 3), true)
	g.Expect(c).To(Equal(lacking("a", 2)))
	g.Expect(c.Brief()).To(ConsistOf("no run reached 1 of the 9 error paths of the operator, which the report lists"))

	dir := t.TempDir()
	c.Add(lacking("b", 3), true)
	g.Expect(reports.Write(dir, reports.Results{Format: reports.Format, Coverage: c})).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(dir, "index.html"))).To(And(ContainSubstring("pods.go:2"), ContainSubstring("pods.go:3"), Not(ContainSubstring("pods.go:1"))))
	g.Expect(reports.Load(dir)).To(HaveField("Coverage", c))
}
