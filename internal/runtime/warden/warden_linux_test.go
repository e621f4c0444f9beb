package warden_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/warden"
)

// helpers leaves three processes: in the program's group, in a session of its own, and
// one that is also an orphan with no variables. It prints a line when they run.
const helpers = `
sleep 600 &
setsid sh -c 'touch a; exec sleep 600' &
(setsid env -i /bin/sh -c ': >b; exec /bin/sleep 600' &)
until [ -e a ] && [ -e b ]; do sleep 0.01; done
echo ready
`

type starter func(*exec.Cmd, syscall.Signal) (*warden.Process, error)

// open returns how programs are started in the named place, and how that is closed.
func open(place string) (starter, func(), error) {
	if place == "host" {
		pool := new(warden.Pool)
		return pool.Start, pool.Close, nil
	}
	pool := new(netns.Pool)
	network, err := pool.Open(func(uint16) bool { return true })
	return network.Start, func() { _, _ = network.Close(), pool.Close() }, err
}

// TestMain also plays a harness that waits to be killed.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "harness" {
		os.Exit(m.Run())
	}
	start, _, err := open(os.Args[2])
	if err == nil {
		_, err = start(shell(os.Args[3], helpers+"wait", os.Stdout), syscall.SIGKILL)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = os.Stdin.Read(make([]byte, 1))
}

func shell(dir, script string, output *os.File) *exec.Cmd {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Stdout = dir, output
	return cmd
}

// workingIn lists the live processes whose folder is dir.
func workingIn(dir string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if folder, _ := os.Readlink(link); folder == dir {
			found = append(found, link)
		}
	}
	return found
}

func eachPlace(t *testing.T, test func(t *testing.T, place string)) {
	for _, place := range []string{"host", "namespace"} {
		t.Run(place, func(t *testing.T) {
			if place == "namespace" {
				labtest.Need(t, "network namespaces", netns.Available())
			}
			test(t, place)
		})
	}
}

// run starts a script, and returns its first line.
func run(t *testing.T, start starter, dir, script string, kill syscall.Signal) (*warden.Process, string) {
	g := NewWithT(t)
	output, input, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = output.Close() })
	process, err := start(shell(dir, script, input), kill)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(input.Close()).To(Succeed())
	line, _ := bufio.NewReader(output).ReadString('\n')
	return process, strings.TrimSpace(line)
}

func TestCloseEndsEveryDescendantAndNoOtherProgram(t *testing.T) {
	eachPlace(t, func(t *testing.T, place string) {
		g, ended, running := NewWithT(t), t.TempDir(), t.TempDir()
		start, closeAll, err := open(place)
		g.Expect(err).NotTo(HaveOccurred())
		other, _ := run(t, start, running, helpers+"wait", syscall.SIGKILL)
		process, _ := run(t, start, ended, helpers+"exit 3", syscall.SIGKILL)
		g.Expect(process.Wait(t.Context())).To(MatchError("exit status 3"))
		g.Expect(workingIn(ended)).To(HaveLen(3))

		process.Close()
		g.Expect(workingIn(ended)).To(BeEmpty())
		g.Expect(workingIn(running)).To(HaveLen(4))
		closeAll()
		g.Expect(workingIn(running)).To(BeEmpty())
		g.Expect(other.Status()).To(Equal(137))
		g.Expect(start(shell(ended, "true", os.Stdout), syscall.SIGKILL)).Error().To(HaveOccurred())
	})
}

func TestNothingOutlivesAKilledHarness(t *testing.T) {
	eachPlace(t, func(t *testing.T, place string) {
		g, dir := NewWithT(t), t.TempDir()
		harness := exec.CommandContext(t.Context(), os.Args[0], "harness", place, dir)
		harness.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		g.Expect(harness.StdinPipe()).NotTo(BeNil())
		output, err := harness.StdoutPipe()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(harness.Start()).To(Succeed())
		g.Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("ready\n"))
		g.Expect(workingIn(dir)).To(HaveLen(4))

		g.Expect(syscall.Kill(-harness.Process.Pid, syscall.SIGKILL)).To(Succeed())
		g.Expect(harness.Wait()).To(MatchError("signal: killed"))
		g.Eventually(workingIn).WithArguments(dir).WithTimeout(time.Minute).Should(BeEmpty())
	})
}

func TestAWardenServesAgainOnlyIfNothingIsLeft(t *testing.T) {
	g, pool := NewWithT(t), new(warden.Pool)
	defer pool.Close()
	parentOf := func(script string) string {
		process, parent := run(t, pool.Start, t.TempDir(), "echo $PPID;"+script, syscall.SIGKILL)
		g.Expect(process.Wait(t.Context())).To(Succeed())
		return parent
	}
	first := parentOf("true")
	g.Expect(parentOf("sleep 600 &")).To(Equal(first))
	g.Expect(parentOf("true")).NotTo(Equal(first))
}

func TestAPausedProgramGetsItsOwnKillSignal(t *testing.T) {
	g, pool := NewWithT(t), new(warden.Pool)
	defer pool.Close()
	process, _ := run(t, pool.Start, t.TempDir(), "trap 'exit 7' USR1; echo ready; while :; do sleep 0.01 & wait; done", syscall.SIGUSR1)
	g.Expect(process.Pause(t.Context())).To(Succeed())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(process.Wait(cancelled)).To(MatchError(context.Canceled))
	g.Expect(process.Status()).To(Equal(7))
}

func TestAProgramEndsWithItsWarden(t *testing.T) {
	g, pool, dir := NewWithT(t), new(warden.Pool), t.TempDir()
	defer pool.Close()
	process, parent := run(t, pool.Start, dir, "echo $PPID; sleep 600; true", syscall.SIGKILL)
	g.Expect(exec.Command("sh", "-c", `kill -9 "$0"`, parent).Run()).To(Succeed())
	g.Expect(process.Wait(t.Context())).To(MatchError("signal: killed"))
	g.Eventually(workingIn).WithArguments(dir).WithTimeout(time.Minute).Should(BeEmpty())
}
