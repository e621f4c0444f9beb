package test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/fixtures"
)

func TestAnExistingClusterIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	p, ctx := newProject(t).use("racelab.yaml", ""), t.Context()
	lab, err := racelab.Start(ctx, racelab.Options{})
	p.Expect(err).NotTo(HaveOccurred())
	defer func() { p.Expect(lab.Close(ctx)).To(Succeed()) }()
	cluster, err := lab.Kubernetes(ctx, fixtures.KubernetesOptions{Dedicated: true})
	p.Expect(err).NotTo(HaveOccurred())

	// It has one of the two CRDs, and a cache that the operator would reconcile if it could see it.
	for _, file := range []string{"crd/bases/demo.example.com_caches.yaml", "samples/demo_v1_cache.yaml"} {
		manifest, err := os.ReadFile("../config/" + file)
		p.Expect(err).NotTo(HaveOccurred())
		p.Expect(cluster.Apply(ctx, manifest)).To(Succeed())
	}
	kubeconfig, err := cluster.LocalKubeconfig(ctx, "guest")
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(os.WriteFile(p.path("kubeconfig"), kubeconfig, 0o600)).To(Succeed())

	inventory := func() map[string]string {
		versions := map[string]string{}
		for _, name := range []string{
			"namespaces.v1.", "pods.v1.", "secrets.v1.", "persistentvolumeclaims.v1.", "jobs.v1.batch",
			"caches.v1.demo.example.com", "customresourcedefinitions.v1.apiextensions.k8s.io",
		} {
			resource, _ := schema.ParseResourceArg(name)
			list, err := dynamic.NewForConfigOrDie(cluster.Admin()).Resource(*resource).List(ctx, metav1.ListOptions{})
			p.Expect(err).NotTo(HaveOccurred())
			for _, item := range list.Items {
				versions[name+" "+item.GetNamespace()+"/"+item.GetName()] = item.GetResourceVersion()
			}
		}
		return versions
	}
	before := inventory()
	options := only("scale-down", "crash")
	options.Patterns = append(options.Patterns, "second-instance", "other-writer", "namespace-deletion") // They would leave the namespace.
	options.Kubeconfig, options.Shard, options.Shards = p.path("kubeconfig"), 1, 2
	result := p.explore(options)
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(BeNumerically(">", 0))
	p.Expect(result.Scenarios).To(HaveEach(HaveField("ID", ContainSubstring("/crash"))))
	p.Expect(inventory()).To(Equal(before))
}
