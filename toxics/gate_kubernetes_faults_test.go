package toxics_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

func errorOf[T any](_ T, err error) error { return err }

func (lab kubeLab) patch(t *testing.T, name, patch string) {
	Must(lab.gated.Patch(lab.Ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))(t)
}

func (lab kubeLab) callsOf(t *testing.T, client string) (calls []history.Operation) {
	for op := range lab.History(t).Operations() {
		if op.Client == client {
			calls = append(calls, op)
		}
	}
	return calls
}

func TestKubernetesWritesThatAlterNothingAreMarked(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		lastUnchanged := func() bool {
			calls := lab.callsOf(t, "writer")
			g.Expect(calls[len(calls)-1].Result.Committed).To(BeTrue())
			return calls[len(calls)-1].Result.Unchanged
		}
		Must(lab.gated.Update(lab.Ctx, lab.create(t, "a", "1"), metav1.UpdateOptions{}))(t)
		g.Expect(lastUnchanged()).To(BeTrue(), "the same object, at the version that it names")
		for _, want := range []bool{false, true} {
			lab.patch(t, "a", `{"metadata":{"finalizers":["example.com/keep"]}}`)
			g.Expect(lastUnchanged()).To(Equal(want), "a patch")
		}
		for _, want := range []bool{false, true} {
			Check(t, lab.gated.Delete(lab.Ctx, "a", metav1.DeleteOptions{}))
			g.Expect(lastUnchanged()).To(Equal(want), "a delete that a finalizer stops")
		}
		var took []bool
		lab.Gate.LoseReply(toxics.Match{Took: func(_ int, result history.Return) bool {
			took = append(took, result.Unchanged)
			return false
		}})
		lab.patch(t, "a", `{}`)
		lab.patch(t, "a", `{"metadata":{"finalizers":null}}`)
		g.Expect(lastUnchanged()).To(BeFalse(), "the removal of the last finalizer")
		g.Expect(took).To(Equal([]bool{true, false}))

		lab.create(t, "b", "")
		for _, want := range []bool{false, true} {
			Check(t, lab.gated.DeleteCollection(lab.Ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
			g.Expect(lastUnchanged()).To(Equal(want), "a delete of a collection")
		}
	})
}

func TestConflictComesFromTheServerAndEventsFollow(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		stale := lab.create(t, "a", "0")
		lab.set(t, "a", "1")
		before := Must(lab.direct.Get(lab.Ctx, "a", metav1.GetOptions{}))(t)
		events := Must(lab.gated.Watch(lab.Ctx, metav1.ListOptions{ResourceVersion: before.ResourceVersion}))(t)
		defer events.Stop()
		trap := lab.Gate.Fail(toxics.Match{Client: "writer"}, toxics.Conflict)
		Must(lab.gated.Get(lab.Ctx, "a", metav1.GetOptions{}))(t)
		g.Expect(errorOf(lab.gated.Update(lab.Ctx, stale, metav1.UpdateOptions{}))).To(MatchError(apierrors.IsConflict, "a conflict"))
		g.Expect(lab.History(t).Faults()[0].Fired).To(BeNil(), "a read and a stale write are passed over")

		g.Expect(errorOf(lab.gated.Update(lab.Ctx, before, metav1.UpdateOptions{}))).To(MatchError(ContainSubstring("the object has been modified")))
		g.Expect(trap.Done(lab.Ctx)).To(And(HaveField("MayConflict", true), HaveField("Result.Outcome", history.Failed)))
		g.Expect(<-events.ResultChan()).To(HaveField("Object.Annotations", HaveKey("racelab.example/other-writer")))
		after := (<-events.ResultChan()).Object.(*corev1.ConfigMap)
		g.Expect(lab.callsOf(t, "other-writer")).To(And(HaveLen(2), HaveEach(HaveField("Result.Committed", true))))

		lab.Gate.Fail(toxics.Match{Verb: "delete"}, toxics.Conflict)
		g.Expect(lab.gated.Delete(lab.Ctx, "a", *metav1.NewRVDeletionPrecondition(after.ResourceVersion))).To(MatchError(ContainSubstring("precondition")))
		after.ResourceVersion, after.TypeMeta = before.ResourceVersion, before.TypeMeta
		g.Expect(after).To(Equal(before))
	})
}

