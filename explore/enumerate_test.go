package explore

import (
	"fmt"
	"go/parser"
	"go/token"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/invariants"
)

func TestOnlyWritesThatChangeSomethingAreTriggers(t *testing.T) {
	var events []history.Event
	call := func(call history.Call, revision int64) {
		call.Client, call.Commits = operatorName, true
		result := history.Return{Call: len(events) + 1, Outcome: history.OK, Committed: true}
		if call.Store == history.Kubernetes {
			result.Records = []history.Record{{Key: call.Kind + "/ns/" + call.Name, Revision: revision}}
		}
		events = append(events, history.Event{Call: &call}, history.Event{Return: &result})
	}
	update := history.Call{Store: history.Kubernetes, Verb: "update", Kind: "configmaps", Name: "a"}
	call(update, 5)
	call(update, 5)
	call(update, 6)
	call(history.Call{Store: history.Kubernetes, Verb: "update", Kind: leases, Name: "lock"}, 7)
	for _, statement := range []string{"INSERT INTO a VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 1", "INSERT INTO b VALUES (1)"} {
		for range 2 {
			call(history.Call{Store: history.Postgres, Verb: "insert", Kind: statement[12:13], Statement: statement}, 0)
		}
	}
	g := NewWithT(t)
	h, err := history.New(history.Header{}, events...)
	g.Expect(err).NotTo(HaveOccurred())
	writes, idle := writesIn(h, 0, 0, func(_, name string) string { return name })
	g.Expect(fmt.Sprint(writes)).To(Equal("[update of configmaps a update of configmaps a number 2 insert of a insert of b insert of b number 2]"))
	g.Expect(idle).To(Equal(2))
}

func TestPlansFollowFromTheTraces(t *testing.T) {
	g := NewWithT(t)
	c, err := config.Parse("racelab.yaml", []byte(`
operator: {image: any, replicas: 2}
postgres: {}
workloads:
  - name: w
    steps:
      - delete: {apiVersion: v1, kind: Pod, name: a}
      - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}}
      - wait: "true"`))
	g.Expect(err).NotTo(HaveOccurred())
	pods, secrets := watched{history.Kubernetes, "pods"}, watched{history.Kubernetes, "secrets"}
	busy := trace{watching: []watched{pods, secrets}, heard: []watched{pods}, stores: []string{history.Kubernetes}}
	deleting := busy
	deleting.deleted, deleting.finalized, deleting.idle = "pods", true, 1
	deleting.writes = []write{{config.Trigger{Store: history.Kubernetes, Verb: "update", Kind: "pods", Name: "a", Occurrence: 1}, true}}
	base := &baseline{rounds: roundsOf(c.Workloads[0].Steps), traces: []trace{{}, deleting, busy}}

	plans := enumerate(c, c.Workloads[0], base)
	var ids []string
	for _, plan := range plans.plans {
		ids = append(ids, plan.id[len("w/"):])
	}
	g.Expect(fmt.Sprint(ids)).To(Equal("[crash/1 lost-reply/1 failed-write/1 stale-cache/1 stale-cache/2 coalesce/1 " +
		"partition/1 partition/2 latency/1 latency/2 failover/1 failover/2 failover/3 failover/4]"))
	g.Expect(plans.plans[2].Fault.Conflict).To(BeTrue())
	g.Expect(plans.plans[5].invalid).To(ContainSubstring("a finalizer holds Pod a"))
	g.Expect(plans.pruned).To(And(HaveKeyWithValue("the write changed nothing", 3), HaveKeyWithValue("the link was idle in the step", 4)))

	base.traces[1].staleLists = []string{"pods"}
	g.Expect(enumerate(c, c.Workloads[0], base).plans).To(ContainElement(
		HaveField("Plan.Fault", config.Fault{Pattern: config.TimeTravel, Step: 2, Back: 1, Kind: "pods"})))

	for _, plan := range plans.plans {
		owners := 0
		for shard := 1; shard <= 3; shard++ {
			if (&explorer{options: Options{Shard: shard, Shards: 3}}).isMine(plan) {
				owners++
			}
		}
		g.Expect(owners).To(Equal(1), plan.id)
	}
}

func TestTooManyUnfiredFaultsAreAProblem(t *testing.T) {
	withUnfired := func(unfired int) []string {
		entries := []*entry{{cut: true, outcome: outcome{Judgement: invariants.Judgement{Verdict: invariants.Skipped}}}}
		for i := range 20 {
			judgement := invariants.Judgement{Verdict: invariants.Held}
			if i < unfired {
				judgement = invariants.Judgement{Verdict: invariants.Skipped, Reason: neverFired}
			}
			entries = append(entries, &entry{outcome: outcome{Judgement: judgement}})
		}
		return (&explorer{config: &config.Config{MaxSkipped: 0.1}}).problemsOf(entries)
	}
	g := NewWithT(t)
	g.Expect(withUnfired(2)).To(BeEmpty())
	g.Expect(withUnfired(3)).To(ConsistOf(ContainSubstring("never fired in 3 of 20 plans")))
}

func TestUsersTextStaysTextInASpec(t *testing.T) {
	g := NewWithT(t)
	awkward := "`\"%s\n*/ func"
	spec, err := specOf(config.Plan{
		Workload: "w", Fault: config.Fault{Pattern: config.StaleCache, Step: 1, Kind: awkward},
		Steps: []config.Step{{Exec: &config.Exec{Command: config.Command{Words: []string{awkward}}}}},
	}, "/project/racelab.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	file, err := parser.ParseFile(token.NewFileSet(), "race_test.go", spec, 0)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(file.Decls).To(HaveLen(4))
}
