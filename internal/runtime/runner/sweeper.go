package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/racelab/racelab/internal/runtime/child"
)

// sweeperName makes this executable a sweeper. Like a warden's name, it leaves out "racelab".
const sweeperName, sweeperOwner = "lab-sweeper", "RACELAB_SWEEPER_OWNER"

// sweeper is a process that removes a run's containers if the harness dies. They are
// the engine's children, so no warden can.
type sweeper struct {
	cmd *exec.Cmd
	// line is its input, which ends when the harness does.
	line io.Closer
}

//nolint:gochecknoinits // The executable may be a user's test, whose main is not ours to change.
func init() {
	if len(os.Args) == 1 && os.Args[0] == sweeperName {
		_, _ = io.Copy(io.Discard, os.Stdin)
		removeRun(os.Getenv(sweeperOwner))
		syscall.Exit(0)
	}
}

// removeRun has nobody to tell of a failure. What it misses is left to [Sweep].
func removeRun(owner string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	e, err := connect(ctx)
	if err != nil {
		return
	}
	defer e.Close()
	// A container whose creation was under way shows only in a later round.
	for range 3 {
		removed, _ := e.remove(ctx, func(other string) bool { return other == owner })
		if len(removed) == 0 {
			return
		}
	}
}

func startSweeper(owner string) (*sweeper, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &sweeper{cmd: &exec.Cmd{Path: self, Args: []string{sweeperName}, Env: append(os.Environ(), sweeperOwner+"="+owner)}}
	if s.line, err = s.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return s, child.Start(s.cmd, 0)
}

// dismiss ends it with its work undone.
func (s *sweeper) dismiss() error {
	err := s.cmd.Process.Kill()
	_ = s.cmd.Wait() // It tells of the kill.
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}