const refuseAnnotations = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]
  validations: [{expression: "!has(object.metadata.annotations)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

func TestConflictDoesNotFireIfTheOtherWriterIsRefused(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newKubeLab(t, "", "")
	Check(t, lab.cluster.Apply(lab.Ctx, fmt.Appendf(nil, refuseAnnotations, lab.cluster.Namespace)))
	object := lab.create(t, "a", "1")
	g.Eventually(func() error { // The server loads policies once a second.
		_, err := lab.direct.Patch(lab.Ctx, "a", types.MergePatchType, []byte(`{"metadata":{"annotations":{"a":""}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}, Patience, silence).Should(MatchError(ContainSubstring("denied")))

	lab.Gate.Fail(writes, toxics.Conflict)
	Must(lab.gated.Update(lab.Ctx, object, metav1.UpdateOptions{}))(t)
	g.Expect(lab.callsOf(t, "other-writer")).To(ConsistOf(HaveField("Result.Outcome", history.Failed)))
	g.Expect(lab.History(t).Faults()).To(ConsistOf(HaveField("Fired", BeNil())))
}

func TestThrottledLooksLikePriorityAndFairness(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newKubeLab(t, "", "")
	lab.Gate.Fail(toxics.Match{}, toxics.Throttled)
	response := Must(Must(rest.HTTPClientFor(lab.config))(t).Get(lab.config.Host + "/api/v1/namespaces"))(t)
	defer response.Body.Close()
	g.Expect(response.StatusCode).To(Equal(http.StatusTooManyRequests))
	g.Expect(response.Header.Get("Retry-After")).To(Equal("1"))
	g.Expect(io.ReadAll(response.Body)).To(BeEquivalentTo("Too many requests, please try again later.\n"))

	lab.Gate.Fail(writes, toxics.Throttled)
	Must(lab.gated.Create(lab.Ctx, configMap("a", ""), metav1.CreateOptions{}))(t)
	g.Expect(lab.Calls(t, "create")).To(HaveExactElements(HaveField("Result.Outcome", history.Failed), HaveField("Result.Committed", true)))
}

func (lab kubeLab) names(t *testing.T, client typedcorev1.ConfigMapInterface) (names string) {
	for _, item := range Must(client.List(lab.Ctx, metav1.ListOptions{}))(t).Items {
		names += item.Name + item.Data["value"]
	}
	return names
}

func TestListsAreReversedUntilReleased(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		trap := lab.Gate.ReverseLists(toxics.Match{Kind: "ConfigMap"})
		lab.create(t, "a", "1")
		g.Expect(lab.names(t, lab.gated)).To(Equal("a1"))
		g.Expect(lab.History(t).Faults()[0].Fired).To(BeNil())
		lab.create(t, "b", "2")
		lab.create(t, "c", "3")
		for range 2 {
			g.Expect(lab.names(t, lab.gated)).To(Equal("c3b2a1"))
		}
		g.Expect(trap.Done(lab.Ctx)).To(HaveField("Result.Records", HaveExactElements(
			HaveField("Key", HaveSuffix("c")), HaveField("Key", HaveSuffix("b")), HaveField("Key", HaveSuffix("a")))))
		trap.Release()
		g.Expect(lab.names(t, lab.gated)).To(Equal("a1b2c3"))
	})
}

func TestOnlyTheInitialEventsOfAWatchAreReversed(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		lab.create(t, "a", "")
		lab.create(t, "b", "")
		trap := lab.Gate.ReverseLists(toxics.Match{})
		stream := Must(lab.gated.Watch(lab.Ctx, metav1.ListOptions{
			SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		}))(t)
		defer stream.Stop()
		g.Expect(trap.Done(lab.Ctx)).To(HaveField("Verb", "watch"))
		lab.create(t, "c", "")
		lab.create(t, "d", "")
		var got []string
		for len(got) < 5 {
			event := <-stream.ResultChan()
			object := event.Object.(*corev1.ConfigMap)
			if event.Type != watch.Bookmark || len(object.Annotations) > 0 {
				got = append(got, object.Name+object.Annotations[metav1.InitialEventsAnnotationKey])
			}
		}
		g.Expect(got).To(Equal([]string{"b", "a", "true", "c", "d"}))
	})
}

func TestInterfereAndDelayPodsAreRecordedAsFaults(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newKubeLab(t, "", "")
	lab.create(t, "a", "")
	remove := func() error { return lab.gated.Delete(lab.Ctx, "a", metav1.DeleteOptions{}) }
	Check(t, toxics.Interfere(lab.Recorder, "writer", "delete a", remove))
	g.Expect(toxics.Interfere(lab.Recorder, "writer", "delete a again", remove)).To(MatchError(apierrors.IsNotFound, "not found"))

	held := false
	slow := toxics.DelayPods(lab.Recorder, func() func() {
		held = true
		return func() { held = false }
	})
	g.Expect(held).To(BeTrue())
	Check(t, slow.Heal(lab.Ctx))
	g.Expect(held).To(BeFalse())

	over := And(HaveField("Planned.Fault.Permit", Not(BeEmpty())), HaveField("Fired", Not(BeNil())), HaveField("Ended", Not(BeNil())))
	g.Expect(lab.History(t).Faults()).To(HaveExactElements(
		And(over, HaveField("Planned.Fault.Kind", "other-writer")), HaveField("Fired", BeNil()), And(over, HaveField("Planned.Fault.Kind", "slow-pods"))))
}
