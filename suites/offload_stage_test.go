package suites

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// offload is a namespace and a database for replicas of the reference operator.
type offload struct {
	*scene
	invariants.Offload
	cluster  *fixtures.Kubernetes
	database *fixtures.Postgres
	// passes stops the collector until a schedule opens it.
	passes *toxics.Turnstile
}

// replica is one process of an operator, with a user of it.
type replica struct {
	workloads.User
	server *fixtures.Server
}

func newOffload(ctx context.Context, s *scene, retention time.Duration) *offload {
	o := &offload{scene: s, Offload: invariants.Offload{Workflows: "workflows.racelab.example", Table: "offloaded_nodes", Retention: retention}}
	o.database = must(s.Postgres(ctx))
	o.cluster = sharedCluster(ctx, s, "offload/crd.yaml", schema.GroupVersionKind{Group: "racelab.example", Version: "v1", Kind: "Workflow"})
	if retention != upstreamRetention {
		s.Recorder.Note(history.Setting, fmt.Sprintf("offload: rows are kept for %s (upstream: %s)", retention, upstreamRetention))
	}
	s.Require(invariants.NoLostUpdate{Offload: o.Offload}, invariants.VersionResolves{Offload: o.Offload})
	return o
}

// sharedCluster returns a namespace in which a reference operator's CRD is
// served and the kinds are observed.
func sharedCluster(ctx context.Context, s *scene, crd string, kinds ...schema.GroupVersionKind) *fixtures.Kubernetes {
	cluster := must(s.Kubernetes(ctx, fixtures.KubernetesOptions{}))
	Expect(cluster.Apply(ctx, must(os.ReadFile(operatorsDir+crd)))).To(Succeed())
	Expect(cluster.Observe(ctx, kinds...)).To(Succeed())
	return cluster
}

func (o *offload) launch(ctx context.Context, name string, args ...string) replica {
	server, user := o.serve(ctx, fixtures.Operator{
		Name: name, Program: builtOperator(ctx, "offload"), Args: append(args, "--subject="+o.subject),
		Env: []string{"DATABASE_URL=" + must(o.database.URL(ctx, name))}, Kubeconfig: must(o.cluster.Kubeconfig(ctx, name)),
	})
	user.KeyPrefix = workflowKey(o.Offload, o.cluster, "")
	return replica{user, server}
}

func (o *offload) launchCollector(ctx context.Context) replica {
	o.passes = o.Gate.Turnstile(collectorPass("collector"))
	collector := o.launch(ctx, "collector", "--collect", "--retention="+o.Retention.String(), "--timeout=5s")
	Expect(o.passes.Rounds(ctx, 0)).To(Succeed())
	return collector
}

func workflowKey(o invariants.Offload, cluster *fixtures.Kubernetes, name string) string {
	return o.Workflows + "/" + cluster.Namespace + "/" + name
}

type nodeChange struct {
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message,omitempty"`
}

type workflowRequest struct {
	Workflow string                `json:"workflow"`
	Nodes    map[string]nodeChange `json:"nodes,omitempty"`
}

func update(workflow string, nodes map[string]nodeChange) workloads.Request {
	return workloads.Request{Verb: "update", Key: workflow, Commits: true, Body: history.ValueOf(workflowRequest{workflow, nodes})}
}

func finish(workflow, node string) workloads.Request {
	return update(workflow, map[string]nodeChange{node: {Phase: "Succeeded"}})
}

func read(verb, workflow string) workloads.Request {
	return workloads.Request{Verb: verb, Key: workflow, Body: history.ValueOf(workflowRequest{Workflow: workflow})}
}

// begin creates the workflow "demo", with two running nodes.
func (o *offload) begin(ctx context.Context, writer replica) {
	Expect(writer.Do(ctx, update("demo", map[string]nodeChange{"a": {Phase: "Running"}, "b": {Phase: "Running"}}))).To(succeed())
}

// writeOthers keeps writers at work, each on a workflow of its own.
func (o *offload) writeOthers(ctx context.Context, through replica) {
	through.Name = "writers"
	o.write(ctx, 2, 60*time.Millisecond, func(ctx context.Context, w workloads.Writer) {
		through.Do(ctx, finish(fmt.Sprint("other-", w.Number), fmt.Sprint("node-", w.Round)))
	})
}

