package scaffold

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/history"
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

func imagesIn(h *history.History) (images []string) {
	for e := range h.Changes(history.Kubernetes, "pods/") {
		pod, _ := history.Decode[corev1.Pod](e.Change.Value) // One that is gone has none.
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			images = append(images, c.Image)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// proposeRealPods gives the file the one workload that needs them, since their runs are slow.
func (d *Draft) proposeRealPods(o outcome) error {
	d.project.hasRealPods = true
	d.project.warn("for %s, %s. So the config has cluster: {pods: real}, which init has not tried. The pods ask for the images %s; "+
		"if neither Docker nor a registry has one, add it under cluster.images. To have the database's writes checked, add data",
		o.workload.main, needsRealPods(o).lack, strings.Join(o.images, ", "))
	return d.keep([]*workload{o.workload})
}
