package test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
)

func telling(text string) OmegaMatcher { return HaveField("String()", ContainSubstring(text)) }

func TestADuplicatedAndALeakedBucketAreFound(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-cloud.yaml", controller.TwoBuckets+","+controller.LeakedBucket)
	result := p.explore(only("bucket", "failed-write"))
	p.Expect(result.Problems).To(BeEmpty())
	p.Expect(result.Findings).To(ConsistOf(
		telling("cloud buckets/demo should not be there (2 instead of 1)"), telling("cloud buckets/demo should not be there (1 instead of 0)")))
	history := filepath.Join(result.Findings[0].Dir, "history.jsonl")
	p.racelab(1, "check", history)
	p.Expect(os.ReadFile(history)).To(And(ContainSubstring(`"/buckets"`), Not(ContainSubstring("made-up-for-the-fake"))))
}

func TestTheCorrectOperatorIsCleanWithACloud(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-cloud.yaml", "")
	result := p.explore(explore.Options{Patterns: []string{"lost-reply"}, Strict: true})
	p.Expect(result).To(explore.FindNothing())
	var stories []byte
	for _, s := range result.Scenarios {
		history, err := os.ReadFile(p.path("out/" + s.History))
		p.Expect(err).NotTo(HaveOccurred())
		stories = append(stories, history...)
	}
	p.Expect(string(stories)).To(And(ContainSubstring("POST /buckets at cloud commits"), ContainSubstring("DELETE /buckets/* at cloud commits")))
}

func TestTheCorrectOperatorUpgradesCleanly(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-upgrade.yaml", "")
	result := p.explore(explore.Options{Strict: true})
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(Equal(2))
}

func TestAForgottenMigrationIsAnErrorAndANeedlessRestartAWarning(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-upgrade.yaml", controller.NoMigration+","+controller.NeedlessRestart)
	result := p.explore(explore.Options{})
	p.Expect(result.Findings).To(ConsistOf(telling("ConfigMap demo-settings should not be there")))
	p.Expect(result.Scenarios).To(HaveEach(HaveField("Warnings", ConsistOf(HaveField("Summary", ContainSubstring("Pod demo-0 is deleted, and replaced"))))))
	p.racelab(1, "check", filepath.Join(result.Findings[0].Dir, "history.jsonl"))
}