// finishSharedNodes returns a round in which writers contend for a few workflows
// at a time, and now and then resolve one.
func finishSharedNodes(replicas ...replica) func(context.Context, workloads.Writer) {
	const workflowsAtOnce, nodesPerGeneration = 3, 40
	var finished atomic.Int64
	return func(ctx context.Context, w workloads.Writer) {
		through := replicas[w.Number%len(replicas)]
		through.Name = "writers"
		workflow := fmt.Sprintf("shared-%d-%d", finished.Add(1)/nodesPerGeneration, w.Rand.IntN(workflowsAtOnce))
		through.Do(ctx, finish(workflow, fmt.Sprintf("node-%d-%d", w.Number, w.Round)))
		if w.Rand.IntN(4) == 0 {
			through.Do(ctx, read("resolve", workflow))
		}
	}
}

// awaitCommits waits until the stores have accepted n more writes.
func awaitCommits(ctx context.Context, s *scene, n int) {
	next := -1
	s.await(ctx, "the writers have made progress", func(h *history.History) bool {
		if next < 0 {
			next = len(h.Events)
		}
		for ; next < len(h.Events); next++ {
			if result := h.Events[next].Return; result != nil && result.Committed {
				n--
			}
		}
		return n <= 0
	})
}

type workflowObject struct {
	Metadata struct{ UID string }
	Status   struct {
		Phase   string
		Version string `json:"offloadNodeStatusVersion"`
	}
}

func observedWorkflow(h *history.History, key string) workflowObject {
	record, _ := h.Latest(history.Kubernetes, key)
	workflow, _ := history.Decode[workflowObject](record.Value)
	return workflow
}

func storedWorkflow(ctx context.Context, s *scene, key string) (workflow workflowObject) {
	Expect(s.Sync(ctx)).To(Succeed())
	s.Recorder.View(func(h *history.History) { workflow = observedWorkflow(h, key) })
	return workflow
}

// collectorPass matches the query by which a collector finds old rows.
func collectorPass(client string) toxics.Match {
	return toxics.Match{Client: client, Verb: "select", Where: findsOldRows}
}

func findsOldRows(call history.Call) bool {
	return call.Verb == "select" && strings.Contains(strings.ToLower(call.Statement), "updatedat <")
}

// awaitPassOver waits until a collector has found the version among the old
// rows, and has begun its next pass. It reads the history, since the one pass
// that finds and deletes a row may be over before a rule is armed.
func awaitPassOver(ctx context.Context, s *scene, client, version string) {
	isPass := func(e *history.Event) bool { return e.Call != nil && e.Call.Client == client && findsOldRows(*e.Call) }
	next, found := 0, false
	s.await(ctx, client+" has passed over "+version, func(h *history.History) bool {
		for ; next < len(h.Events); next++ {
			e := h.Events[next]
			if found && isPass(e) {
				return true
			}
			found = found || e.Return != nil && isPass(h.Events[e.Return.Call]) && strings.Contains(e.Return.Output.String(), version)
		}
		return false
	})
}

// collectOrphans lets the collector work until no row is an orphan, or until it
// has had five times the retention in passes. The invariant judges what is left.
func (o *offload) collectOrphans(ctx context.Context) {
	const interval = 100 * time.Millisecond
	o.Require(invariants.OrphansCollected{Offload: o.Offload})
	o.passes.Open()
	for passes := 5 * o.Retention / interval; passes > 0 && o.hasOrphans(ctx); passes-- {
		must(o.Gate.Notice(collectorPass("collector")).Done(ctx))
	}
}

func (o *offload) hasOrphans(ctx context.Context) (orphans bool) {
	Expect(o.Sync(ctx)).To(Succeed())
	o.Recorder.View(func(h *history.History) {
		orphans = slices.ContainsFunc(h.Contents(history.Postgres, o.Table+"/"), func(record history.Record) bool {
			row, _ := history.Decode[struct{ Name, Version string }](record.Value)
			return observedWorkflow(h, workflowKey(o.Offload, o.cluster, row.Name)).Status.Version != row.Version
		})
	})
	return orphans
}
