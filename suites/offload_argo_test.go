package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// The offload race in Argo's own controller, on a workflow of two suspended steps.
var argoRace = race{
	name: "offload", kind: "stock Argo Workflows 4.0.5", subjects: []string{"argo"}, extended: true,
	needs:      needing(etcd, kubeAPIServer, argoController),
	dockerOnly: "Argo's controller listens on all interfaces, and this release has reported security flaws, so it runs only in a container",
}

var argoController = fixtures.Stock("workflow-controller", "4.0.5")

var _ = argoRace.schedule("stale-collector", row{"argo": unresolvable}, func(ctx context.Context, s *scene) {
	a := newArgo(ctx, s)
	s.by("the controller's watch is held while another writer commits")
	events := s.Gate.HoldEvents(toxics.Match{Client: "controller", Kind: "Workflow"})
	version := a.setNode(ctx, "a", nodeChange{Message: "checked"})

	s.by("the new row outlives the retention, and the collector makes a pass")
	awaitPassOver(ctx, s, "controller", version)

	s.by("the controller sees the new pointer")
	reconcile := s.Gate.Notice(a.lookupOf(version))
	events.Release()
	if strings.HasSuffix(must(reconcile.Done(ctx)).Result.Output.String(), `"SELECT 0"}`) {
		a.awaitError(ctx)
	}
})

var _ = argoRace.schedule("fresh-collector", row{"argo": held}, func(ctx context.Context, s *scene) {
	a := newArgo(ctx, s)
	s.by("another writer commits, with no hold; the new row outlives the retention, and the collector makes a pass")
	awaitPassOver(ctx, s, "controller", a.setNode(ctx, "a", nodeChange{Message: "checked"}))
})

var _ = argoRace.schedule("database-outage", row{"argo": "survives-outage"}, func(ctx context.Context, s *scene) {
	a := newArgo(ctx, s)
	s.by("Postgres is out of the controller's reach during a reconcile")
	outage := must(s.Network.Reset(ctx, toxics.Between("controller", "postgres")))
	write := s.Gate.Notice(toxics.Match{Client: "controller", Commits: true, Kind: "Workflow"})
	must(a.workflows.Patch(ctx, "demo", types.MergePatchType, []byte(`{"metadata": {"annotations": {"touched": "yes"}}}`), metav1.PatchOptions{}))

	s.by("the outage ends when the controller gives up, or after 30 s")
	longest, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	Expect(write.Done(longest)).Error().To(Or(Succeed(), MatchError(context.DeadlineExceeded)))
	Expect(outage.Heal(ctx)).To(Succeed())
})

var _ = argoRace.schedule("concurrent-writers", row{"argo": held}, func(ctx context.Context, s *scene) {
	a := newArgo(ctx, s)
	s.by("step a gets a time limit that has passed, so the controller finishes it; its write is held")
	controllerWrite := toxics.Match{Client: "controller", Verb: "update", Kind: "Workflow"}
	write := s.Gate.Hold(controllerWrite)
	limit := `[{"op": "add", "path": "/spec/templates/1/suspend/duration", "value": "1s"}]`
	must(a.workflows.Patch(ctx, "demo", types.JSONPatchType, []byte(limit), metav1.PatchOptions{}))
	must(write.Reached(ctx))

	s.by("another writer sets the message of step b, so the controller meets a conflict and merges")
	a.setNode(ctx, "b", nodeChange{Message: "checked"})
	merged := s.Gate.Notice(controllerWrite)
	write.Release()
	Expect(must(write.Done(ctx)).Result.Error).To(HavePrefix("409"))
	Expect(must(merged.Done(ctx)).Result.Committed).To(BeTrue())
})

const argoSetup = `
apiVersion: v1
kind: Secret
metadata: {name: postgres}
stringData: {username: %q, password: %q}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: workflow-controller-configmap}
data:
  config: |
    metricsConfig: {enabled: false}
    persistence:
      nodeStatusOffLoad: true
      postgresql:
        host: %q
        port: %d
        database: %q
        tableName: argo_workflows
        ssl: true
        sslMode: disable
        userNameSecret: {name: postgres, key: username}
        passwordSecret: {name: postgres, key: password}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: demo}
spec:
  entrypoint: main
  templates:
    - {name: main, steps: [[{name: a, template: wait-a}, {name: b, template: wait-b}]]}
    - {name: wait-a, suspend: {}}
    - {name: wait-b, suspend: {}}
`

// argo is the controller with a running workflow, and a second writer of its nodes.
type argo struct {
	*scene
	key       string
	workflows dynamic.ResourceInterface
	database  *pgx.Conn
}

