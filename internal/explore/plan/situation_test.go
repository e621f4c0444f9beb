package plan_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/plan"
)

func TestAPlanOfFormat4OpensWhole(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("testdata/plan-format-4.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	p, err := plan.Parse("plan.yaml", text)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.Patterns()).To(Equal("restore+crash"))
	g.Expect(p.Foreign).To(BeTrue())
	g.Expect(p.Situation).To(And(HaveField("Step", 2), HaveField("Object.Name", "demo")))
	g.Expect(p.Steps[1].String()).To(Equal("restore Cache demo, children-first"))
	g.Expect(p.Marshal("")).To(ContainSubstring("format: 4"))

	_, isPossible := p.Without(2)
	g.Expect(isPossible).To(BeFalse(), "the situation needs its step")
}

func TestTheSituationsAmongTheFaultsOfFormat2AreMoved(t *testing.T) {
	for _, name := range []string{"vary", "delete-order", "path-independence"} {
		g := NewWithT(t)
		p, err := plan.Parse("plan.yaml", []byte(`format: 2
workload: w
faults: [{pattern: `+name+`, step: 2, edit: remove spec.a, object: {apiVersion: v1, kind: Secret, name: a}}]
steps: [{exec: [a]}, {exec: [b]}]`))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(p.Faults).To(BeEmpty())
		g.Expect(p.Situation).To(And(HaveField("Name", name), HaveField("Step", 2), HaveField("Edit", "remove spec.a"), HaveField("Object.Kind", "Secret")))
	}
}
