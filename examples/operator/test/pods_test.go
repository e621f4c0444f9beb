package test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
)

// Each bug must show in its own plans, and leave the others of the two patterns clean.
func TestEachPodBugShowsOnlyUnderItsFault(t *testing.T) {
	t.Parallel()
	const probes, crashLoop, terminating, unready = "life/slow-pods/2", "life/pod-disruption/1", "life/pod-disruption/4", "life/pod-disruption/5"
	for bug, plans := range map[controller.Bug][]string{
		"":                           nil,
		controller.RunningIsReady:    {probes, unready, crashLoop},
		controller.CountsTerminating: {terminating},
		controller.CrashLoop:         {crashLoop},
	} {
		t.Run(string(bug), func(t *testing.T) {
			t.Parallel()
			p := newProject(t).use("racelab-edits.yaml", bug)
			p.edit("workloads:", "settle: {deadline: 3s}\nreferences: 2\nworkloads:")
			result := p.explore(explore.Options{Patterns: []string{"slow-pods", "pod-disruption"}})
			p.Expect(result.Problems).To(BeEmpty())
			var shown []string
			for _, s := range result.Scenarios {
				if s.Verdict != invariants.Held || len(s.Warnings) > 0 {
					shown = append(shown, s.ID)
				}
			}
			p.Expect(shown).To(ConsistOf(plans))
			p.Expect(result.Scenarios).To(ContainElements(HaveField("ID", unready), HaveField("ID", "life/slow-pods/3")))
		})
	}
}
