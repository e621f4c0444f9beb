package pattern_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

func TestWhatIsAtStake(t *testing.T) {
	c, p := exploretest.Config("", exploretest.ApplyDemo, exploretest.DeleteDemo)
	crd := &unstructured.Unstructured{}
	NewWithT(t).Expect(crd.UnmarshalJSON([]byte(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": {"name": "caches.example.com"}, "spec": {"names": {"kind": "Cache"}}}`))).To(Succeed())
	c.Manifests = append(c.Manifests, manifests.Object{Unstructured: crd})
	on := func(step int, verb, kind string) plan.Fault {
		return plan.Fault{Step: step, Call: &plan.Trigger{Store: history.Kubernetes, Verb: verb, Kind: kind}}
	}
	for want, faults := range map[pattern.Stake][]plan.Fault{
		pattern.High: {
			on(1, "delete", "configmaps"), on(2, "create", "configmaps"), on(1, "create", "statefulsets.apps"), on(1, "update", "caches.example.com"),
			{Step: 1}, {Step: 1, Kind: "persistentvolumeclaims"}, {Step: 1, Object: &plan.Target{Kind: "Cache"}}, {Step: 1, Call: &plan.Trigger{Store: history.Etcd, Verb: "put"}},
		},
		pattern.Usual: {on(1, "create", "configmaps"), on(1, "update", "caches.example.org"), {Step: 1, Call: &plan.Trigger{Store: history.Etcd, Verb: "get", Any: true}}},
		pattern.Low:   {on(1, "create", "controllerrevisions.apps"), on(2, "delete", "endpoints"), {Step: 1, Object: &plan.Target{Kind: "ControllerRevision"}}},
	} {
		for i, f := range faults {
			p.Faults = []plan.Fault{f}
			NewWithT(t).Expect(pattern.StakeOf(p, c)).To(Equal(want), "fault %d", i)
		}
	}
}
