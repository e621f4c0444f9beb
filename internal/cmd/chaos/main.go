// Command chaos runs the scenario suite for make: "chaos default", "all", "soak"
// or "test". It runs from the root of the checkout.
//
// Ginkgo alone would do, but it hides the progress of parallel specs, skips
// clean-up on a second Ctrl-C, and does not pass on a SIGTERM.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/suite/settings"
)

// errReported is a failure that the suite has explained already.
var errReported = errors.New("reported")

func main() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed pipe must not cut the report short.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if errors.Is(err, errReported) {
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "racelab:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("give one of default, all, soak or test")
	}
	s, err := settings.Read()
	if err != nil {
		return err
	}
	chosen, note, err := runner.Choose(ctx, s.Runtime)
	if err != nil {
		return err
	}
	if note != "" {
		fmt.Println(note)
	}
	if s.Out, err = filepath.Abs(s.Out); err != nil {
		return err
	}
	if args[0] == "test" {
		return test(ctx, s, chosen)
	}
	s.Set, s.Runtime = settings.Set(args[0]), chosen
	return runSuite(ctx, s)
}

// test runs the default set in each runtime there is, or in the one that was
// asked for, and then a short soak.
func test(ctx context.Context, s settings.Settings, chosen string) error {
	runtimes := []string{chosen}
	if auto := s.Runtime != chosen; auto && chosen == runner.Docker {
		runtimes = []string{runner.Process, runner.Docker}
	} else if auto && os.Getenv("CI") != "" {
		return errors.New("in CI both runtimes are tested, and no Docker engine answers")
	}
	out := s.Out
	for _, runtime := range runtimes {
		s.Set, s.Runtime, s.Out = settings.Default, runtime, filepath.Join(out, runtime)
		if err := runSuite(ctx, s); err != nil {
			return err
		}
	}
	if s.Focus != nil {
		return nil
	}
	s.Set, s.Runtime, s.Out, s.Duration = settings.Soak, runtimes[0], filepath.Join(out, "soak"), 10*time.Second
	return runSuite(ctx, s)
}
