package test

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
)

// configOf returns the config under which a bug shows.
func configOf(bug controller.Bug) string {
	switch bug {
	case controller.Crash, controller.LostReply, controller.FailedWrite, controller.StaleCache, controller.Coalesce, controller.TimeTravel:
		return "racelab.yaml"
	case controller.Failover:
		return "racelab-failover.yaml"
	case controller.Partition, controller.CrossStore:
		return "racelab-tenants.yaml"
	case controller.RBAC:
		return "racelab-rbac.yaml"
	case controller.TwoBuckets, controller.LeakedBucket:
		return "racelab-cloud.yaml"
	case controller.NoMigration, controller.NeedlessRestart:
		return "racelab-upgrade.yaml"
	}
	return "racelab-edits.yaml"
}

// onLine makes a call for each line of progress that begins so.
type onLine struct {
	prefix string
	call   func()
}

func (on onLine) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte(on.prefix)) {
		on.call()
	}
	return len(line), nil
}

// secondsUntil times a whole exploration, with no hint of a pattern, from its start until it prints such a line.
func (p project) secondsUntil(prefix string) float64 {
	ctx, stop := context.WithCancel(p.t.Context())
	defer stop()
	began, took := time.Now(), time.Duration(0)
	seen := sync.OnceFunc(func() { took = time.Since(began); stop() })
	_, err := explore.Run(ctx, explore.Options{Config: p.path("racelab.yaml"), Out: p.path("out"), Progress: onLine{prefix, seen}})
	p.Expect(took).To(BeNumerically(">", 0), "no line began with %q (%v)", prefix, err)
	return took.Seconds()
}

// BenchmarkFirstFinding reports, for each bug, the time until a confirmed finding is printed.
func BenchmarkFirstFinding(b *testing.B) {
	for _, bug := range controller.Bugs {
		b.Run(string(bug), func(b *testing.B) {
			p := newProject(b).use(configOf(bug), bug)
			for b.Loop() {
				b.ReportMetric(p.secondsUntil("found "), "s/finding")
			}
		})
	}
}

// BenchmarkFirstPlan reports the time until the first plan begins, with five workloads
// of one to three steps. The smallest is the last in the config. Starting the servers counts.
func BenchmarkFirstPlan(b *testing.B) {
	p := newProject(b).use("racelab.yaml", "")
	p.edit("invariants:\n", caches("ten", 10)+caches("two", 2)+"  - {name: create, steps: [{apply: config/samples/demo_v1_cache.yaml}]}\ninvariants:\n")
	for b.Loop() {
		b.ReportMetric(p.secondsUntil("plans begin"), "s/start")
	}
}
