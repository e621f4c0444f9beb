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

// onFinding is called for each line of progress that announces one.
type onFinding func()

func (call onFinding) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("found ")) {
		call()
	}
	return len(line), nil
}

// BenchmarkFirstFinding reports, for each bug, the time from the start of a whole
// exploration, with no hint of a pattern, until a confirmed finding is printed.
func BenchmarkFirstFinding(b *testing.B) {
	for _, bug := range controller.Bugs {
		b.Run(string(bug), func(b *testing.B) {
			p := newProject(b).use(configOf(bug), bug)
			for b.Loop() {
				ctx, stop := context.WithCancel(b.Context())
				began, took := time.Now(), time.Duration(0)
				found := sync.OnceFunc(func() { took = time.Since(began); stop() })
				_, err := explore.Run(ctx, explore.Options{Config: p.path("racelab.yaml"), Out: p.path("out"), Progress: onFinding(found)})
				stop()
				p.Expect(took).To(BeNumerically(">", 0), "nothing was found (%v)", err)
				b.ReportMetric(took.Seconds(), "s/finding")
			}
		})
	}
}
