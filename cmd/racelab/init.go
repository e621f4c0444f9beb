package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/explore/scaffold"
	"github.com/racelab/racelab/internal/terminal"
)

func newInitCommand() *cobra.Command {
	var file string
	var mayFetch, noCheck bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a racelab.yaml for an operator or a service, and prove that it works",
		Long: `Init finds the project's manifests, the operator's main package and its samples,
and writes a racelab.yaml. It overwrites nothing. Each workload applies a sample,
varies its fields, deletes it, and applies it again.

It then builds the operator, starts it with no route out, and keeps the samples
that it acts on. If there is none, init exits 2, and names the cause and the line
to add. The file is kept either way.

A project with no operator is taken as a service on Postgres or etcd. Init reads its
Compose file, Dockerfile, .env.example and Go source for the programs, their settings
and the schema, and its curl lines, .http files and routes for a workload. It starts
the service, and keeps the requests that work. If the service does not start, listen
or call its store, init exits 2 in the same way.

Init fetches manifests and helm only with --fetch. Otherwise it names what it lacks.
The check gets Go modules and the servers as explore does.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if timeout <= 0 {
				return withUsage(cmd, errors.New("--timeout must be more than 0"))
			}
			var fetch *scaffold.Fetch
			if mayFetch {
				fetch = &scaffold.Fetch{Progress: cmd.ErrOrStderr()}
			}
			draft, err := scaffold.Write(cmd.Context(), file, fetch)
			if err != nil {
				return err
			}
			if !noCheck {
				err = draft.Prove(cmd.Context(), timeout, cmd.ErrOrStderr())
			}
			for _, warning := range draft.Warnings() {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", terminal.Printable(warning))
			}
			if err != nil {
				return fmt.Errorf("wrote %[1]s, but could not prove it: %[2]w\nThen run: racelab explore -f %[1]s", file, err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %[1]s; next: racelab explore -f %[1]s\n", file)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&file, "file", "f", "racelab.yaml", "the file to write, in the project's root")
	flags.BoolVar(&mayFetch, "fetch", false, "fetch what a kustomization or a chart's schema refers to, and helm if it is missing")
	flags.BoolVar(&noCheck, "no-check", false, "only write the file; build and start nothing")
	flags.DurationVar(&timeout, "timeout", scaffold.DefaultTimeout, "how long to try further samples, or to wait for a service to listen, after the build")
	return cmd
}
