package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// newPool has unrouted addresses. No test here dials one.
func newPool(t *testing.T, installed string) *kubernetes.Pool {
	Prepare(t, "process", Etcd, APIServer, fixtures.Stock("kube-controller-manager", ""))
	c := Must(config.Parse(t.Context(), filepath.Join(t.TempDir(), "racelab.yaml"), []byte(`
operator: {command: ["true"]}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]
manifests: `+installed), &manifests.Helm{}))(t)
	pool := kubernetes.NewPool(Host(t, "process"), c, t.TempDir(), 1)
	pool.UseUnroutedAddresses()
	t.Cleanup(func() { Check(t, pool.Close(context.Background())) })
	return pool
}

// run is a session, with clients that pass no gate.
type run struct {
	Gomega
	*kubernetes.Session
	t    *testing.T
	ctx  context.Context
	site Site
	core typedcorev1.CoreV1Interface
	// attended is how much of the history the session has been given.
	attended int
}

func open(t *testing.T, pool *kubernetes.Pool, exclusive bool) *run {
	site := NewSite(t, "process")
	return runOf(t, site, Must(pool.Open(site.Ctx, site.Site, store.Needs{Exclusive: exclusive}))(t).(*kubernetes.Session))
}

func runOf(t *testing.T, site Site, session *kubernetes.Session) *run {
	r := &run{Gomega: NewWithT(t), t: t, site: site, ctx: site.Ctx, Session: session}
	r.SetDefaultEventuallyTimeout(Patience)
	r.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	r.core = Must(typedcorev1.NewForConfig(r.Admin()))(t)
	return r
}

func (r *run) apply(format string, args ...any) {
	r.t.Helper()
	Check(r.t, r.Apply(r.ctx, fmt.Appendf(nil, "---\n"+format, args...)))
}

// attend does what a trial does as it waits.
func (r *run) attend() {
	var events []*history.Event
	r.site.Recorder.View(func(h *history.History) { events = h.Events[r.attended:] })
	r.attended += len(events)
	Must(r.Attend(r.ctx, events))(r.t)
}

func (r *run) pod(name string) (*corev1.Pod, error) {
	return r.core.Pods(r.Namespace).Get(r.ctx, name, metav1.GetOptions{})
}

func (r *run) runPod(name, spec string) *corev1.Pod {
	r.apply("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: a}}, spec: {%s containers: [{name: a, image: none}]}}", name, spec)
	r.Eventually(r.pod).WithArguments(name).Should(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("Ready", true))))
	return Must(r.pod(name))(r.t)
}

func (r *run) awaitNoNamespace(name string) {
	r.t.Helper()
	r.Eventually(func() error {
		_, err := r.core.Namespaces().Get(r.ctx, name, metav1.GetOptions{})
		return err
	}).Should(MatchError(apierrors.IsNotFound, "not found"))
}

func ready(status corev1.ConditionStatus) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", status))))
}

func TestTheClusterIsBelievable(t *testing.T) {
	t.Parallel()
	pool := newPool(t, "[{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}, data: {level: low}}]")
	first := open(t, pool, true)
	first.podsHaveNodesAddressesAndGates()
	first.aBudgetAllowsOneEviction()
	first.aNamespaceWaitsForItsObjects()
	first.theAPIServerDialsNoNode()
	first.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}, data: {level: high, more: added}}")
	Check(t, first.Sync(first.ctx))
	Check(t, first.Close(first.ctx))

	next := open(t, pool, true)
	next.Expect(next.Admin().Host).To(Equal(first.Admin().Host), "the control plane is reset, not replaced")
	next.Expect(next.core.ConfigMaps("system").Get(next.ctx, "settings", metav1.GetOptions{})).To(HaveField("Data", map[string]string{"level": "low"}))
	next.Expect(next.core.Pods("").List(next.ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
	next.endpointsComeWhenTheyAreRead()
	next.aLateKindIsCollected()
	Check(t, next.Close(next.ctx))
}

func (r *run) podsHaveNodesAddressesAndGates() {
	a, b := r.runPod("a", ""), r.runPod("b", "readinessGates: [{conditionType: example.com/joined}],")
	r.Expect(a.Status.PodIP).NotTo(Equal(b.Status.PodIP))
	r.Expect(netip.MustParseAddr(a.Status.PodIP).IsLoopback()).To(BeFalse())
	r.Expect(r.core.Nodes().Get(r.ctx, a.Spec.NodeName, metav1.GetOptions{})).To(HaveField("Spec.Taints", BeEmpty()))
	r.Expect(a).To(ready(corev1.ConditionTrue))
	r.Expect(b).To(ready(corev1.ConditionFalse))
	joined := []byte(`{"status": {"conditions": [{"type": "example.com/joined", "status": "True"}]}}`)
	Must(r.core.Pods(r.Namespace).Patch(r.ctx, "b", types.StrategicMergePatchType, joined, metav1.PatchOptions{}, "status"))(r.t)
	r.Eventually(r.pod).WithArguments("b").Should(ready(corev1.ConditionTrue))
}

func (r *run) aBudgetAllowsOneEviction() {
	r.apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}")
	r.Eventually(r.Pods().Evict).WithArguments(r.ctx, cache.NewObjectName(r.Namespace, "a")).Should(Succeed())
	r.Expect(r.Pods().Evict(r.ctx, cache.NewObjectName(r.Namespace, "b"))).To(MatchError(apierrors.IsTooManyRequests, "too many requests"))
}

