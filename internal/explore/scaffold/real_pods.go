package scaffold

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
)

// inCluster matches the address of a pod or a Service, and the names that only a cluster's DNS has.
var inCluster = regexp.MustCompile(`^198\.1[89]\.|^127\.9[67]\.|\.(svc|pod)(\.cluster\.local)?\.?$|\.lab-[a-z0-9]{8}\.?$`)

const runContainers = "Have their containers run, from images that Docker or a registry has:\n  cluster: {pods: real}"

// needsRealPods returns the cause if the operator has called into a pod, or dialled one.
func needsRealPods(o outcome) cause {
	for _, op := range slices.Backward(o.failedCalls) {
		if check.ReachesIntoPod(*op.Call) {
			return cause{"it needs " + op.Subresource + " on a pod, and no container of a pod runs", runContainers}
		}
	}
	if host := hostIn(o.log); inCluster.MatchString(host) {
		return cause{"it calls " + host + ", and no container of a pod runs", runContainers}
	}
	return cause{}
}

// mayNeedRealPods is the weaker sign: the operator has not got as far as a call to a pod.
func mayNeedRealPods(o outcome) cause {
	if o.mayExec && o.result == stuck {
		return cause{"it is stuck, and its role has the right to exec into pods, in which no container runs", runContainers}
	}
	return cause{}
}

func mayExec(c *config.Config) bool {
	account, isLimited := c.Accounts[c.Actors()[0].Name]
	return isLimited && slices.ContainsFunc(account.Grants, func(g access.Grant) bool {
		return slices.ContainsFunc(g.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods/exec") })
	})
}

// suspectWithoutPods takes a sample for stuck if no pod came of it, and one error fills the log. A round may end between two tries.
func (o *outcome) suspectWithoutPods() {
	if complaint := check.Complaint("", o.log); o.mayExec && o.result == actedOn && len(o.images) == 0 && complaint != "" {
		o.result, o.detail = stuck, "it keeps logging an error: "+complaint
	}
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

// plainest returns the sample of w's kind and place that asks for least, and so is likeliest to work untried.
func plainest(w *workload, candidates []*workload) *workload {
	alike := slices.DeleteFunc(slices.Clone(candidates), func(other *workload) bool {
		return other.kind() != w.kind() || other.main.file == "" || areaOf(other.main.file) > areaOf(w.main.file)
	})
	return slices.MinFunc(append([]*workload{w}, alike...), func(a, b *workload) int { return len(a.main.copy()) - len(b.main.copy()) })
}

// proposeRealPods gives the file one workload, since their runs are slow.
func (d *Draft) proposeRealPods(o outcome) error {
	d.project.hasRealPods = true
	images := o.images
	if own := d.project.programs[0].deployment; own != nil && len(images) == 0 {
		images = []string{own.Container.Image}
	}
	d.project.warn("for %s, %s. So the config has cluster: {pods: real}, which init has not tried. If neither Docker nor a registry has an image, "+
		"such as %s, add it under cluster.images. To have the database's writes checked, add data",
		o.workload.main, o.cause.lack, strings.Join(images, ", "))
	return d.keep([]*workload{plainest(o.workload, d.candidates)})
}
