package kubernetes_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/toxics"
)

// short spells out the abbreviations in this file's objects and paths.
var short = strings.NewReplacer(
	"/RBAC", "/apis/rbac.authorization.k8s.io/v1", "RBAC", "apiVersion: rbac.authorization.k8s.io/v1",
	"/TEAM", "/api/v1/namespaces/team", "/CRDS", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
	"HOLD", "finalizers: [example.com/hold]",
)

func crd(kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.com}, spec: {group: example.com,
  scope: %s, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind), scope, kind)
}

var usersObjects = []string{
	"{apiVersion: v1, kind: Namespace, metadata: {name: team}}",
	"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: team}, data: {k: v}}",
	"{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: team}}",
	"{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: team, ownerReferences: [{apiVersion: example.com/v1, kind: Former, name: a, uid: a}]}}",
	"{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: team}, spec: {containers: [{name: a, image: none}]}}",
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: team}, spec: {selector: {matchLabels: {a: a}},
  template: {metadata: {labels: {a: a}}, spec: {containers: [{name: a, image: none}]}}}}`,
	"{RBAC, kind: ClusterRole, metadata: {name: theirs, labels: {of: team}}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {gather: team}}]}}",
	crd("Widget", "Namespaced"), "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: team}}",
}

// loan is a real API server with a user's objects in it.
type loan struct {
	Gomega
	t          *testing.T
	ctx        context.Context
	cluster    *fixtures.Kubernetes
	kubeconfig string
}

func lend(t *testing.T) loan {
	site := NewSite(t, "process", Etcd, APIServer)
	l := loan{Gomega: NewWithT(t), t: t, ctx: site.Ctx, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	l.cluster = Must(site.Kubernetes(l.ctx, fixtures.KubernetesOptions{Dedicated: true, Direct: true}))(t)
	Check(t, l.cluster.Apply(l.ctx, []byte(short.Replace("---\n"+strings.Join(usersObjects, "\n---\n")))))
	admin := l.cluster.Admin()
	Check(t, os.WriteFile(l.kubeconfig, Must(yaml.Marshal(map[string]any{
		"current-context": "a", "contexts": []any{map[string]any{"name": "a", "context": map[string]any{"cluster": "a", "user": "a"}}},
		"clusters": []any{map[string]any{"name": "a", "cluster": map[string]any{"server": admin.Host, "certificate-authority-data": admin.CAData}}},
		"users":    []any{map[string]any{"name": "a", "user": map[string]any{"token": admin.BearerToken}}},
	}))(t), 0o600))
	return l
}

// inventory has the version of every object, but for those that the API server keeps for itself.
func (l loan) inventory() map[string]string {
	versions, objects := map[string]string{}, dynamic.NewForConfigOrDie(l.cluster.Admin())
	lists := Must(discovery.NewDiscoveryClientForConfigOrDie(l.cluster.Admin()).ServerPreferredResources())(l.t)
	for resource := range Must(discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"watch"}}, lists)))(l.t) {
		for _, item := range Must(objects.Resource(resource).List(l.ctx, metav1.ListOptions{}))(l.t).Items {
			isServers := slices.ContainsFunc(item.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == "kube-apiserver" })
			if resource.Group == "apiextensions.k8s.io" || !isServers && resource.Group != "flowcontrol.apiserver.k8s.io" {
				versions[resource.Resource+" "+item.GetNamespace()+"/"+item.GetName()] = item.GetResourceVersion()
			}
		}
	}
	return versions
}

func (l loan) borrow(operator string, installed ...string) (*kubernetes.Pool, error) {
	text := short.Replace(`operator: {command: ["true"], ` + operator + `}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]
