package release_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// openPlan returns a plan's fault and steps, in words.
func openPlan(path string, data []byte) (fault string, steps []string, err error) {
	p, err := plan.Parse(path, data)
	for _, step := range p.Steps {
		steps = append(steps, step.String())
	}
	return pattern.Story(p), steps, err
}

// The release began each plan with its fault in words, which name every field of the fault.
func TestReleasedPlansOpenWhole(t *testing.T) {
	t.Parallel()
	for _, path := range append(stored(t, "plans/*.yaml"), stored(t, "runs/*/*/*/*/*/plan.yaml")...) {
		g := NewWithT(t)
		data, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		fault, steps, err := openPlan(path, data)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(data)).To(HavePrefix("# "+fault+"\n"), path)
		_, listed, _ := strings.Cut(string(data), "\nsteps:")
		g.Expect(steps).To(HaveLen(strings.Count(listed, "\n  - ")), path)
	}
}