func newArgo(ctx context.Context, s *scene) argo {
	kind := schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Workflow"}
	data := invariants.Offload{Workflows: "workflows.argoproj.io", Table: "argo_workflows", Retention: 2 * time.Second}
	s.Require(invariants.NoLostUpdate{Offload: data}, invariants.VersionResolves{Offload: data}, invariants.SurvivesOutage{Offload: data})
	s.Recorder.Note(history.Setting, "Argo: rows are kept for 2 s and collected every second. At the defaults of 5 minutes each, "+
		"the collector's cache would have to lag by 5 minutes. Every workflow is offloaded, and requeued after 200 ms (default: 10 s)")

	cluster, database := must(s.Kubernetes(ctx, fixtures.KubernetesOptions{})), must(s.Postgres(ctx))
	source := must(must(binaries.OpenCache(terminal)).SourceDir(ctx, must(binaries.Find("workflow-controller", ""))))
	for _, crd := range must(filepath.Glob(filepath.Join(source, "manifests/base/crds/minimal/argoproj.io_*.yaml"))) {
		Expect(cluster.Apply(ctx, must(os.ReadFile(crd)))).To(Succeed())
	}
	Expect(cluster.Observe(ctx, kind)).To(Succeed())
	link := must(pgx.ParseConfig(must(database.URL(ctx, "controller"))))
	Expect(cluster.Apply(ctx, fmt.Appendf(nil, argoSetup, link.User, link.Password, link.Host, link.Port, link.Database))).To(Succeed())
	must(s.Run(ctx, fixtures.Operator{
		Name: "controller", Program: argoController, FixedPorts: true, Kubeconfig: must(cluster.Kubeconfig(ctx, "controller")),
		Args: []string{"--kubeconfig=kubeconfig", "--namespace=" + cluster.Namespace, "--namespaced"},
		Env: []string{
			"LEADER_ELECTION_DISABLE=true", "ALWAYS_OFFLOAD_NODE_STATUS=true", "OFFLOAD_NODE_STATUS_TTL=2s",
			"WORKFLOW_GC_PERIOD=1s", "DEFAULT_REQUEUE_TIME=200ms",
		},
	}))

	a := argo{scene: s, key: workflowKey(data, cluster, "demo"), database: must(pgx.Connect(ctx, must(database.LocalURL(ctx, "writer"))))}
	context.AfterFunc(ctx, func() { _ = a.database.Close(ctx) })
	a.workflows = must(dynamic.NewForConfig(must(cluster.Config(ctx, "writer")))).Resource(kind.GroupVersion().WithResource("workflows")).Namespace(cluster.Namespace)
	s.await(ctx, "the workflow runs", func(h *history.History) bool { return observedWorkflow(h, a.key).Status.Version != "" })
	// Once its first row is old, the controller has long had nothing to do.
	awaitPassOver(ctx, s, "controller", storedWorkflow(ctx, s, a.key).Status.Version)
	return a
}

func (argo) lookupOf(version string) toxics.Match {
	return toxics.Match{Client: "controller", Verb: "select", Where: func(call history.Call) bool { return strings.Contains(call.Input.String(), version) }}
}

func (a argo) awaitError(ctx context.Context) {
	a.await(ctx, "the workflow has ended", func(h *history.History) bool { return observedWorkflow(h, a.key).Status.Phase != "Running" })
}

// setNode changes a step's node as Argo's own clients do: it saves a new row, and
// points the workflow at it. It returns the row's version.
func (a argo) setNode(ctx context.Context, step string, change nodeChange) string {
	workflow := must(a.workflows.Get(ctx, "demo", metav1.GetOptions{}))
	uid := string(workflow.GetUID())
	old, _, _ := unstructured.NestedString(workflow.Object, "status", "offloadNodeStatusVersion")
	var nodes map[string]map[string]history.Value
	Expect(a.database.QueryRow(ctx, `SELECT nodes FROM argo_workflows WHERE uid = $1 AND version = $2`, uid, old).Scan(&nodes)).To(Succeed())
	changes := map[string]nodeChange{}
	for id, node := range nodes {
		if node["displayName"].String() == history.ValueOf(step).String() {
			Expect(json.Unmarshal(history.ValueOf(change), &node)).To(Succeed())
			changes[id] = change
		}
	}
	Expect(changes).To(HaveLen(1))

	call := a.Recorder.Begin(history.Call{Client: "user", Server: "writer", Verb: "update", Key: a.key, Commits: true, Input: update("demo", changes).Body})
	hash := fnv.New32()
	must(hash.Write(history.ValueOf(nodes)))
	version := fmt.Sprint("fnv:", hash.Sum32())
	must(a.database.Exec(ctx, `INSERT INTO argo_workflows (clustername, uid, namespace, version, nodes) VALUES ('default', $1, $2, $3, $4)`,
		uid, workflow.GetNamespace(), version, nodes))
	Expect(unstructured.SetNestedField(workflow.Object, version, "status", "offloadNodeStatusVersion")).To(Succeed())
	must(a.workflows.Update(ctx, workflow, metav1.UpdateOptions{}))
	a.Recorder.Return(call, history.Return{Outcome: history.OK})
	return version
}
