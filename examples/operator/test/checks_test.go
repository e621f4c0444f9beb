package test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/history"
)

// checkedBug is one that breaks a check of its own, under racelab-edits.yaml.
type checkedBug struct {
	bug            controller.Bug
	pattern, check string
	level          history.Level
	damage         string
}

var checkedBugs = []checkedBug{
	{controller.Leak, "slow-pods", "cleans-up", history.LevelWarning, "Service demo-members was made for Cache demo"},
	{controller.Flap, "slow-pods", "stays-put", history.LevelWarning, "of ConfigMap demo-config is changed, and changed back"},
	{controller.EarlyReady, "slow-pods", "honest-status", history.LevelWarning, "Cache demo says Ready while its pods are not"},
	{controller.RunningIsReady, "slow-pods", "honest-status", history.LevelWarning, "Cache demo says Ready while its pods are not"},
	{controller.CountsTerminating, "pod-disruption", "honest-status", history.LevelWarning, "while its pods are Terminating"},
	{controller.CrashLoop, "pod-disruption", "no-panic", history.LevelError, "nil pointer"},
	{controller.Exit, "failed-write", "keeps-running", history.LevelError, "operator exited by itself"},
	{controller.Panic, "vary", "no-panic", history.LevelError, "integer divide by zero"},
	{controller.NewPassword, "restart", "keeps-generated", history.LevelError, "data.password of Secret demo-auth is replaced"},
	{controller.Overwrite, "overtake", "keeps-others-changes", history.LevelError, "Cache demo loses the annotation"},
	{controller.HeldLock, "lost-reply", "recovers", history.LevelError, "is not served"},
	{controller.HotLoop, "slow-passes", "hot-loop", history.LevelWarning, "lastTransitionTime"},
	{controller.NoBackOff, "outage", "hot-loop", history.LevelWarning, "with no back-off"},
	{controller.Stuck, "delete-order", "cleans-up", history.LevelError, "Cache demo was deleted, and stays"},
	{controller.Drift, "drift", "repairs-drift", history.LevelWarning, "ConfigMap demo-config"},
	{controller.LeftOver, "vary", "path-independent", history.LevelWarning, "ConfigMap demo-config has data[cache.conf]"},
}

func (c checkedBug) isFound() OmegaMatcher {
	return ContainElement(And(HaveField("Check", c.check), HaveField("Level", c.level), HaveField("Summary", ContainSubstring(c.damage))))
}

// The long tests try each bug by itself.
func TestBugsThatAnOwnerMayHaveChosenOnlyWarn(t *testing.T) {
	t.Parallel()
	p := newProject(t).use("racelab-edits.yaml", controller.Leak+","+controller.Flap+","+controller.EarlyReady)
	result := p.explore(explore.Options{Patterns: []string{"slow-pods"}})
	p.Expect(result).To(explore.FindNothing())
	p.Expect(result.Warnings).To(And(HaveLen(3), checkedBugs[0].isFound(), checkedBugs[1].isFound(), checkedBugs[2].isFound()))
	p.racelab(0, "check", result.Warnings[0].Dir+"/history.jsonl")
	p.racelab(1, "check", "--strict", result.Warnings[0].Dir+"/history.jsonl")
}
