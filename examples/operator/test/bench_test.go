package test

import (
	"testing"

	"github.com/racelab/racelab/explore"
)

// BenchmarkExplorePlan reports the wall time of exploring the correct operator,
// with webhooks and leader election off, over its number of plans.
func BenchmarkExplorePlan(b *testing.B) {
	p, plans := newProject(b).use("racelab.yaml", ""), 0
	for b.Loop() {
		result := p.explore(explore.Options{})
		p.Expect(result).To(explore.FindNothing())
		plans += len(result.Scenarios)
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(plans), "s/plan")
}
