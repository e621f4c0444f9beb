// Command racelab finds, replays, judges and reports control-plane races.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/racelab/racelab/internal/terminal"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go would print the errors that it also returns.
	// A closed pipe then only fails the writes to it, and the run goes on to its report.
	// With Ignore, the programs under test would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(int(status))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) exitStatus {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPassed
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	fmt.Fprintln(stderr, "racelab:", terminal.Printable(err.Error()))
	return exitUndecided
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "racelab",
		Short: "Force control-plane races on real servers, and show them",
		Long: `racelab forces control-plane races on real servers, checks invariants on what
happened, and shows the race.

Exit status: 0 for a pass; 1 for a finding that is not known; otherwise 2 for bad
input, or for runs that prove too little.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(withUsage)
	root.AddCommand(
		newInitCommand(),
		newExploreCommand(),
		newReplayCommand(),
		newCheckCommand(),
		newReportCommand(),
		newSchemaCommand(),
		newPrepareCommand(),
		newDoctorCommand(),
		newCleanCommand(),
	)
	for _, command := range root.Commands() {
		if validate := command.Args; validate != nil {
			command.Args = func(cmd *cobra.Command, args []string) error { return withUsage(cmd, validate(cmd, args)) }
		}
	}
	return root
}

func withUsage(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
}

// version is the module's version, which the go command stamps into the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
