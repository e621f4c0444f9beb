package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/runtime/runner"
)

func newCleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what dead runs left",
		Long: `Clean removes the containers, networks and temporary folders of runs that were
killed. It leaves live runs, reports, images and the cache of binaries alone.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := runner.Sweep(cmd.Context())
			for _, thing := range removed {
				fmt.Fprintln(cmd.OutOrStdout(), "removed", thing)
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "nothing to remove")
			}
			return err
		},
	}
}
