package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/output"
)

func newReplayCommand() *cobra.Command {
	var options explore.Options
	cmd := &cobra.Command{
		Use:   "replay PLAN|FOLDER",
		Short: "Run a plan again, or a folder of plans",
		Long: `Replay runs a plan.yaml against the operator as it is now. If a fix has removed the
write that the plan waits for, it tries every plan of that pattern on the plan's
steps instead.

Given a folder, it runs every plan in and below it, and junit.xml has a test case
for each. That pins bugs with no change to go.mod.`,
		Example: "  racelab replay racelab-out/scale-down/crash/3/plan.yaml\n  racelab replay test/races",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Progress = cmd.ErrOrStderr()
			result, err := explore.Replay(cmd.Context(), args[0], options)
			return conclude(cmd, options, result, err)
		},
	}
	cmd.Flags().StringVarP(&options.Config, "file", "f", "", "the config (default: the one that the plan names)")
	addLabFlags(cmd, &options, filepath.Join("racelab-out", output.ReplayDir))
	return cmd
}
