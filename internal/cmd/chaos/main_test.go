package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/reports"
)

const scenario = "allocator/stale-list/map-cas"

// TestMain lets the tests run this binary as the command itself.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "default" {
		main()
		return
	}
	m.Run()
}

// chaos is the command, repeating one scenario for longer than any test waits.
type chaos struct {
	labtest.TempRoot
	cmd    *exec.Cmd
	output *bufio.Reader
	out    string
}

func start(t *testing.T, settings ...string) chaos {
	labtest.NeedServers(t)
	c := chaos{TempRoot: labtest.NewTempRoot(t), out: t.TempDir(), cmd: exec.Command(labtest.Must(os.Executable())(t), "default")}
	c.cmd.Dir = labtest.ModuleDir()
	c.cmd.Env = append(os.Environ(), "TMPDIR="+string(c.TempRoot), "GITHUB_STEP_SUMMARY=", "RACELAB_OUT="+c.out,
		"RACELAB_RUNTIME=process", "RACELAB_FOCUS="+scenario, "RACELAB_REPEAT=200", "RACELAB_LANES=2", "RACELAB_SEED=1")
	c.cmd.Env = append(c.cmd.Env, settings...)
	c.output = bufio.NewReader(labtest.Must(c.cmd.StdoutPipe())(t))
	c.cmd.Stderr = c.cmd.Stdout
	labtest.Check(t, child.Start(c.cmd, syscall.SIGTERM))
	return c
}

func (c chaos) awaitAVerdict(t *testing.T) {
	var said string
	for !strings.Contains(said, "s  "+scenario) {
		line, err := c.output.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("no scenario ended:\n%s", said)
		}
	}
}

// wait returns once the command and all its lanes have closed their output.
func (c chaos) wait(t *testing.T) (output string, status int) {
	output = string(labtest.Must(io.ReadAll(c.output))(t))
	_ = c.cmd.Wait()
	return output, c.cmd.ProcessState.ExitCode()
}

func TestInterruptedRunWritesAPartialReportAndLeavesNothing(t *testing.T) {
	for runtime, signals := range map[string][]syscall.Signal{"process": {syscall.SIGINT, syscall.SIGINT}, "docker": {syscall.SIGTERM}} {
		t.Run(runtime, func(t *testing.T) {
			if runtime == "docker" {
				labtest.NeedDocker(t)
			}
			g := NewWithT(t)
			c := start(t, "RACELAB_RUNTIME="+runtime)
			c.awaitAVerdict(t)
			for _, signal := range signals {
				labtest.Check(t, child.Signal(c.cmd, signal))
			}
			output, status := c.wait(t)
			g.Expect(status).To(Equal(1), output)
			g.Expect(c.Leftovers(t)).To(BeEmpty(), output)
			g.Expect(reports.Load(c.out)).To(HaveField("Scenarios", And(HaveLen(200), ContainElements(
				HaveField("Verdict", BeEquivalentTo("violated")), HaveField("Verdict", BeEquivalentTo("error"))))))
		})
	}
}

func TestServersDieWithAKilledRun(t *testing.T) {
	c := start(t)
	c.awaitAVerdict(t)
	NewWithT(t).Expect(c.Processes(t)).NotTo(BeEmpty(), "the servers must be seen while they live")
	labtest.Check(t, c.cmd.Process.Kill())
	c.wait(t)
	NewWithT(t).Eventually(func() map[int]string { return c.Processes(t) }, labtest.Patience).Should(BeEmpty())
}

func TestBadSettingsFailAtOnce(t *testing.T) {
	for setting, want := range map[string]string{
		"RACELAB_RUNTIME=podman": "use auto, docker or process",
		"RACELAB_FOCUS=(":        "no regular expression",
		"RACELAB_FOCUS=nothing":  "matches no scenario",
	} {
		c := start(t, setting)
		output, status := c.wait(t)
		NewWithT(t).Expect(output).To(ContainSubstring(want))
		NewWithT(t).Expect(status).NotTo(BeZero())
		NewWithT(t).Expect(c.Leftovers(t)).To(BeEmpty())
	}
}