manifests: [` + strings.Join(installed, ",\n  ") + "]")
	c := Must(config.Parse(l.ctx, filepath.Join(l.t.TempDir(), "racelab.yaml"), []byte(text), &manifests.Helm{}))(l.t)
	pool := kubernetes.NewPool(Host(l.t, "process"), c, l.t.TempDir(), 1)
	return pool, pool.UseExisting(l.ctx, l.kubeconfig)
}

// The bodies of calls are YAML, and are sent as JSON of these types.
const (
	object    = "application/json"
	merge     = "application/merge-patch+json"
	strategic = "application/strategic-merge-patch+json"
	jsonPatch = "application/json-patch+json"
	apply     = "application/apply-patch+yaml"
)

// operator returns a function that makes a call through the run's gate, and returns its status.
func (r *run) operator() func(method, path, contentType, body string) int {
	as := Must(Must(r.ViewOf(r.ctx, "operator"))(r.t).Config(r.ctx, "operator"))(r.t)
	client := Must(rest.HTTPClientFor(as))(r.t)
	return func(method, path, contentType, body string) int {
		if body != "" {
			body = string(Must(yaml.YAMLToJSON([]byte(short.Replace(body))))(r.t))
		}
		path = strings.ReplaceAll(short.Replace(path), "HOME", r.Namespace)
		request := Must(http.NewRequestWithContext(r.ctx, method, as.Host+path, strings.NewReader(body)))(r.t)
		request.Header.Set("Content-Type", contentType)
		response := Must(client.Do(request))(r.t)
		defer response.Body.Close()
		return response.StatusCode
	}
}

func (r *run) end() error {
	Check(r.t, r.site.Close(r.ctx))
	return r.Close(r.ctx)
}

func TestALentClusterIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	l := lend(t)
	before := l.inventory()
	l.Expect(before).To(HaveKey("widgets team/a"))
	for _, part := range []struct {
		name string
		test func(loan)
	}{
		{"an operator that writes everywhere", loan.anOperatorWritesEverywhere},
		{"an operator that keeps to its own", loan.anOperatorKeepsToItsOwn},
		{"a run beside others", loan.aRunBesideOthersIsMadeAgain},
		{"manifests that would act on others", loan.manifestsActOnOthers},
		{"a whole search", loan.aSearchFailsAndNamesTheWrites},
	} {
		t.Run(part.name, func(t *testing.T) {
			l := loan{NewWithT(t), t, Context(t), l.cluster, l.kubeconfig}
			part.test(l)
			l.Expect(l.inventory()).To(Equal(before))
		})
	}
	l.ctx = Context(t)
	l.anotherClientsObjectKeepsItsCRD()
}

func (l loan) anOperatorWritesEverywhere() {
	const labelled, role = "{metadata: {labels: {a: b}}}", "{RBAC, kind: ClusterRole, metadata: {name: %s}}"
	// With an account, the operator's calls carry other credentials than the gate's own.
	pool, err := l.borrow("serviceAccount: a", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: team}}", crd("Gadget", "Namespaced"), fmt.Sprintf(role, "ours"))
	Check(l.t, err)
	r := open(l.t, pool, true)
	call := r.operator()
	var named []string
	for _, w := range []struct{ method, path, contentType, body, named string }{
		{"POST", "/TEAM/configmaps", object, "{metadata: {name: new}}", "create configmaps team/new"},
		{"POST", "/TEAM/configmaps", object, "{metadata: {generateName: new-}}", "create configmaps in team"},
		{"PUT", "/TEAM/configmaps/a", object, "{metadata: {name: a}}", "update configmaps team/a"},
		{"PUT", "/apis/coordination.k8s.io/v1/namespaces/team/leases/new", object, "{metadata: {name: new}}", "update leases.coordination.k8s.io team/new"},
		{"PATCH", "/TEAM/configmaps/a", merge, "{metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: gone, uid: gone}]}}", "patch configmaps team/a"},
		{"PATCH", "/TEAM/pods/a", strategic, labelled, "patch pods team/a"},
		{"PATCH", "/TEAM/configmaps/a", jsonPatch, "[{op: remove, path: /data}]", "patch configmaps team/a"},
		{"PATCH", "/TEAM/configmaps/a?fieldManager=o&force=true", apply, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: w}}", "patch configmaps team/a"},
		{"PATCH", "/TEAM/configmaps/applied?fieldManager=o", apply, "{apiVersion: v1, kind: ConfigMap, metadata: {name: applied}}", "patch configmaps team/applied"},
		{"DELETE", "/apis/example.com/v1/namespaces/team/widgets/a", object, "", "delete widgets.example.com team/a"},
		{"DELETE", "/TEAM/configmaps/a?dryRun=All", object, "{}", "delete configmaps team/a"},
		{"DELETE", "/TEAM/configmaps", object, "", "deletecollection configmaps in team"},
		{"PATCH", "/TEAM/pods/a/status", merge, "{status: {phase: Failed}}", "patch pods/status team/a"},
		{"PATCH", "/apis/apps/v1/namespaces/team/deployments/a/scale", merge, "{spec: {replicas: 0}}", "patch deployments.apps/scale team/a"},
		{"POST", "/TEAM/pods/a/eviction", object, "{apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}", "create pods/eviction team/a"},
		{"POST", "/TEAM/serviceaccounts/a/token", object, "{}", "create serviceaccounts/token team/a"},
		{"GET", "/TEAM/pods/a/exec?command=true", object, "", "connect to pods/exec team/a"},
		{"POST", "/TEAM/pods/a/attach", object, "", "connect to pods/attach team/a"},
		{"GET", "/TEAM/services/none/proxy/", object, "", "connect to services/proxy team/none"},
		{"DELETE", "/TEAM", object, "", "delete namespaces team"},
		{"PUT", "/TEAM/finalize", object, "{metadata: {name: team}}", "update namespaces/finalize team"},
		{"PATCH", "/RBAC/clusterroles/theirs?fieldManager=o&force=true", apply, fmt.Sprintf(role, "theirs"), "patch clusterroles.rbac.authorization.k8s.io theirs"},
		{"DELETE", "/RBAC/clusterroles?labelSelector=of", object, "", "deletecollection clusterroles.rbac.authorization.k8s.io:"},
		{"DELETE", "/CRDS/widgets.example.com", object, "", "widgets.example.com: the run did not make it"},
		{"DELETE", "/CRDS/gadgets.example.com", object, "", "gadgets.example.com: all runs need it"},
		{"PATCH", "/RBAC/clusterroles/ours", jsonPatch, "[{op: add, path: /metadata/labels, value: {gather: team}}]", "ours: its rules would be gathered"},
		{"POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", object, "{metadata: {name: hook}}", "hook: it would act on"},
		{"POST", "/CRDS", object, crd("Former", "Namespaced"), "the collector would then delete secrets/team/a"},
		{"POST", "/api/v1/persistentvolumes", object, "{metadata: {name: free}, spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: a}}}", "free: it has no claimRef"},
		{"POST", "/api/v1/nodes", object, "{metadata: {name: new}}", "create nodes new"},
		{"POST", "/apis/scheduling.k8s.io/v1/priorityclasses", object, "{metadata: {name: all}, globalDefault: true}", "all: it would be the default"},
		{"DELETE", "/api/v1/namespaces/HOME/../team/configmaps/a", object, "", "/../team/configmaps/a: racelab cannot tell"},
		{"PUT", "/debug/flags/v", object, "0", "PUT /debug/flags/v"},
	} {
		l.Expect(call(w.method, w.path, w.contentType, w.body)).To(Equal(http.StatusForbidden), "%s %s", w.method, w.path)
		named = append(named, w.named)
	}

	// The gate's other writer would patch the object to make this conflict.
	r.site.Gate.Fail(toxics.Match{Client: "operator", Verb: "update"}, toxics.Conflict)
	l.Expect(call("PUT", "/TEAM/serviceaccounts/a", object, "{metadata: {name: a}}")).To(Equal(http.StatusConflict))
	l.Expect(Must(r.OtherWriter(r.ctx))(l.t).Delete(r.ctx, "configmaps/team/a")).NotTo(Succeed())
	step := plan.Step{Delete: &plan.Target{APIVersion: "v1", Kind: "Namespace", Name: "default"}}
	l.Expect(r.Take(r.ctx, step, nil)).To(MatchError(ContainSubstring("the run did not make it")))
	named = append(named, "patch serviceaccounts team/a", "delete namespaces default")

	ofRun := r.Err()
	Check(l.t, r.end())
	ofAll := pool.Close(l.ctx)
	for _, write := range named {
		l.Expect([]error{ofRun, ofAll}).To(HaveEach(MatchError(ContainSubstring(write))))
	}
}

func (l loan) anOperatorKeepsToItsOwn() {
	pool, err := l.borrow("", crd("Widget", "Namespaced"), crd("Zone", "Cluster"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: system}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: team}, data: {k: other}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: new, namespace: team}}",
		"{RBAC, kind: ClusterRole, metadata: {name: part, labels: {gather: team, kept: a}}}")
	Check(l.t, err)
	roles := dynamic.NewForConfigOrDie(l.cluster.Admin()).Resource(schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"})
	l.Expect(Must(roles.Get(l.ctx, "part", metav1.GetOptions{}))(l.t).GetLabels()).To(Equal(map[string]string{"kept": "a"}))
	installed := l.inventory()
	r := open(l.t, pool, true)
	call := r.operator()
	for _, w := range []struct {
		method, path, contentType, body string
		status                          int
	}{
		{"GET", "/TEAM/configmaps/a", object, "", 200},
		{"PATCH", "/TEAM/configmaps/a?dryRun=All", merge, "{data: {k: w}}", 200},
		{"POST", "/api/v1/namespaces/default/events", object, "{metadata: {name: a}, involvedObject: {kind: Zone, name: a}}", 201},
		{"POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", object, "{spec: {namespace: team}}", 201},
		{"POST", "/api/v1/namespaces", object, "{metadata: {name: team}}", 409},
		{"DELETE", "/RBAC/clusterroles/none", object, "", 404},
		{"POST", "/api/v1/namespaces/HOME/configmaps", object, "{metadata: {generateName: a-, HOLD}}", 201},
		{"PATCH", "/api/v1/namespaces/HOME/secrets/a?fieldManager=o", apply, "{apiVersion: v1, kind: Secret, metadata: {name: a, HOLD}}", 201},
		{"PATCH", "/api/v1/namespaces/HOME", merge, "{metadata: {HOLD}}", 200},
		{"PATCH", "/RBAC/clusterroles/applied?fieldManager=o", apply, "{RBAC, kind: ClusterRole, metadata: {name: applied, HOLD}}", 201},
		{"PATCH", "/RBAC/clusterroles/applied", merge, "{metadata: {labels: {of: run}}}", 200},
		{"PUT", "/RBAC/clusterroles/put", object, "{metadata: {name: put}}", 201},
		{"DELETE", "/RBAC/clusterroles?labelSelector=of%3Drun", object, "", 200},
		{"POST", "/apis/example.com/v1/zones", object, "{apiVersion: example.com/v1, kind: Zone, metadata: {generateName: a-, HOLD}}", 201},
		{"PUT", "/apis/coordination.k8s.io/v1/namespaces/system/leases/leader", object, "{metadata: {name: leader}}", 201},
		{"PATCH", "/api/v1/namespaces/tenant?fieldManager=o", apply, "{apiVersion: v1, kind: Namespace, metadata: {name: tenant}}", 201},
		{"POST", "/api/v1/namespaces/tenant/configmaps", object, "{metadata: {name: a, HOLD}}", 201},
		{"POST", "/CRDS", object, crd("Late", "Namespaced"), 201},
	} {
		l.Expect(call(w.method, w.path, w.contentType, w.body)).To(Equal(w.status), "%s %s: %v", w.method, w.path, r.Err())
	}
	r.Eventually(call).WithArguments("POST", "/apis/example.com/v1/namespaces/tenant/lates", object, "{apiVersion: example.com/v1, kind: Late, metadata: {name: a, HOLD}}").Should(Equal(201))
	Check(l.t, r.Err())
	Check(l.t, r.end())
	l.Expect(l.inventory()).To(Equal(installed), "the next run meets nothing of this one")
	Check(l.t, pool.Close(l.ctx))
}

func (l loan) aRunBesideOthersIsMadeAgain() {
	pool, err := l.borrow("")
	Check(l.t, err)
	r := open(l.t, pool, false)
	call := r.operator()
	l.Expect(call("PATCH", "/api/v1/namespaces/HOME", merge, "{metadata: {labels: {a: b}}}")).To(Equal(http.StatusOK))
	Check(l.t, r.Err())
	l.Expect(call("DELETE", "/TEAM/configmaps/a", object, "")).To(Equal(http.StatusTooManyRequests))
	l.Expect([]error{r.Err(), r.end()}).To(HaveEach(MatchError(kubernetes.ErrNotAlone)))
	Check(l.t, pool.Close(l.ctx))
}

func (l loan) manifestsActOnOthers() {
	for _, manifest := range []string{
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: team}, spec: {hard: {pods: '0'}}}",
		"{apiVersion: v1, kind: ReplicationController, metadata: {name: adopter, namespace: team}}",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: all}, spec: {policyName: a, validationActions: [Deny]}}",
	} {
		pool, err := l.borrow("", "{apiVersion: v1, kind: Namespace, metadata: {name: system}}", manifest)
		l.Expect(err).To(MatchError(And(ContainSubstring("racelab.yaml:4"), ContainSubstring("it would act on objects that the run did not make"))))
		Check(l.t, pool.Close(l.ctx))
	}
}

func (l loan) aSearchFailsAndNamesTheWrites() {
	path := filepath.Join(l.t.TempDir(), "racelab.yaml")
	Check(l.t, os.WriteFile(path, fmt.Appendf(nil, `operator: {command: [%q], env: {DELETE_CONFIGMAP_IN: team}}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]`, Must(os.Executable())(l.t)), 0o600))
	_, err := explore.Run(l.ctx, explore.Options{Config: path, Kubeconfig: l.kubeconfig, Runtime: "process"})
	l.Expect(err).To(MatchError(ContainSubstring("delete configmaps team/a: the run did not make it")))
}

func (l loan) anotherClientsObjectKeepsItsCRD() {
	pool, err := l.borrow("", crd("Gadget", "Namespaced"))
	Check(l.t, err)
	Check(l.t, l.cluster.Apply(l.ctx, []byte(`---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a, namespace: team, ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: a}]}}`)))
	l.Expect(pool.Close(l.ctx)).To(MatchError(ContainSubstring("stays, since it holds Gadget a")))
	l.Expect(l.inventory()).To(HaveKey("gadgets team/a"))
}
