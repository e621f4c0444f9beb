//go:build long

package test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
)

func TestLongTheCorrectOperatorNeverHasAFinding(t *testing.T) {
	for _, config := range []string{"racelab.yaml", "racelab-edits.yaml", "racelab-tenants.yaml", "racelab-failover.yaml", "racelab-cloud.yaml", "racelab-upgrade.yaml"} {
		for range 10 {
			t.Run(config, func(t *testing.T) {
				p := newProject(t).use(config, "")
				p.Expect(p.explore(explore.Options{Strict: true})).To(explore.FindNothing())
			})
		}
	}
}

func TestLongEveryPlanOfInitHolds(t *testing.T) {
	p := newProject(t)
	p.racelab(0, "init")
	p.Expect(p.explore(explore.Options{})).To(explore.FindNothing())
}

func TestLongClusterScopedVerdictsDoNotDependOnLanes(t *testing.T) {
	p := newProject(t).use("racelab-tenants.yaml", controller.CrossStore)
	sideBySide := p.explore(explore.Options{})
	p.Expect(sideBySide.Findings).NotTo(BeEmpty())
	p.Expect(verdicts(p.explore(explore.Options{Lanes: 1}))).To(Equal(verdicts(sideBySide)))
}

// This fix renames the write that the plan waits for.
func TestLongThePrintedSpecFailsUntilTheFix(t *testing.T) {
	p := newProject(t).use("racelab.yaml", controller.LostReply)
	result := p.explore(only("scale-down", "lost-reply"))
	p.Expect(result.Findings).To(HaveLen(1))
	p = p.moved()
	p.Expect(os.Mkdir(p.path("test"), 0o750)).To(Succeed())
	spec, plain := p.path("test/race_test.go"), p.path("test/plain_test.go")
	p.Expect(os.WriteFile(spec, []byte(result.Findings[0].Spec), 0o600)).To(Succeed())
	p.Expect(os.WriteFile(plain, []byte(result.Findings[0].Test), 0o600)).To(Succeed())
	here, err := os.Getwd()
	p.Expect(err).NotTo(HaveOccurred())

	for _, file := range []string{spec, plain} {
		status, output := p.use("racelab.yaml", controller.LostReply).run("go", "-C", here, "test", "-trimpath", "-count=1", file)
		p.Expect(output).To(ContainSubstring("Job demo-warm-up-* should not be there"))
		p.Expect(status).To(Equal(1))
		status, output = p.use("racelab.yaml", "").run("go", "-C", here, "test", "-trimpath", "-count=1", file)
		p.Expect(status).To(BeZero(), output)
	}
}

func TestLongTwoBugsHaveTheSameTwoIDsInEveryRunAndShard(t *testing.T) {
	p := newProject(t).use("racelab.yaml", controller.Crash+","+controller.LostReply)
	ids := func(shard, shards int) (found []string) {
		for _, f := range p.explore(explore.Options{Patterns: []string{"crash", "lost-reply", "failed-write"}, Shard: shard, Shards: shards}).Findings {
			found = append(found, f.ID)
		}
		return found
	}
	whole := ids(0, 0)
	p.Expect(whole).To(HaveLen(2))
	p.Expect(ids(0, 0)).To(ConsistOf(whole))
	p.Expect(append(ids(1, 2), ids(2, 2)...)).To(And(HaveEach(BeElementOf(whole)), ContainElements(whole)))

	config, err := os.ReadFile(p.path("racelab.yaml"))
	p.Expect(err).NotTo(HaveOccurred())
	known := "known: [{id: " + whole[0] + "}, {id: " + whole[1] + "}, {id: abcdef123456}]\n"
	p.Expect(os.WriteFile(p.path("racelab.yaml"), append(config, known...), 0o600)).To(Succeed())
	p.Expect(p.racelab(0, "explore", "--pattern", "lost-reply")).To(And(ContainSubstring("known: 2"), ContainSubstring("abcdef123456 no longer shows")))
	p.racelab(0, "report", "racelab-out", "--out", "merged")
}

// It installs the last commit, not the working tree.
func TestLongInstalledCommandsExplore(t *testing.T) {
	p := newProject(t).use("racelab.yaml", "")
	root, err := filepath.Abs("../../..")
	p.Expect(err).NotTo(HaveOccurred())
	must := func(program string, args ...string) string {
		status, output := p.run(program, args...)
		p.Expect(status).To(BeZero(), output)
		return strings.TrimSpace(output)
	}
	const module = "github.com/racelab/racelab"
	must("env", "CGO_ENABLED=0", "GOBIN="+p.path("installed"), "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+root+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"go", "install", "-trimpath", module+"/cmd/racelab@"+must("git", "-C", root, "rev-parse", "HEAD"))

	release := "racelab-test-" + runtime.GOOS + "-" + runtime.GOARCH
	must("make", "-C", root, "dist", "DIST_VERSION=test", "DIST_PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	must("tar", "-xzf", filepath.Join(root, "dist", release+".tar.gz"))

	for _, command := range []string{"installed/racelab", release + "/racelab"} {
		p.Expect(must(p.path(command), "explore", "--workload", "scale-down", "--pattern", "coalesce")).To(ContainSubstring("2 held"))
	}
}

func verdicts(result explore.Result) map[string]invariants.Verdict {
	byID := map[string]invariants.Verdict{}
	for _, scenario := range result.Scenarios {
		byID[scenario.ID] = scenario.Verdict
	}
	return byID
}

func TestLongEachCheckFindsItsBug(t *testing.T) {
	for _, c := range checkedBugs {
		t.Run(string(c.bug), func(t *testing.T) {
			p := newProject(t).use("racelab-edits.yaml", c.bug)
			result := p.explore(explore.Options{Patterns: []string{c.pattern}, Strict: true})
			p.Expect(result.Problems).To(BeEmpty())
			p.Expect(result.Findings).To(c.isFound())
		})
	}
}
