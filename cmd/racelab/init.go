package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/explore/scaffold"
	"github.com/racelab/racelab/internal/terminal"
)

func newInitCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a racelab.yaml for a kubebuilder project",
		Long: `Init reads the config/ folder of a kubebuilder project, and writes a racelab.yaml
with one workload for each sample: apply it, vary its fields, delete it, and apply
it again. Without samples, it makes one from each CRD. It overwrites nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			warnings, err := scaffold.Write(file)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", terminal.Printable(warning))
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %[1]s; next: racelab explore -f %[1]s\n", file)
			return nil
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "racelab.yaml", "the file to write, in the project's root")
	return cmd
}
