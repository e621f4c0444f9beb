package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/explore"
)

func newReplayCommand() *cobra.Command {
	var options explore.Options
	cmd := &cobra.Command{
		Use:   "replay PLAN",
		Short: "Run one plan again",
		Long: `Replay runs a plan.yaml against the operator as it is now. If a fix has removed the
write that the plan waits for, it tries every plan of that pattern on the plan's
steps instead.`,
		Example: "  racelab replay racelab-out/scale-down/crash/3/plan.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Progress = cmd.ErrOrStderr()
			result, err := explore.Replay(cmd.Context(), args[0], options)
			return conclude(cmd, options.Out, result, err)
		},
	}
	cmd.Flags().StringVarP(&options.Config, "file", "f", "", "the config (default: the one that the plan names)")
	addLabFlags(cmd, &options, filepath.Join("racelab-out", "_replay"))
	return cmd
}
