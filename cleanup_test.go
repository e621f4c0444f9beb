package racelab_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// The tests here run this test binary again, as a user's program, to end it badly.
const userProgram = "user-program"

func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != userProgram {
		Main(m)
	} else if err := useALab(os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

// useALab starts servers, prints "ready", and then meets the named ending.
func useALab(ending, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch ending {
	case "sweep":
		_, err := runner.Sweep(ctx)
		return err
	case "small disk":
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}); err != nil {
			return err
		}
	}
	lab, err := racelab.Start(ctx, racelab.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer lab.Close(ctx)
	ctx, cancel := lab.Context(ctx)
	defer cancel()
	if err := furnish(ctx, lab); err != nil {
		return err
	}
	fmt.Println("ready")
	switch ending {
	case "panic":
		panic("a spec went wrong")
	case "timeout":
		ctx, cancel = context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
	}
	_, _ = lab.Gate.Notice(toxics.Match{Client: "nobody"}).Reached(ctx)
	_, err = lab.Check(ctx, invariants.EnoughWork{})
	return err
}

// furnish leaves the lab as hard to clear as it gets: a member is paused, a link
// is cut, and Postgres has backends outside its process group.
func furnish(ctx context.Context, lab *racelab.Lab) error {
	cluster, err := lab.Etcd(ctx, fixtures.EtcdOptions{Members: 2})
	if err != nil {
		return err
	}
	if _, err := lab.Postgres(ctx); err != nil {
		return err
	}
	if _, err := lab.Network.Cut(ctx, toxics.Between("m0", "m1")); err != nil {
		return err
	}
	_, err = toxics.Pause(ctx, lab.Recorder, cluster.Members()[1])
	return err
}

// run is the user's program, with a TMPDIR of its own.
type run struct {
	TempRoot
	cmd    *exec.Cmd
	output *bufio.Reader
	dir    string
}

func startRun(t *testing.T, root TempRoot, runtime, ending string) run {
	NeedPostgres(t)
	Prepare(t, runtime, Etcd)
	r := run{TempRoot: root, dir: t.TempDir()}
	r.cmd = exec.CommandContext(Context(t), Must(os.Executable())(t), userProgram, ending, r.dir)
	r.cmd.Env = append(os.Environ(), "TMPDIR="+string(root), "RACELAB_RUNTIME="+runtime)
	r.output = bufio.NewReader(Must(r.cmd.StdoutPipe())(t))
	r.cmd.Stderr = r.cmd.Stdout
	Check(t, child.Start(r.cmd, syscall.SIGTERM))
	return r
}

func (r run) awaitReady(t *testing.T) {
	t.Helper()
	if line, _ := r.output.ReadString('\n'); line != "ready\n" {
		t.Fatalf("the program did not get ready: %s%s", line, r.wait(t))
	}
}

func (r run) wait(t *testing.T) (output string) {
	output = string(Must(io.ReadAll(r.output))(t))
	_ = r.cmd.Wait() // Most endings here are failures, and the output tells which.
	return output
}

func (r run) verdict(t *testing.T) invariants.Verdict {
	return invariants.Judge(t.Context(), Must(history.Load(filepath.Join(r.dir, "history.jsonl")))(t)).Verdict
}

func TestNothingIsLeftAfterABadEnding(t *testing.T) {
	t.Parallel()
	for ending, c := range map[string]struct {
		signal syscall.Signal
		says   string
	}{
		"Ctrl-C":  {syscall.SIGINT, "interrupt"},
		"SIGTERM": {syscall.SIGTERM, "terminated"},
		"panic":   {0, "a spec went wrong"},
		"timeout": {0, "deadline exceeded"},
	} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			EachRuntime(t, func(t *testing.T, runtime string) {
				g := NewWithT(t)
				r := startRun(t, NewTempRoot(t), runtime, ending)
				if r.awaitReady(t); c.signal != 0 {
					g.Expect(r.Leftovers(t)).To(ContainElement(ContainSubstring("etcd")), "the test cannot see the run")
					Check(t, child.Signal(r.cmd, c.signal))
				}
				g.Expect(r.wait(t)).To(ContainSubstring(c.says))
				g.Expect(r.Leftovers(t)).To(BeEmpty())
				g.Expect(r.verdict(t)).To(Equal(invariants.Error))
			})
		})
	}
}

func TestNothingIsLeftAfterCtrlCDuringStartUp(t *testing.T) {
	t.Parallel()
	for stage, sign := range map[string]string{"host": "*", "etcd": "*/*/m1", "initdb": "*/*/postgres/data"} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			EachRuntime(t, func(t *testing.T, runtime string) {
				g := NewWithT(t)
				r := startRun(t, NewTempRoot(t), runtime, "Ctrl-C")
				g.Eventually(filepath.Glob, Patience, time.Millisecond).WithArguments(filepath.Join(string(r.TempRoot), sign)).ShouldNot(BeEmpty())
				Check(t, child.Signal(r.cmd, syscall.SIGINT))
				output := r.wait(t)
				g.Expect(r.cmd.ProcessState.ExitCode()).To(Equal(2), output)
				g.Expect(r.Leftovers(t)).To(BeEmpty(), output)
			})
		})
	}
}

func TestNothingOutlivesSIGKILL(t *testing.T) {
	t.Parallel()
	EachRuntime(t, func(t *testing.T, runtime string) {
		g := NewWithT(t)
		r := startRun(t, NewTempRoot(t), runtime, "SIGKILL")
		r.awaitReady(t)
		live := r.Leftovers(t)
		g.Expect(startRun(t, r.TempRoot, runtime, "sweep").wait(t)).To(BeEmpty())
		g.Expect(r.Leftovers(t)).To(ContainElements(slices.DeleteFunc(live, isProcess)), "a live run must be left alone")

		Check(t, r.cmd.Process.Kill())
		r.wait(t)
		g.Eventually(func() []string { return r.Leftovers(t) }, Patience, time.Second/10).Should(BeEmpty())
		g.Expect(r.verdict(t)).To(Equal(invariants.Inconclusive))
	})
}

func isProcess(leftover string) bool { return strings.HasPrefix(leftover, "process ") }

func TestKilledServerIsAnErrorAndNoHang(t *testing.T) {
	t.Parallel()
	for victim, says := range map[string]string{"toxiproxy": "toxiproxy exited with status 137", "etcd": "exited with status 137", "postgres": "(?i)postgres"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			r := startRun(t, NewTempRoot(t), runner.Process, "a server dies")
			r.awaitReady(t)
			for id, name := range r.Processes(t) {
				if name == victim {
					_ = syscall.Kill(id, syscall.SIGKILL) // One death can bring on the others.
				}
			}
			g.Expect(r.wait(t)).To(MatchRegexp(says))
			g.Expect(r.verdict(t)).To(Equal(invariants.Error))
			g.Expect(r.Leftovers(t)).To(BeEmpty())
		})
	}
}

func TestServerThatCannotWriteItsDataIsAnError(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	r := startRun(t, NewTempRoot(t), runner.Process, "small disk")
	g.Expect(r.wait(t)).To(And(ContainSubstring("exited with status"), ContainSubstring("file too large")))
	g.Expect(r.verdict(t)).To(Equal(invariants.Error))
	g.Expect(r.Leftovers(t)).To(BeEmpty())
}
