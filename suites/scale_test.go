package suites

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// Two edits that are seen as one are rolled back. See docs/races.md#scale.
var scaleRace = race{
	name: "scale", kind: reference, onSharedCluster: true, needs: needing(etcd, kubeAPIServer, referenceOperator("scale")),
	subjects: []string{"restore-old", "old-minus-one", "no-guard", "admission", "step-from-actual"},
}

const rolledBack = "reaches-intent"

var _ = scaleRace.schedule("one-at-a-time", row{
	"restore-old": held, "old-minus-one": held, "no-guard": held, "admission": held, "step-from-actual": held,
}, func(ctx context.Context, s *scene) {
	c := newScaling(ctx, s)
	c.createDemo(ctx)
	s.write(ctx, 2, 100*time.Millisecond, c.scaleOthers(c.user, true))

	s.by("the user goes from 3 datacenters to 2, waits until that is applied, and goes to 1")
	c.edit(ctx, c.user, 2)
	c.settle(ctx, "demo")
	c.edit(ctx, c.user, 1)
	c.finish(ctx)
})

var _ = scaleRace.schedule("coalesced", row{
	"restore-old": rolledBack, "old-minus-one": rolledBack, "no-guard": "one-step-at-a-time", "admission": held, "step-from-actual": held,
}, func(ctx context.Context, s *scene) {
	c := newScaling(ctx, s)
	c.createDemo(ctx)

	s.by("the user goes from 3 datacenters to 2 to 1 while the operator's watch is held")
	events := s.Gate.HoldEvents(toxics.Match{Client: "operator", Kind: "Cluster"})
	c.edit(ctx, c.user, 2)
	c.edit(ctx, c.user, 1)
	must(events.Await(ctx, 1))

	s.by("the watch expires, so the operator lists again and sees only the last edit")
	events.Coalesce()
	c.finish(ctx)
})

var _ = scaleRace.schedule("annotation-conflict", row{
	"restore-old": rolledBack, "admission": held, "step-from-actual": held,
}, func(ctx context.Context, s *scene) {
	c := newScaling(ctx, s)
	c.createDemo(ctx)
	s.write(ctx, 2, 100*time.Millisecond, c.scaleOthers(c.user, true))

	s.by("the user goes to 2 datacenters: the operator removes one, and is held before it writes its annotation")
	annotation := s.Gate.Hold(toxics.Match{Client: "operator", Verb: "update", Name: "demo", Where: func(call history.Call) bool {
		written, _ := history.Decode[clusterObject](call.Writes[0].Value)
		return written.applied() == "dc1,dc2"
	}})
	c.edit(ctx, c.user, 2)
	must(annotation.Reached(ctx))

	s.by("the user goes to 1, and then the operator's write arrives")
	c.edit(ctx, c.user, 1)
	annotation.Release()
	c.finish(ctx)
})

var _ = scaleRace.schedule("api-partition", row{
	"restore-old": rolledBack, "old-minus-one": rolledBack, "admission": held, "step-from-actual": held,
}, func(ctx context.Context, s *scene) {
	c := newScaling(ctx, s)
	c.createDemo(ctx)

	s.by("two users go to 2 datacenters and to 1 while the operator is cut off")
	cut := must(s.Network.Cut(ctx, toxics.Between("operator", "apiserver")))
	c.edit(ctx, c.user, 2)
	c.edit(ctx, c.connect(must(c.cluster.Config(ctx, "second-user"))), 1)

	s.by("the operator restarts, and the network heals")
	Expect(must(toxics.Kill(ctx, s.Recorder, c.operator)).Heal(ctx)).To(Succeed())
	Expect(cut.Heal(ctx)).To(Succeed())
	c.finish(ctx)
})

var _ = scaleRace.schedule("slow-api", row{"restore-old": rolledBack, "admission": held, "step-from-actual": held}, func(ctx context.Context, s *scene) {
	c := newScaling(ctx, s)
	c.createDemo(ctx)
	s.write(ctx, 2, 100*time.Millisecond, c.scaleOthers(c.user, true))

	s.by("the operator's link is slow, so both edits land before its write")
	slow := must(s.Network.Slow(ctx, toxics.Between("operator", "apiserver"), 3*time.Second, 0))
	c.edit(ctx, c.user, 2)
	c.edit(ctx, c.user, 1)
	Expect(slow.Heal(ctx)).To(Succeed())
	c.finish(ctx)
})

var clusterKind = schema.GroupVersionKind{Group: "racelab.example", Version: "v1", Kind: "Cluster"}

type clusterObject struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct{ Datacenters []string }
}

func (c clusterObject) applied() string { return c.Metadata.Annotations["racelab.example/applied"] }

// scaling is the operator and its user, in a namespace.
type scaling struct {
	*scene
	invariants.Scaling
	cluster  *fixtures.Kubernetes
	operator *fixtures.Server
	user     dynamic.ResourceInterface
	// refused are the edits to make again once the fault has ended.
	refused []func() error
}

