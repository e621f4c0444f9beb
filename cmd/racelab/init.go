package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/explore/scaffold"
	"github.com/racelab/racelab/internal/terminal"
)

func newInitCommand() *cobra.Command {
	var file string
	var mayFetch bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a racelab.yaml for a kustomization or a Helm chart",
		Long: `Init reads config/default, or else the project's Helm chart, and writes a racelab.yaml.
The manager gets the arguments, environment, files, webhook port and service
account of its Deployment, and a warning names whatever cannot be carried over.

There is one workload for each sample: apply it, vary its fields, delete it, and
apply it again. Without samples, init makes one from each CRD. It overwrites nothing.

Init reaches the network only with --fetch. Otherwise it names what it lacks.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var fetch *scaffold.Fetch
			if mayFetch {
				fetch = &scaffold.Fetch{Progress: cmd.ErrOrStderr()}
			}
			warnings, err := scaffold.Write(cmd.Context(), file, fetch)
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
	cmd.Flags().BoolVar(&mayFetch, "fetch", false, "fetch what a kustomization or a chart's schema refers to, and helm if it is missing")
	return cmd
}
