package kubernetes_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedappsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	typedbatchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"

	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
)

const agents = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: system}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: a, image: none}]}}}}`

func TestTheClusterRunsWorkloadsAndKeepsVolumes(t *testing.T) {
	t.Parallel()
	pool := newPool(t, "["+agents+", {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: kept}, provisioner: example.com/disks, reclaimPolicy: Retain}]")
	alone := open(t, pool, true)
	sets := Must(typedappsv1.NewForConfig(alone.Admin()))(t).DaemonSets("system")
	alone.Expect(sets.Get(alone.ctx, "agent", metav1.GetOptions{})).To(HaveField("Status.NumberReady", int32(1)), "it is up before any run")
	alone.aClaimWaitsForAVolumeThatFits()
	Check(t, alone.Sync(alone.ctx))
	Check(t, alone.Close(alone.ctx))

	r, other := open(t, pool, false), open(t, pool, false)
	r.Expect(r.Admin().Host).To(Equal(alone.Admin().Host), "the control plane is reset, not replaced")
	r.Expect(r.volumes()).To(BeEmpty())
	r.aNamespaceHasItsAccountAndRootCA()
	r.aPodWaitsForItsClaimWhichGrowsAndGoes()
	r.aJobCompletes()

	r.claim("kept", "storageClassName: kept,")
	r.Eventually(r.volumes).Should(ConsistOf(HaveField("Status.Phase", corev1.VolumeBound)))
	Check(t, r.core.PersistentVolumeClaims(r.Namespace).Delete(r.ctx, "kept", metav1.DeleteOptions{}))
	r.Eventually(r.volumes).Should(ConsistOf(HaveField("Status.Phase", corev1.VolumeReleased)))
	r.Expect(other.site.History(t).Contents(history.Kubernetes, "")).To(BeEmpty())
	r.Expect(r.NeedsToBeAlone(history.Call{Store: history.Kubernetes, Kind: "persistentvolumes", Prefix: true})).To(BeTrue())
	Check(t, r.Close(r.ctx))
	other.Eventually(other.volumes).Should(BeEmpty())
	Check(t, other.Close(other.ctx))
}

func (r *run) volumes() []corev1.PersistentVolume {
	return Must(r.core.PersistentVolumes().List(r.ctx, metav1.ListOptions{}))(r.t).Items
}

func (r *run) claim(name, spec string) {
	r.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", name, spec)
}

func (r *run) aClaimWaitsForAVolumeThatFits() {
	const volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: %s}, hostPath: {path: /data}}}"
	r.apply(volume, "small", "1Mi")
	r.claim("by-hand", `storageClassName: "",`)
	r.apply(volume, "large", "5Gi")
	r.Eventually(r.core.PersistentVolumeClaims(r.Namespace).Get).WithArguments(r.ctx, "by-hand", metav1.GetOptions{}).Should(
		And(HaveField("Spec.VolumeName", "large"), HaveField("Status.Phase", corev1.ClaimBound)))
}

func (r *run) aNamespaceHasItsAccountAndRootCA() {
	r.Eventually(r.core.ServiceAccounts(r.Namespace).Get).WithArguments(r.ctx, "default", metav1.GetOptions{}).Should(Not(BeNil()))
	r.Eventually(r.core.ConfigMaps(r.Namespace).Get).WithArguments(r.ctx, "kube-root-ca.crt", metav1.GetOptions{}).Should(HaveField("Data", HaveKey("ca.crt")))
	recorded := func() []history.Record {
		Check(r.t, r.Sync(r.ctx))
		return r.site.History(r.t).Contents(history.Kubernetes, "")
	}
	r.Expect(recorded()).To(BeEmpty())
	r.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: registry}]}")
	r.Expect(recorded()).To(ConsistOf(HaveField("Key", HaveSuffix("/default"))))
}

func (r *run) aPodWaitsForItsClaimWhichGrowsAndGoes() {
	r.apply("{apiVersion: v1, kind: Pod, metadata: {name: elsewhere}, spec: {schedulerName: other, containers: [{name: a, image: none}]}}")
	r.apply(`{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: a, image: none, envFrom: [{secretRef: {name: auth}}]}],
  volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}`)
	r.Eventually(r.pod).WithArguments("db").Should(HaveField("Status.Conditions", ConsistOf(HaveField("Reason", corev1.PodReasonUnschedulable))))
	r.claim("data", "")
	r.Eventually(r.pod).WithArguments("db").Should(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Waiting.Message", `secret "auth" not found`))))
	r.apply("{apiVersion: v1, kind: Secret, metadata: {name: auth}}")
	r.Eventually(r.pod).WithArguments("db").Should(ready(corev1.ConditionTrue))
	r.Expect(r.pod("elsewhere")).To(HaveField("Spec.NodeName", ""))

	claims := r.core.PersistentVolumeClaims(r.Namespace)
	claim := Must(claims.Patch(r.ctx, "data", types.MergePatchType, []byte(`{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`), metav1.PatchOptions{}))(r.t)
	r.Eventually(claims.Get).WithArguments(r.ctx, "data", metav1.GetOptions{}).Should(
		WithTransform(func(c *corev1.PersistentVolumeClaim) string { return c.Status.Capacity.Storage().String() }, Equal("2Gi")))
	r.Expect(r.volumes()).To(ConsistOf(And(HaveField("Name", claim.Spec.VolumeName), HaveField("Spec.Capacity", claim.Spec.Resources.Requests))))
	Check(r.t, claims.Delete(r.ctx, "data", metav1.DeleteOptions{}))
	Check(r.t, r.core.Pods(r.Namespace).Delete(r.ctx, "db", metav1.DeleteOptions{}))
	r.Eventually(r.volumes).Should(BeEmpty())
}

func (r *run) aJobCompletes() {
	r.apply("{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: a, image: none}]}}}}")
	jobs := Must(typedbatchv1.NewForConfig(r.Admin()))(r.t).Jobs(r.Namespace)
	r.Eventually(jobs.Get).WithArguments(r.ctx, "once", metav1.GetOptions{}).Should(HaveField("Status.Succeeded", int32(1)))
}
