package test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// BenchmarkExplorePlan reports the wall time of exploring the correct operator,
// with webhooks and leader election off, over its number of plans. Starting the
// servers and the reference runs count.
func BenchmarkExplorePlan(b *testing.B) { timePlans(b, newProject(b).use("racelab.yaml", "")) }

// BenchmarkExploreExclusive is the same with the webhooks on and a cluster-scoped
// kind, so that no two plans share a control plane at once.
func BenchmarkExploreExclusive(b *testing.B) {
	p := newProject(b).withWebhooks()
	p.edit("workloads:\n", `workloads:
  - name: tenant
    steps:
      - apply: {apiVersion: demo.example.com/v1, kind: Tenant, metadata: {name: acme}, spec: {tier: free}}
      - delete: {apiVersion: demo.example.com/v1, kind: Tenant, name: acme}
`)
	timePlans(b, p)
}

func timePlans(b *testing.B, p project) {
	plans := 0
	for b.Loop() {
		result := p.explore(explore.Options{})
		p.Expect(result).To(explore.FindNothing())
		plans += len(result.Scenarios)
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(plans), "s/plan")
}

// BenchmarkExploreGrowth reports the time for each plan with 100 caches in the
// workload, over that with 10. Each runs the first of eight shards, timed
// from when its plans are known.
func BenchmarkExploreGrowth(b *testing.B) {
	perPlan := func(count int) float64 {
		result, pace := newProject(b).paced(caches("many", count), 8)
		ran := slices.DeleteFunc(result.Scenarios, func(s reports.Scenario) bool { return s.Verdict == invariants.Skipped })
		NewWithT(b).Expect(len(ran)).To(BeNumerically(">", 10))
		seconds := time.Since(pace[0].at).Seconds() / float64(len(ran))
		b.ReportMetric(seconds, fmt.Sprint("s/plan-of-", count))
		return seconds
	}
	for b.Loop() {
		b.ReportMetric(perPlan(100)/perPlan(10), "times")
	}
}

// BenchmarkExploreFlatness runs over 2,000 plans on one control plane, and reports the
// time for each and racelab's own memory in the second quarter and in the last. The
// workloads are alike but for their names, and take turns, so the quarters are alike too.
func BenchmarkExploreFlatness(b *testing.B) {
	var workloads string
	for i := range 20 {
		workloads += caches(fmt.Sprint("w", i), 1)
	}
	for b.Loop() {
		_, pace := newProject(b).paced(workloads, 1)
		last := pace[len(pace)-1]
		NewWithT(b).Expect(last.plans).To(BeNumerically(">=", 2000))
		quarter := func(n int) moment {
			return pace[slices.IndexFunc(pace, func(m moment) bool { return m.plans >= last.plans*n/4 })]
		}
		for _, n := range []int{2, 4} {
			from, to := quarter(n-1), quarter(n)
			b.ReportMetric(to.at.Sub(from.at).Seconds()/float64(to.plans-from.plans), fmt.Sprint("s/plan-in-quarter-", n))
			b.ReportMetric(to.mib, fmt.Sprint("MiB-in-quarter-", n))
		}
		b.ReportMetric(float64(last.plans), "plans")
		NewWithT(b).Expect(last.mib).To(BeNumerically("<", 1024))
	}
}

// caches returns a workload that applies so many, and then scales the first.
func caches(name string, count int) string {
	text := fmt.Sprintf("  - name: %s\n    steps:\n      - apply:\n", name)
	for i := range count {
		text += fmt.Sprintf("          - {apiVersion: demo.example.com/v1, kind: Cache, metadata: {name: %s-%d}, spec: {replicas: 1}}\n", name, i)
	}
	return text + fmt.Sprintf("      - patch: {apiVersion: demo.example.com/v1, kind: Cache, name: %s-0, merge: {spec: {replicas: 2}}}\n", name)
}

// moment is how far an exploration had come, and the most memory that this process had held by then.
type moment struct {
	at    time.Time
	plans int
	mib   float64
}

// pace takes a moment from each line of progress that counts plans, to do or done.
type pace []moment

func (p *pace) Write(line []byte) (int, error) {
	now := moment{at: time.Now()}
	if _, err := fmt.Sscanf(string(line), "%d plans done", &now.plans); err == nil || strings.Contains(string(line), "plans with one fault") {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		now.mib = float64(memory.Sys) / (1 << 20)
		*p = append(*p, now)
	}
	return len(line), nil
}

// paced explores the first shard of the workloads with the correct operator.
func (p project) paced(workloads string, shards int) (explore.Result, pace) {
	p.Expect(os.WriteFile(p.path("racelab.yaml"), []byte(`
operator: {command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0], env: {ENABLE_WEBHOOKS: "false"}}
manifests: [config/crd/bases]
cluster: {controllers: []}
settle: {timeout: 3m} # A step with 100 objects is long.
workloads:
`+workloads), 0o600)).To(Succeed())
	var moments pace
	result, err := explore.Run(p.t.Context(), explore.Options{Config: p.path("racelab.yaml"), Out: p.path("out"), Shard: 1, Shards: shards, Progress: &moments})
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(result.Findings).To(BeEmpty(), "%s", result)
	p.Expect(moments).NotTo(BeEmpty(), "%s", result)
	return result, moments
}
