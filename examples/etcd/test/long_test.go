//go:build long

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/etcd/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
)

// The parts of a plan.
const (
	create  = "{apply: [{apiVersion: etcd.example.com/v1, kind: EtcdCluster, metadata: {name: demo}, spec: {size: 3}}]}"
	patch   = "{patch: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo, merge: {spec: {%s}}}}"
	members = `object: {apiVersion: v1, kind: Pod, name: "demo-*"}`
)

// replay runs one plan for each fault. Its steps create the cluster, and then change its spec.
func replay(t *testing.T, options explore.Options, changes []string, faults ...string) explore.Result {
	dir, steps := t.TempDir(), []string{create}
	for _, change := range changes {
		steps = append(steps, fmt.Sprintf(patch, change))
	}
	for i, fault := range faults {
		text := fmt.Sprintf("format: 2\nworkload: w\nfaults: [{%s}]\nsteps: [%s]\n", fault, strings.Join(steps, ", "))
		labtest.Check(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("plan-%d.yaml", i)), []byte(text), 0o600))
	}
	result := labtest.Must(explore.Replay(t.Context(), dir, options))(t)
	t.Log(result)
	return result
}

// Each fault is that of a plan which the pattern crash proposes.
func TestLongBugsThatNeedACrashAreFoundWithTheirLines(t *testing.T) {
	for _, c := range []struct {
		bug                    controller.Bug
		changes                []string
		fault, check, function string
	}{
		{controller.TwoAtOnce, []string{"logLevel: info"}, "step: 2, call: {store: kubernetes, verb: delete, kind: pods, name: demo-0, occurrence: 1}", "rolls-in-turn", "restart"},
		{controller.LateRemoval, []string{"size: 2"}, "step: 2, call: {store: kubernetes, verb: delete, kind: pods, name: demo-2, occurrence: 1}", "gets-healthy", "remove"},
		{controller.StuckLearner, []string{"size: 4"}, "step: 2, call: {store: pods, verb: post, name: /v3/cluster/member/add, occurrence: 1}", "gets-healthy", "add"},
	} {
		t.Run(string(c.bug), func(t *testing.T) {
			expectFinding(t, replay(t, newProject(t, c.bug, quickly...), c.changes, "pattern: crash, "+c.fault), c.check, c.function)
		})
	}
}

func TestLongTheCorrectOperatorOutlivesItsPrimary(t *testing.T) {
	g, options := NewWithT(t), newProject(t, "", quickly...)

	result := replay(t, options, nil,
		"pattern: member-failure, step: 1, variant: volume-lost, role: primary, "+members,
		"pattern: member-failure, step: 1, variant: node-lost, role: primary, "+members)

	g.Expect(result).To(explore.FindNothing())
	g.Expect(result.Scenarios).To(HaveEach(HaveField("Faults.Fired", 1)))
	run := filepath.Join(options.Out, "plan-0", "member-failure", "1")
	g.Expect(os.ReadFile(filepath.Join(run, "history.jsonl"))).To(ContainSubstring(`"key":"/v3/cluster/member/promote"`), "the member has been replaced")
	g.Expect(filepath.Join(run, "pod.demo-0.etcd.log")).To(BeARegularFile())
}

func TestLongTheCorrectOperatorIsClean(t *testing.T) {
	result := labtest.Must(explore.Run(t.Context(), newProject(t, "")))(t)
	NewWithT(t).Expect(result).To(explore.FindNothing())
}
