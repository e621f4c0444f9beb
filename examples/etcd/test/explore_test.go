package test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/etcd/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
)

func TestBugsThatNeedNoFaultAreFoundWithTheirLines(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		bug                controller.Bug
		workload, function string
	}{
		{controller.LostQuorum, "shrink", "stopThenRemove"},
		{controller.OldVolume, "resize", "keepMember"},
	} {
		t.Run(string(c.bug), func(t *testing.T) {
			t.Parallel()
			options := newProject(t, c.bug, quickly...)
			options.Workloads = []string{c.workload}
			result := labtest.Must(explore.Run(t.Context(), options))(t)
			t.Log(result)
			expectFinding(t, result, "gets-healthy", c.function)
		})
	}
}

// BenchmarkRealPodsPlan reports the wall time of exploring the correct operator's rolling change of three
// members for crashes and lost replies, over its number of plans. Starting the servers and the reference runs count.
func BenchmarkRealPodsPlan(b *testing.B) {
	options, plans := newProject(b, ""), 0
	options.Workloads, options.Patterns = []string{"roll"}, []string{"crash", "lost-reply"}
	for b.Loop() {
		result := labtest.Must(explore.Run(b.Context(), options))(b)
		NewWithT(b).Expect(result).To(explore.FindNothing())
		plans += len(result.Scenarios)
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(plans), "s/plan")
}
