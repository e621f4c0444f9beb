package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func only(workload, pattern string) explore.Options {
	return explore.Options{Workloads: []string{workload}, Patterns: []string{pattern}}
}

// held counts the plans that did.
func held(result explore.Result) (plans int) {
	for _, s := range result.Scenarios {
		if s.Verdict == invariants.Held {
			plans++
		}
	}
	return plans
}

func TestEachBugIsFoundByItsPattern(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		bug                       controller.Bug
		config, workload, pattern string
		damage, function          string
	}{
		{controller.Failover, "racelab-failover.yaml", "scale-down", "failover", "Secret demo-auth was created too often", "password"},
		{controller.Crash, "racelab.yaml", "scale-down", "crash", "Service demo-members is missing", "ensure"},
		{controller.LostReply, "racelab.yaml", "scale-down", "lost-reply", "Job demo-warm-up-* should not be there", "warmUp"},
		{controller.FailedWrite, "racelab.yaml", "scale-down", "failed-write", "ConfigMap demo-config", "config"},
		{controller.StaleCache, "racelab.yaml", "scale-down", "stale-cache", "Secret demo-auth-* should not be there", "password"},
		{controller.Coalesce, "racelab.yaml", "scale-down", "coalesce", "Pod demo-2 should not be there", "members"},
		{controller.TimeTravel, "racelab.yaml", "recreate", "time-travel", "PersistentVolumeClaim demo-data was created too often", "finalize"},
		{controller.Partition, "racelab-tenants.yaml", "tenant", "partition", `status.phase = "Failed"`, "Reconcile"},
		{controller.CrossStore, "racelab-tenants.yaml", "tenant", "crash", "accounts row * should not be there", "store"},
	} {
		t.Run(string(c.bug), func(t *testing.T) {
			t.Parallel()
			p := newProject(t).use(c.config, c.bug)
			result := p.explore(only(c.workload, c.pattern))
			p.Expect(result.Problems).To(BeEmpty())
			p.Expect(result.Findings).To(ContainElement(And(
				HaveField("String()", ContainSubstring(c.damage)),
				HaveField("Source.Function", HaveSuffix("Reconciler)."+c.function)),
				HaveField("Reproduced", reports.Reproduced{Runs: 3, Hits: 3}))))
			p.Expect(result.Findings).To(HaveLen(1))
			p.racelab(1, "check", filepath.Join(result.Findings[0].Dir, "history.jsonl"))

			if c.bug == controller.Crash { // Once is enough for what all findings share.
				p.Expect(result.Findings[0].Steps).To(Equal([]string{"apply Cache demo"}))
				p.expectAPinToOutlastAMove(c.config, result.Findings[0])
			}
		})
	}
}

func TestALeaderThatCrashesLeavesTheLeaseToItsStandby(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-failover.yaml", "")
	result := p.explore(explore.Options{Patterns: []string{"crash"}, Shard: 1, Shards: 3})
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(BeNumerically(">", 0))
	for _, s := range result.Scenarios {
		h, err := history.Load(p.path("out/" + s.History))
		p.Expect(err).NotTo(HaveOccurred())
		fired := h.Faults()[0].Fired.Seq
		isStart := func(e *history.Event) bool { return e.Process != nil && e.Process.State == history.Started }
		restart := fired + slices.IndexFunc(h.Events[fired:], isStart)
		p.Expect(restart).To(BeNumerically(">", fired), s.ID)
		takesOver := func(e *history.Event) bool {
			return e.Call != nil && e.Call.Verb == "update" && strings.HasPrefix(e.Call.Kind, "leases") && e.Call.Client != h.Events[restart].Process.Name
		}
		p.Expect(slices.ContainsFunc(h.Events[fired:restart], takesOver)).To(BeTrue(), s.ID)
	}
}

func TestTheCorrectOperatorHasNoFinding(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab.yaml", "")
	result := p.explore(explore.Options{Shard: 1, Shards: 8, Strict: true})
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(BeNumerically(">", 20))
	p.racelab(0, "check", p.path("out/"+result.Scenarios[0].History))
}

func TestInitGivesAConfigThatWorksWithWebhooks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.racelab(0, "init")
	written, err := os.ReadFile(p.path("racelab.yaml"))
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(p.racelab(2, "init")).To(ContainSubstring("already exists"))
	p.Expect(os.ReadFile(p.path("racelab.yaml"))).To(Equal(written))

	// The second sample is of the old version, so it needs the conversion webhook.
	p.Expect(p.racelab(0, "explore", "--workload", "cache-2", "--pattern", "crash", "--shard", "1/4", "--lanes", "2")).To(MatchRegexp(`: [1-9]\d* held`))
	p.Expect(os.ReadFile(p.path("racelab-out/cache-2/reference/1/history.jsonl"))).To(ContainSubstring(`"eviction":"lru"`), "the defaulting webhook ran")
}

func TestAnOperatorThatWillNotStartIsReportedWithTheFix(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Expect(os.WriteFile(p.path("racelab.yaml"), []byte(`
operator: {command: [./bin/manager, --leader-elect, --health-probe-bind-address=0]}
manifests: [config/crd/bases]
workloads: [{name: one, steps: [{apply: config/samples/demo_v1_cache.yaml}]}]`), 0o600)).To(Succeed())
	p.Expect(p.racelab(2, "explore")).To(And(ContainSubstring("not running in-cluster"), ContainSubstring("--leader-elect=false")))
}

func TestALaggingAPIServerShowsOnlyTheBug(t *testing.T) {
	t.Parallel()
	for _, bug := range []controller.Bug{"", controller.TimeTravel} {
		t.Run("bug="+string(bug), func(t *testing.T) {
			p := newProject(t).use("racelab-apiservers.yaml", bug)
			result, err := explore.Replay(t.Context(), "../lagging-apiserver.yaml", explore.Options{Config: p.path("racelab.yaml")})
			if bug == "" {
				p.Expect(result, err).To(explore.FindNothing())
				p.Expect(result.Scenarios).To(ConsistOf(HaveField("ID", "recreate/apiserver-failure/1")))
				return
			}
			p.Expect(result.Findings, err).To(ConsistOf(HaveField("String()", ContainSubstring("PersistentVolumeClaim demo-data was created too often"))))
		})
	}
}
