// Package runner starts programs as child processes or as containers, behind
// one interface. A program sees its folder at the same path in both, and
// listens on the addresses that it was given, so callers need not know which.
package runner

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/netns"
)

// The names that select a runtime.
const (
	Auto    = "auto"
	Docker  = "docker"
	Process = "process"
)

// Runtime is a place where programs run and reach each other.
type Runtime interface {
	// Name is Docker or Process.
	Name() string
	// Platform is what binaries must be built for.
	Platform() binaries.Platform
	// Reserve returns a free address that programs can listen on and reach.
	Reserve() (address string, release func(), err error)
	// Dial connects the harness to a program's address.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Listen lets programs connect to the harness, at the listener's Addr.
	Listen(ctx context.Context) (net.Listener, error)
	// Start runs a program until it is killed or the runtime is closed. To
	// restart one on the same data, start it again with the same Dir.
	Start(ctx context.Context, spec Spec) (Instance, error)
	// Close ends every instance and removes all that the runtime made.
	Close(ctx context.Context) error
}

// Spec describes one run of a program.
type Spec struct {
	// Name is for people, and need not be unique.
	Name string
	// Binary is a path on the host. In Docker it is packed into an image.
	Binary string
	// Beside are further host files and folders that Binary needs in an image.
	Beside []string
	// Image is a ready image to run instead of Binary, which then, if set,
	// replaces its entry point. It keeps its own PATH and, unless Unprivileged, its USER.
	Image string
	Args  []string
	// Env is the whole environment, as NAME=value, but for a default PATH.
	Env []string
	// Dir is the program's working folder, and the only one that it may write.
	Dir string
	// WorkDir, if set, is a child process's working folder instead.
	WorkDir string
	// Mounts are folders that a container sees at another path.
	Mounts []Mount
	// Root, if set, is an empty folder with which a child process sees the Mounts too. That needs Linux.
	Root string
	// DirInRoot, if set, is the working folder of such a process, as it sees that.
	DirInRoot string
	// Log receives the program's output.
	Log *os.File
	// Unprivileged runs the program as Nobody if the harness is root.
	Unprivileged bool
	// OwnNetwork gives a container a network namespace of its own, for a program
	// with fixed ports. It cannot listen on a reserved address.
	OwnNetwork bool
	// Network, if set, is the namespace of a child process, which cannot then be Unprivileged.
	Network *netns.Network
	// KillSignal ends a child process at once. Zero means SIGKILL. A container always gets that: it ends
	// all that is in it, and its first process would ignore any other until it has a handler.
	KillSignal syscall.Signal
	// StopSignal asks it to end. Zero means SIGTERM.
	StopSignal syscall.Signal
}

func (s Spec) keepsImageUser() bool { return s.Image != "" && !s.Unprivileged }

func (s Spec) environment() []string {
	if s.Image != "" || slices.ContainsFunc(s.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") }) {
		return s.Env
	}
	return append([]string{"PATH=/usr/local/bin:/usr/bin:/bin"}, s.Env...)
}

// Mount shows a host folder at a path in a container.
type Mount struct {
	From, To string
	Writable bool
}

// Nobody is the user and group id of unprivileged programs.
const Nobody = 65534

// Instance is a started program.
type Instance interface {
	// Stop asks the program to end, and waits until it has.
	Stop(ctx context.Context) error
	// Kill ends the program at once, even if paused, and waits until it has.
	Kill(ctx context.Context) error
	// Quit ends the program by SIGQUIT, at which one in Go prints its goroutines.
	Quit(ctx context.Context) error
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
	// Host is where the program's fixed ports are reached.
	Host() string
	// Done is closed when the program has ended and its log is complete.
	Done() <-chan struct{}
	// Status is the exit status, or 128 plus the signal. It is valid after Done.
	Status() int
}

// Choose resolves a user's choice to Docker or Process. The note, if any,
// tells the user why it fell back.
func Choose(ctx context.Context, choice string) (name, note string, err error) {
	switch choice {
	case Process:
		return Process, "", nil
	case Docker:
		if _, err := EngineVersion(ctx); err != nil {
			return "", "", fmt.Errorf("the docker runtime was asked for, but no Docker engine answers: "+
				"start one, or use the process runtime (RUNTIME=process): %w", err)
		}
		return Docker, "", nil
	case Auto, "":
		if _, err := EngineVersion(ctx); err == nil {
			return Docker, "", nil
		}
		return Process, "No Docker engine answers, so servers run as child processes.", nil
	}
	return "", "", fmt.Errorf("unknown runtime %q: use auto, docker or process", choice)
}

// Open starts the runtime that Choose named. owner is the run's locked folder.
func Open(ctx context.Context, name, owner string, cache *binaries.Cache) (Runtime, error) {
	if name == Docker {
		return openDocker(ctx, owner, cache)
	}
	return &processRuntime{}, nil
}

// ending is the part of an Instance that tells of its end.
type ending struct {
	done   chan struct{}
	status int
}

func (e *ending) Done() <-chan struct{} { return e.done }
func (e *ending) Status() int           { return e.status }

func (e *ending) ended() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func (e *ending) wait(ctx context.Context) error {
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