func (r *run) aNamespaceWaitsForItsObjects() {
	r.apply("{apiVersion: v1, kind: Namespace, metadata: {name: tenant}}")
	r.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: tenant, finalizers: [example.com/hold]}}")
	Check(r.t, r.core.Namespaces().Delete(r.ctx, "tenant", metav1.DeleteOptions{}))
	configMaps := r.core.ConfigMaps("tenant")
	r.Eventually(configMaps.Get).WithArguments(r.ctx, "held", metav1.GetOptions{}).Should(HaveField("DeletionTimestamp", Not(BeNil())))
	r.Expect(r.core.Namespaces().Get(r.ctx, "tenant", metav1.GetOptions{})).To(HaveField("Status.Phase", corev1.NamespaceTerminating))
	Must(configMaps.Patch(r.ctx, "held", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{}))(r.t)
	r.awaitNoNamespace("tenant")
}

// theAPIServerDialsNoNode gives the node a listener of the test's own as its kubelet.
func (r *run) theAPIServerDialsNoNode() {
	kubelet := Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(r.t)
	defer kubelet.Close()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "near"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Addr().(*net.TCPAddr).Port)
	Must(r.core.Nodes().Create(r.ctx, node, metav1.CreateOptions{}))(r.t)
	r.runPod("logger", "nodeName: near,")
	logs := r.core.Pods(r.Namespace).GetLogs("logger", &corev1.PodLogOptions{})
	r.Expect(logs.Do(r.ctx).Error()).To(MatchError(ContainSubstring("racelab-runs-no-pods")))
}

func (r *run) endpointsComeWhenTheyAreRead() {
	pod := r.runPod("a", "")
	r.apply("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80}]}}")
	service := Must(r.core.Services(r.Namespace).Get(r.ctx, "a", metav1.GetOptions{}))(r.t)
	r.Expect(netip.MustParseAddr(service.Spec.ClusterIP).IsLoopback()).To(BeFalse())
	gated := Must(dynamic.NewForConfig(Must(r.Config(r.ctx, "operator"))(r.t)))(r.t)
	slices := gated.Resource(schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}).Namespace(r.Namespace)
	r.Eventually(func() string {
		defer r.attend()
		return fmt.Sprint(Must(slices.List(r.ctx, metav1.ListOptions{}))(r.t).Items)
	}).Should(ContainSubstring(pod.Status.PodIP))
}

func (r *run) aLateKindIsCollected() {
	r.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	r.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: orphan, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}}")
	Check(r.t, r.Sync(r.ctx))
	r.attend() // The kind is observed,
	r.attend() // and then its object is seen to have an owner.
	widgets := func() (live []history.Record) {
		r.site.Recorder.View(func(h *history.History) { live = h.Contents(history.Kubernetes, "widgets.example.com/") })
		return live
	}
	r.Expect(r.site.History(r.t).Events).To(ContainElement(HaveField("Change", And(Not(BeNil()), HaveField("Key", HaveSuffix("/orphan"))))))
	r.Eventually(widgets).WithTimeout(10*time.Second).Should(BeEmpty(), "by itself, the collector would take up to 30 s")
}

func TestRunsWithAdmissionWebhooksShareAControlPlane(t *testing.T) {
	t.Parallel()
	pool := newPool(t, `[{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{
  name: secrets.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: system, name: hook}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}]`)
	down, other := open(t, pool, false), open(t, pool, false)
	down.Expect(other.Admin().Host).To(Equal(down.Admin().Host))
	create := func(r *run) error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "a-", Finalizers: []string{"example.com/hold"}}}
		_, err := r.core.Secrets(r.Namespace).Create(r.ctx, secret, metav1.CreateOptions{})
		return err
	}
	Check(t, create(down))
	down.RouteWebhooks(func(context.Context, kubewire.Service) (net.Conn, error) {
		return nil, errors.New("the operator is down")
	})
	down.Expect(create(down)).To(MatchError(ContainSubstring("failed calling webhook")))
	other.Expect(create(other)).To(Succeed())

	Check(t, down.Close(down.ctx))
	other.awaitNoNamespace(down.Namespace)
	other.Expect(other.core.Secrets("").List(other.ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Namespace", other.Namespace))))
	Check(t, other.Close(other.ctx))
}
