package suites

import . "github.com/onsi/ginkgo/v2"

// declareAll makes a spec of each run of each scenario. Every lane that meets a scenario on
// the shared cluster starts an API server, so those scenarios keep to their share of the lanes.
func declareAll(chosen []scenario) {
	var free, onCluster []func()
	for repeat := 1; repeat <= run.Repeat; repeat++ {
		for _, s := range chosen {
			if declare := func() { s.declare(repeat) }; s.race.onSharedCluster {
				onCluster = append(onCluster, declare)
			} else {
				free = append(free, declare)
			}
		}
	}
	config, _ := GinkgoConfiguration()
	total := len(free) + len(onCluster)
	lanes := (config.ParallelTotal*len(onCluster) + total - 1) / total
	for lane := range lanes {
		// One lane runs an ordered container. These begin first, and the free scenarios fill the gaps.
		Describe("", Ordered, ContinueOnFailure, SpecPriority(1), func() {
			for i := lane; i < len(onCluster); i += lanes {
				onCluster[i]()
			}
		})
	}
	Describe("", func() {
		for _, declare := range free {
			declare()
		}
	})
}
