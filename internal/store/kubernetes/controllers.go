package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedstoragev1 "k8s.io/client-go/kubernetes/typed/storage/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// controllersOf returns the stock controllers that run besides the collector. They
// share its informers, and so cost next to nothing until an object of their kind comes.
func controllersOf(c *config.Config) []string {
	controllers := []string{
		"disruption", "daemonset", "cronjob", "replicationcontroller", "ttl-after-finished", "ephemeral-volume", "resourcequota",
		"serviceaccount", "root-ca-cert-publisher",
	}
	if len(c.Accounts) > 0 {
		controllers = append(controllers, "clusterrole-aggregation")
	}
	if c.Cluster.Controllers == nil {
		return append(controllers, "deployment", "statefulset", "job")
	}
	for _, listed := range c.Cluster.Controllers {
		controllers = append(controllers, string(listed))
	}
	return controllers
}

// jobLull is shorter than any silence by which the actors count as idle. It is 0
// if the config ends pods by steps of its own.
func jobLull(c *config.Config) time.Duration {
	var finishes func(plan.Step) bool
	finishes = func(step plan.Step) bool { return step.Finish != nil || slices.ContainsFunc(step.Together, finishes) }
	for _, workload := range c.Workloads {
		if slices.ContainsFunc(workload.Steps, finishes) {
			return 0
		}
	}
	return c.Settle.Quiet / 2
}

func (p *controlPlane) addDefaultClass(ctx context.Context, c *config.Config) error {
	class := kubelet.DefaultClass()
	if slices.ContainsFunc(c.Manifests, func(o manifests.Object) bool {
		return o.GetKind() == "StorageClass" && (o.GetAnnotations()[kubelet.DefaultClassKey] == "true" || o.GetName() == class.Name)
	}) {
		return nil
	}
	storage, err := typedstoragev1.NewForConfig(p.kubernetes.Admin())
	if err == nil {
		_, err = storage.StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("create the default StorageClass: %w", err)
	}
	return nil
}

// The manifests' workloads are at rest once nothing has changed for restsAfter.
// Those that never rest are left as they are at restTimeout.
const restsAfter, restTimeout = 500 * time.Millisecond, 15 * time.Second

var workloadResources = []string{
	"pods", "persistentvolumeclaims", "persistentvolumes", "replicationcontrollers", "resourcequotas",
	"deployments.apps", "replicasets.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch",
}

// startWorkloads brings up those among the manifests, so that every run finds them alike.
// Real pods start with the run.
func (p *controlPlane) startWorkloads(ctx context.Context, c *config.Config, ranges addresses) error {
	if c.HasRealPods() || !slices.ContainsFunc(p.contents.all(), func(r history.Record) bool { return slices.Contains(workloadResources, resourceOf(r.Key)) }) {
		return nil
	}
	pods, err := kubelet.Start(p.kubernetes.Admin(), kubelet.Options{Addresses: ranges.pods, JobLull: restsAfter / 5, Nodes: c.Cluster.Nodes})
	if err != nil {
		return err
	}
	pods.Watch()
	began := time.Now()
	err = wait.PollUntilContextCancel(ctx, restsAfter, false, func(context.Context) (bool, error) {
		return p.contents.unchangedFor() >= restsAfter && !pods.AwaitsJob() || time.Since(began) > restTimeout, nil
	})
	pods.Stop()
	if err != nil {
		return err
	}
	return p.site.Sync(ctx)
}