func newScaling(ctx context.Context, s *scene) *scaling {
	c := &scaling{scene: s, Scaling: invariants.Scaling{Clusters: "clusters.racelab.example", Children: "statefulsets.apps", Operator: "operator"}}
	c.cluster = sharedCluster(ctx, s, "scale/crd.yaml", clusterKind, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	c.user = c.connect(must(c.cluster.Config(ctx, "user")))
	if s.subject == "admission" {
		c.enforcePolicy(ctx)
	}
	c.operator = must(s.Run(ctx, fixtures.Operator{
		Name: "operator", Program: builtOperator(ctx, "scale"), Args: []string{"--subject=" + s.subject},
		Kubeconfig: must(c.cluster.Kubeconfig(ctx, "operator")),
	}))
	s.Require(invariants.ReachesIntent{Scaling: c.Scaling}, invariants.OneStepAtATime{Scaling: c.Scaling}, invariants.NoResurrection{Scaling: c.Scaling})
	return c
}

func (c *scaling) connect(config *rest.Config) dynamic.ResourceInterface {
	return must(dynamic.NewForConfig(config)).Resource(clusterKind.GroupVersion().WithResource("clusters")).Namespace(c.cluster.Namespace)
}

// enforcePolicy returns once the API server refuses an early edit. It loads
// policies in the background, and no event says when.
func (c *scaling) enforcePolicy(ctx context.Context) {
	Expect(c.cluster.Apply(ctx, must(os.ReadFile(operatorsDir+"scale/admission.yaml")))).To(Succeed())
	admin := c.connect(c.cluster.Admin())
	Expect(c.create(ctx, admin, "probe")).To(Succeed())
	Eventually(ctx, func() error { return scaleTo(ctx, admin, "probe", 1, metav1.DryRunAll) }).Should(MatchError(apierrors.IsInvalid, "a refusal"))
	Expect(admin.Delete(ctx, "probe", metav1.DeleteOptions{})).To(Succeed())
}

var datacenters = []string{"dc1", "dc2", "dc3"}

func (c *scaling) create(ctx context.Context, as dynamic.ResourceInterface, name string) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(clusterKind)
	object.SetName(name)
	object.SetLabels(map[string]string{"racelab.example/subject": c.subject})
	err := unstructured.SetNestedStringSlice(object.Object, datacenters, "spec", "datacenters")
	if err == nil {
		_, err = as.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

func scaleTo(ctx context.Context, as dynamic.ResourceInterface, name string, size int, dryRun ...string) error {
	patch := fmt.Appendf(nil, `{"spec": {"datacenters": %s}}`, history.ValueOf(datacenters[:size]))
	_, err := as.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
	return err
}

func (c *scaling) createDemo(ctx context.Context) {
	Expect(c.create(ctx, c.user, "demo")).To(Succeed())
	c.settle(ctx, "demo")
}

func (c *scaling) edit(ctx context.Context, as dynamic.ResourceInterface, size int) {
	attempt := func() error { return scaleTo(ctx, as, "demo", size) }
	if err := attempt(); apierrors.IsInvalid(err) {
		c.refused = append(c.refused, attempt)
	} else {
		Expect(err).NotTo(HaveOccurred())
	}
}

// scaleOthers returns a round that creates a cluster and edits it twice, by one
// datacenter each time. A patient user waits until each edit is applied.
func (c *scaling) scaleOthers(as dynamic.ResourceInterface, patient bool) func(context.Context, workloads.Writer) {
	return func(ctx context.Context, w workloads.Writer) {
		name, sizes := fmt.Sprintf("w%dr%d", w.Number, w.Round), []int{2, []int{1, 1, 3}[w.Rand.IntN(3)]}
		err := c.create(ctx, as, name)
		for i, size := range sizes {
			if err == nil && (patient || i == 0) {
				err = c.Recorder.Await(ctx, c.appliedAt(name, len(datacenters)-i))
			}
			if err == nil {
				err = scaleTo(ctx, as, name, size)
			}
		}
	}
}

func (c *scaling) appliedAt(name string, size int) func(*history.History) bool {
	key, annotation := c.Clusters+"/"+c.cluster.Namespace+"/"+name, history.ValueOf(strings.Join(datacenters[:size], ","))
	return func(h *history.History) bool {
		record, _ := h.Latest(history.Kubernetes, key)
		return bytes.Contains(record.Value, annotation)
	}
}

// settle waits until the operator has nothing left to do on the clusters whose
// names start with prefix: it has recorded each spec as applied, and each has its
// StatefulSets. Whether those are what the user asked for is for the invariants.
func (c *scaling) settle(ctx context.Context, prefix string) {
	Expect(c.Sync(ctx)).To(Succeed())
	scope := "/" + c.cluster.Namespace + "/" + prefix
	c.await(ctx, "the operator has applied the specs", func(h *history.History) bool {
		children := 0
		for _, record := range slices.Backward(h.Contents(history.Kubernetes, c.Clusters+scope)) {
			cluster, _ := history.Decode[clusterObject](record.Value)
			if cluster.applied() != strings.Join(cluster.Spec.Datacenters, ",") || len(cluster.Metadata.Annotations) > 1 {
				return false
			}
			children += len(cluster.Spec.Datacenters)
		}
		return len(h.Contents(history.Kubernetes, c.Children+scope)) == children
	})
}

// finish lets the operator settle, and the user retry what was refused.
func (c *scaling) finish(ctx context.Context) {
	c.stopWriters()
	awaitReplies(ctx, c.scene, "user")
	c.settle(ctx, "")
	for _, retry := range c.refused {
		c.by("the user repeats the edit that was refused")
		Expect(retry()).To(Succeed())
		c.settle(ctx, "demo")
	}
}

// awaitReplies waits for the writes that a stopped client left under way.
func awaitReplies(ctx context.Context, s *scene, client string) {
	s.await(ctx, client+"'s writes have ended", func(h *history.History) bool {
		for op := range h.Operations() {
			if op.Client == client && op.Commits && op.Ended == nil {
				return false
			}
		}
		return true
	})
}
