package release_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

func TestReleasedAPIFaultsKubernetes(t *testing.T) {
	ctx, lab := startLab(t, Etcd, APIServer, fixtures.Stock("kube-controller-manager", ""))
	g := NewWithT(t)
	cluster := Must(lab.Kubernetes(ctx, fixtures.KubernetesOptions{Dedicated: true}))(t)
	Check(t, cluster.Observe(ctx, corev1.SchemeGroupVersion.WithKind("Pod")))
	Must(cluster.RunControllers(ctx, "statefulset"))(t)
	g.Expect(cluster.Kubeconfig(ctx, "program")).To(ContainSubstring("server"))
	g.Expect(Must(cluster.Webhooks(ctx))(t).Certificate).To(ContainSubstring("BEGIN CERTIFICATE"))
	simulated := Must(fixtures.SimulatePods(cluster.Admin(), cluster.Namespace))(t)
	defer simulated.Stop()
	pods := Must(typed.NewForConfig(Must(cluster.Config(ctx, "operator"))(t)))(t).Pods(cluster.Namespace)
	list := func() []corev1.Pod { return Must(pods.List(ctx, metav1.ListOptions{}))(t).Items }

	slow := toxics.DelayPods(lab.Recorder, simulated.Hold)
	for _, name := range []string{"a", "b"} {
		Check(t, cluster.Apply(ctx, []byte("{apiVersion: v1, kind: Pod, metadata: {name: "+name+"}, spec: {containers: [{name: c, image: i}]}}")))
	}
	g.Expect(list()).To(HaveEach(HaveField("Status.Phase", corev1.PodPending)))
	Check(t, slow.Heal(ctx))
	// Ready is the kubelet's last write. One after the list below would be a conflict that needs no fault.
	ready := And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue))
	g.Eventually(ctx, list).Should(HaveEach(HaveField("Status.Conditions", ContainElement(ready))))

	reversed := lab.Gate.ReverseLists(toxics.Match{Kind: "Pod"})
	g.Expect(list()).To(HaveExactElements(HaveField("Name", "b"), HaveField("Name", "a")))
	reversed.Release()

	lab.Gate.Fail(toxics.Match{Kind: "pods", Where: func(call history.Call) bool { return call.MayConflict }}, toxics.Conflict)
	_, err := pods.Update(ctx, &list()[0], metav1.UpdateOptions{})
	g.Expect(err).To(MatchError(ContainSubstring("modified")))

	events := lab.Gate.HoldEvents(toxics.Match{Client: "operator", Kind: "Pod"})
	now := Must(pods.List(ctx, metav1.ListOptions{}))(t).ResourceVersion
	watcher := Must(pods.Watch(ctx, metav1.ListOptions{ResourceVersion: now}))(t)
	defer watcher.Stop()
	Must(toxics.DisruptPod(lab.Recorder, "fail a pod", func() error {
		return simulated.Finish(ctx, metav1.ListOptions{FieldSelector: "metadata.name=a"}, corev1.PodFailed)
	}))(t)
	Must(events.Await(ctx, 1))(t)
	events.Coalesce()
	g.Eventually(ctx, watcher.ResultChan()).Should(Receive(HaveField("Type", watch.Error)))

	g.Expect(lab.Check(ctx, invariants.Eventually{CEL: "object.Pod.a.status.phase == 'Failed'"})).To(racelab.Hold())
}
