package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	. "github.com/racelab/racelab/internal/labtest"
)

// job is a folder in which the action's scripts run. Each command that they could
// change something with is a script of the test's.
type job struct {
	t   *testing.T
	dir string
}

func newJob(t *testing.T) job { return job{t, t.TempDir()} }

func (j job) write(path, text string) {
	path = filepath.Join(j.dir, path)
	Check(j.t, os.MkdirAll(filepath.Dir(path), 0o750))
	Check(j.t, os.WriteFile(path, []byte(text), 0o700))
}

func (j job) command(name, script string) { j.write("bin/"+name, "#!/bin/sh\n"+script+"\n") }

// run returns what a script prints, and then the outputs that it sets.
func (j job) run(script string, env ...string) string {
	j.t.Helper()
	j.write("outputs", "")
	cmd := exec.CommandContext(j.t.Context(), "bash", "-eo", "pipefail", "-c", script)
	cmd.Dir = j.dir
	cmd.Env = append([]string{"PATH=" + j.dir + "/bin:/usr/bin:/bin", "GITHUB_OUTPUT=" + j.dir + "/outputs", "GITHUB_PATH=" + os.DevNull}, env...)
	output, err := cmd.CombinedOutput()
	NewWithT(j.t).Expect(err).NotTo(HaveOccurred(), "%s", output)
	return string(output) + string(Must(os.ReadFile(filepath.Join(j.dir, "outputs")))(j.t))
}

// actionStep returns the script of a step of action.yml.
func actionStep(t *testing.T, id string) string {
	t.Helper()
	type step struct{ ID, Run string }
	var action struct{ Runs struct{ Steps []step } }
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../action.yml"))(t), &action))
	i := slices.IndexFunc(action.Runs.Steps, func(s step) bool { return s.ID == id })
	if i < 0 {
		t.Fatalf("the action has no step %s", id)
	}
	return action.Runs.Steps[i].Run
}

func TestActionReportsOneShardOrSeveral(t *testing.T) {
	g, j := NewWithT(t), newJob(t)
	j.command("racelab", `printf '[%s]' "$@"`)
	for _, path := range []string{"one shard/results.json", "one shard/workload/crash/1/plan.yaml", "two/a/results.json", "two/b c/results.json"} {
		j.write(path, "")
	}
	g.Expect(j.run(actionStep(t, "run"), "COMMAND=report", "INPUT=one shard")).To(HaveSuffix("[--][one shard]"))
	g.Expect(j.run(actionStep(t, "run"), "COMMAND=report", "INPUT=two")).To(HaveSuffix("[--][two/a/][two/b c/]"))
}

func TestActionCachesTheFolderThatHoldsTheServers(t *testing.T) {
	j := newJob(t)
	j.command("racelab", "echo servers")
	for settings, folder := range map[string]string{
		"RUNNER_OS=Linux":                      "/me/.cache/racelab",
		"RUNNER_OS=Linux XDG_CACHE_HOME=/xdg":  "/xdg/racelab",
		"RUNNER_OS=macOS XDG_CACHE_HOME=/xdg":  "/me/Library/Caches/racelab",
		"RUNNER_OS=macOS RACELAB_CACHE=/moved": "/moved",
	} {
		outputs := j.run(actionStep(t, "servers"), append(strings.Fields(settings), "HOME=/me")...)
		NewWithT(t).Expect(outputs).To(Equal("key=servers\nfolder="+folder+"\n"), settings)
	}
}

func TestActionCachesTheCommandByItsSourceAndPlatform(t *testing.T) {
	g := NewWithT(t)
	key := func(source, arch string) string {
		j := newJob(t)
		j.write("action/cmd/a file.go", source)
		j.write("action/.git/index", j.dir)
		return j.run(actionStep(t, "source"), "GITHUB_ACTION_PATH="+j.dir+"/action", "RUNNER_OS=Linux", "RUNNER_ARCH="+arch)
	}
	first := key("one", "X64")
	g.Expect(key("one", "X64")).To(Equal(first))
	g.Expect(key("two", "X64")).NotTo(Equal(first))
	g.Expect(key("one", "ARM64")).NotTo(Equal(first))
}

func TestUserNamespacesAreAllowedOnlyOnAHostedRunner(t *testing.T) {
	script := string(Must(os.ReadFile("../../.github/allow-user-namespaces.sh"))(t))
	const sudo = `echo sudo "$@"`
	warns := And(HavePrefix("::warning"), HaveSuffix("userns=0\n"))
	for name, c := range map[string]struct {
		runner, sysctl, sudo string
		want                 OmegaMatcher
	}{
		"restricted":      {"github-hosted", "echo 1", sudo, Equal("sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n")},
		"allowed":         {"github-hosted", "echo 0", sudo, BeEmpty()},
		"no such setting": {"github-hosted", "exit 1", sudo, BeEmpty()},
		"no right to":     {"github-hosted", "echo 1", "exit 1", warns},
		"the user's own":  {"self-hosted", "echo 1", sudo, warns},
	} {
		j := newJob(t)
		j.command("sysctl", c.sysctl)
		j.command("sudo", c.sudo)
		// With this PATH, the machine's own sudo and sysctl cannot be found.
		NewWithT(t).Expect(j.run(script, "PATH="+j.dir+"/bin", "RUNNER_ENVIRONMENT="+c.runner)).To(c.want, name)
	}
}
