package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/internal/runtime/runner"
)

func newCleanCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove what dead runs left",
		Long: `Clean removes the containers, networks and temporary folders of runs that were
killed. It leaves live runs, images and the cache of binaries alone, and reports
too unless --out names their folder.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := runner.Sweep(cmd.Context())
			if out != "" {
				files, cleanErr := output.Clean(cmd.Context(), out)
				err = errors.Join(err, cleanErr)
				if files > 0 {
					removed = append(removed, fmt.Sprintf("%d files from %s", files, out))
				}
			}
			for _, thing := range removed {
				fmt.Fprintln(cmd.OutOrStdout(), "removed", thing)
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "nothing to remove")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "also remove the files that racelab wrote into this `folder`")
	return cmd
}
