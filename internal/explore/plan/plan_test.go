package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func storedPlan(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/plan-format-1.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

func TestAPlanOfFormat1KeepsItsStepsAndItsFault(t *testing.T) {
	g := NewWithT(t)
	p, err := Parse("plan.yaml", storedPlan(t))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.Faults).To(ConsistOf(And(HaveField("Pattern", "failed-write"), HaveField("Variant", "conflict"), HaveField("Step", 2), HaveField("Call.Occurrence", 2))))
	written, err := p.Marshal("")
	g.Expect(err).NotTo(HaveOccurred())
	_, steps, _ := strings.Cut(string(storedPlan(t)), "\nsteps:")
	g.Expect(string(written)).To(And(ContainSubstring("format: 2"), HaveSuffix(steps)))
}

func TestBadPlansAreRefused(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"format: 1", "format: 6\nnovelty: true", "plan.yaml:2: this racelab reads plan formats 1 to 5, not 6"},
		{"format: 1", "", "no racelab plan"},
		{"  step: 2", "  step: 7", "plan.yaml:7: the fault acts in step 7, but the steps are 1 to 6"},
	} {
		_, err := Parse("plan.yaml", []byte(strings.Replace(string(storedPlan(t)), c.old, c.typed, 1)))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
	}
}

func TestDroppingStepsRenumbersTheFaults(t *testing.T) {
	g := NewWithT(t)
	p := Plan{Steps: make([]Step, 6), Faults: []Fault{{Back: 3, Step: 5}, {Step: 2, Through: 3}}}
	shorter, ok := p.Without(1, 4, 6)
	g.Expect(ok).To(BeTrue())
	g.Expect(shorter.Steps).To(HaveLen(3))
	g.Expect(shorter.Faults).To(Equal([]Fault{{Back: 2, Step: 3}, {Step: 1, Through: 2}}))
	_, ok = p.Without(3)
	g.Expect(ok).To(BeFalse())
}

func TestKindsOfOneNameInTwoGroupsAreTwoObjects(t *testing.T) {
	service := func(apiVersion string) Target { return Target{APIVersion: apiVersion, Kind: "Service", Name: "demo"} }
	for apiVersion, same := range map[string]bool{"example.com/v2": true, "other.example.com/v1": false, "v1": false} {
		NewWithT(t).Expect(service("example.com/v1").Same(service(apiVersion))).To(Equal(same), apiVersion)
	}
}

func FuzzPlan(f *testing.F) {
	path := filepath.Join(f.TempDir(), "plan.yaml")
	f.Add(storedPlan(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if rest := strings.NewReplacer("./client", "", "com/v1", "").Replace(string(data)); strings.ContainsAny(rest, `/\`) || strings.Contains(rest, "..") {
			t.Skip("it could name a file elsewhere")
		}
		p, err := Parse(path, data)
		if err != nil {
			return
		}
		g := NewWithT(t)
		written, err := p.Marshal("")
		g.Expect(err).NotTo(HaveOccurred())
		again, err := Parse(path, written)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]string{Key(again.Faults), Key(again.Steps)}).To(Equal([]string{Key(p.Faults), Key(p.Steps)}))
	})
}
