package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

type outcome struct {
	Status         exitStatus
	Stdout, Stderr string
}

func invoke(t testing.TB, args ...string) outcome {
	t.Helper()
	t.Setenv("GITHUB_STEP_SUMMARY", "")
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// withoutDocker names an engine that is not there.
func withoutDocker(t *testing.T) {
	t.Helper()
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
}

func TestHelpVersionAndCompletion(t *testing.T) {
	for args, want := range map[string]string{"--help": "Exit status", "--version": "racelab version ", "completion bash": "__start_racelab", "check -h": "HISTORY"} {
		NewWithT(t).Expect(invoke(t, strings.Fields(args)...)).To(And(HaveField("Status", exitPassed), HaveField("Stdout", ContainSubstring(want))))
	}
}

func TestBadUsageExits2WithItsCause(t *testing.T) {
	for args, want := range map[string]string{
		"chek":                     "Did you mean",
		"check":                    "usage: racelab check HISTORY",
		"check --fast x":           "unknown flag: --fast",
		"check nowhere.jsonl":      "nowhere.jsonl: no such file",
		"report somewhere":         "--out must name",
		"report nowhere --out x":   "nowhere/results.json",
		"prepare --runtime podman": `unknown runtime "podman"`,
		"clean everything":         "usage: racelab clean",
	} {
		NewWithT(t).Expect(invoke(t, strings.Fields(args)...)).To(And(
			HaveField("Status", exitUndecided), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(want))), args)
	}
}

func TestReportExitsByTheMergedVerdicts(t *testing.T) {
	for _, c := range []struct {
		// Each run is a folder, given as "expected:verdict".
		runs              string
		plain, asExpected exitStatus
	}{
		{"held:held held:skipped", 0, 0},
		{"held:held violated:violated", 1, 0},
		{"held:error held:violated", 1, 1},
		{"held:held held:error", 2, 2},
		{"violated:violated held:inconclusive", 1, 2},
		{"violated:held", 0, 2},
		{"held:skipped", 2, 2},
	} {
		g := NewWithT(t)
		t.Setenv("GITHUB_STEP_SUMMARY", "")
		out := t.TempDir()
		args := []string{"report", "--out", out}
		for _, ends := range strings.Fields(c.runs) {
			expect, verdict, _ := strings.Cut(ends, ":")
			s := reports.Scenario{ID: "race/" + expect + "/" + verdict, Expect: invariants.Verdict(expect)}
			s.Verdict = invariants.Verdict(verdict)
			args = append(args, t.TempDir())
			g.Expect(reports.Write(args[len(args)-1], reports.Results{Scenarios: []reports.Scenario{s}})).To(Succeed())
		}
		g.Expect(invoke(t, args...).Status).To(Equal(c.plain), c.runs)
		g.Expect(invoke(t, append(args, "--as-expected")...).Status).To(Equal(c.asExpected), c.runs)
		g.Expect(reports.Load(out)).To(HaveField("Scenarios", HaveLen(len(args)-3)))
	}
}

func TestTheCacheKeyFollowsWhatIsBuilt(t *testing.T) {
	g := NewWithT(t)
	cache := t.TempDir()
	t.Setenv("RACELAB_CACHE", cache)
	key := invoke(t, "prepare", "--runtime=process", "--key")
	g.Expect(key.Stdout).To(MatchRegexp(`^racelab-\w+-\w+-[0-9a-f]{16}\n$`))
	g.Expect(invoke(t, "prepare", "--runtime=process", "--key")).To(Equal(key))
	g.Expect(invoke(t, "prepare", "--runtime=process", "--key", "--extended").Stdout).To(And(HavePrefix("racelab-"), Not(Equal(key.Stdout))))
	g.Expect(os.ReadDir(cache)).To(BeEmpty())
}

func TestDoctorSaysWhatToDo(t *testing.T) {
	g := NewWithT(t)
	withoutDocker(t)
	cache := filepath.Join(t.TempDir(), "cache")
	t.Setenv("RACELAB_CACHE", cache)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("RACELAB_SERVERS", "sauce")
	g.Expect(invoke(t, "doctor")).To(And(HaveField("Status", exitUndecided), HaveField("Stdout", MatchRegexp(`PROBLEM +cache +unknown RACELAB_SERVERS`))))
	t.Setenv("RACELAB_SERVERS", "auto")
	g.Expect(invoke(t, "doctor")).To(And(HaveField("Status", exitPassed), HaveField("Stdout", And(
		MatchRegexp(`absent +Docker +no engine answers`), MatchRegexp(`(ok|absent) +namespaces `),
		MatchRegexp(`absent +etcd 3.5.16 +not downloaded yet.*racelab prepare\n`),
		MatchRegexp(`absent +workflow-controller.*not built yet.*racelab prepare --extended\n`)))))
	g.Expect(cache).NotTo(BeADirectory())

	t.Setenv("RACELAB_POSTGRES_BINARY", filepath.Join(cache, "postgres"))
	t.Setenv("RACELAB_ETCD_BINARY", filepath.Join(cache, "etcd"))
	g.Expect(invoke(t, "doctor")).To(And(HaveField("Status", exitUndecided), HaveField("Stdout", And(
		MatchRegexp(`PROBLEM +Postgres +correct or unset`), MatchRegexp(`PROBLEM +etcd +correct or unset RACELAB_ETCD_BINARY`)))))
}

func TestCleanRemovesDeadRunsAlone(t *testing.T) {
	g := NewWithT(t)
	withoutDocker(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	live, err := rundir.Create()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(live.Remove()).To(Succeed()) })
	dead, foreign := filepath.Join(temp, "racelab-run-1"), filepath.Join(temp, "racelab-run-notes")
	g.Expect(os.Mkdir(dead, 0o700)).To(Succeed())
	g.Expect(os.Mkdir(foreign, 0o700)).To(Succeed())

	g.Expect(invoke(t, "clean")).To(Equal(outcome{Stdout: "removed folder " + dead + "\n"}))
	g.Expect(invoke(t, "clean")).To(Equal(outcome{Stdout: "nothing to remove\n"}))
	g.Expect([]string{live.Path, foreign}).To(HaveEach(BeADirectory()))
}
