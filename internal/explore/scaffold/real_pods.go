package scaffold

import (
	"regexp"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
)

// inCluster matches the address of a pod or a Service, and the names that only a cluster's DNS has.
var inCluster = regexp.MustCompile(`^198\.1[89]\.|^127\.9[67]\.|\.(svc|pod)(\.cluster\.local)?\.?$|\.lab-[a-z0-9]{8}\.?$`)

// needsRealPods returns the cause if the operator has called into a pod, or dialled one.
func needsRealPods(o outcome) cause {
	const remedy = "Have their containers run, from images that Docker or a registry has:\n  cluster: {pods: real}"
	for _, op := range slices.Backward(o.failedCalls) {
		if check.ReachesIntoPod(*op.Call) {
			return cause{"it needs " + op.Subresource + " on a pod, and no container of a pod runs", remedy}
		}
	}
	if host := hostIn(o.log); inCluster.MatchString(host) {
		return cause{"it calls " + host + ", and no container of a pod runs", remedy}
	}
	return cause{}
}
