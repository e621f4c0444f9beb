package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/suite/settings"
)

const (
	suiteBinary = "bin/suites.test"
	ginkgoLog   = "ginkgo.log"
)

func runSuite(ctx context.Context, s settings.Settings) error {
	if !s.Seeded {
		s.Seed = 1 + rand.Int64N(999_999)
	}
	ginkgo, err := compile(ctx)
	if err != nil {
		return err
	}
	env := append(os.Environ(), settings.SetVariable+"="+string(s.Set), "RACELAB_RUNTIME="+s.Runtime, "RACELAB_OUT="+s.Out,
		"RACELAB_SEED="+strconv.FormatInt(s.Seed, 10), "RACELAB_DURATION="+s.Duration.String())

	races, err := prepare(ctx, env)
	if err != nil {
		return err
	}
	folder, err := output.ClaimWith(ctx, s.Out, output.Options{
		Names:   append(races, ginkgoLog),
		Waiting: func() { fmt.Println("waiting for another run that writes to", s.Out) },
	})
	if err != nil {
		return fmt.Errorf("OUT: %w", err)
	}
	runErr := runLanes(ctx, s, ginkgo, env)
	if err := folder.Release(); err != nil {
		return fmt.Errorf("OUT: %w", err)
	}
	return runErr
}

// prepare builds what the chosen scenarios need, and returns the names of their races.
func prepare(ctx context.Context, env []string) ([]string, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	cmd := exec.Command("./"+filepath.Base(suiteBinary), "-test.timeout=0")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = filepath.Dir(suiteBinary), os.Stdout, os.Stderr, []*os.File{writer}
	cmd.Env = slices.Concat(env, []string{settings.StageVariable + "=" + settings.Prepare})
	if errors.Join(interruptible(ctx, cmd), writer.Close()) != nil {
		return nil, errReported
	}
	races, err := io.ReadAll(reader)
	return strings.Fields(string(races)), err
}

// compile builds the suite, and returns the path of the ginkgo command.
func compile(ctx context.Context) (string, error) {
	// A second run must find the binary current, and not rewrite it under the first.
	unlock, err := lockFolder(ctx, filepath.Dir(suiteBinary))
	if err != nil {
		return "", err
	}
	defer unlock()
	// An interrupted go command leaves its work folder behind.
	work, err := rundir.Create()
	if err != nil {
		return "", err
	}
	defer work.Remove() //nolint:errcheck // The next run sweeps it.
	notice := time.AfterFunc(5*time.Second, func() { fmt.Println("compiling the suite") })
	defer notice.Stop()
	var stdout bytes.Buffer
	for _, args := range [][]string{{"test", "-c", "-vet=off", "-o", suiteBinary, "./suites"}, {"tool", "-n", "ginkgo"}, {"tool", "-n", "ginkgo"}} {
		// The second "go tool -n" names the cached command. The first may name a temporary one.
		stdout.Reset()
		cmd := exec.Command("go", args...)
		cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, os.Stderr, append(os.Environ(), "GOTMPDIR="+work.Path)
		if err := child.Run(ctx, cmd); err != nil {
			return "", fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
		}
	}
	return strings.TrimSpace(stdout.String()), nil
}

// lockFolder keeps two runs from writing into one folder at once.
func lockFolder(ctx context.Context, out string) (unlock func(), err error) {
	if err := os.MkdirAll(out, 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(out, flock.SetFlag(os.O_RDONLY))
	notice := time.AfterFunc(time.Second, func() { fmt.Println("waiting for another run that writes to", out) })
	defer notice.Stop()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func runLanes(ctx context.Context, s settings.Settings, ginkgo string, env []string) error {
	logPath, resultsPath := filepath.Join(s.Out, ginkgoLog), filepath.Join(s.Out, "results.json")
	log, err := os.Create(logPath)
	if err != nil {
		return fmt.Errorf("OUT: %w", err)
	}
	defer log.Close()
	parentPipe, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer parentPipe.Close()
	defer writeEnd.Close()

	cmd := exec.Command(ginkgo, "--no-color", "--timeout=720h", "--procs="+strconv.Itoa(s.Lanes), suiteBinary)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{os.Stdout, parentPipe}
	cmd.Env = slices.Concat(env, []string{settings.StageVariable + "=" + settings.Run})
	runErr := interruptible(ctx, cmd)
	if runErr == nil {
		return nil
	}
	// A lane that crashed could not clean up.
	sweep, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, err := runner.Sweep(sweep); err != nil {
		return err
	}
	if _, err := os.Stat(resultsPath); err != nil {
		return errors.Join(fmt.Errorf("the suite ended before it wrote a report; see %s", logPath), runErr)
	}
	fmt.Println("Ginkgo's own output is in", logPath)
	return errReported
}

// interruptible runs cmd, and interrupts it once, however many signals we get.
func interruptible(ctx context.Context, cmd *exec.Cmd) error {
	if err := child.Start(cmd, syscall.SIGKILL); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		fmt.Println("\ninterrupted; cleaning up")
		_ = child.Signal(cmd, syscall.SIGINT)
	})()
	return cmd.Wait()
}
