package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/reports"
)

func newExploreCommand() *cobra.Command {
	var options explore.Options
	var shard string
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Find the bugs in an operator or a service",
		Long: `Explore runs each workload of a racelab.yaml without a fault, then once for each
point at which a fault, a race or an edit could matter, and checks every run.
Each finding comes with a plan that replays it, and a test.`,
		Example: "  racelab explore -f racelab.yaml\n  racelab explore --shard 2/4 --budget 10m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("shard") {
				if options.Shard, options.Shards, err = parseShard(shard); err != nil {
					return withUsage(cmd, err)
				}
			}
			options.Progress = cmd.ErrOrStderr()
			result, err := explore.Run(cmd.Context(), options)
			return conclude(cmd, options, result, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Config, "file", "f", "racelab.yaml", "the config")
	flags.StringVar(&shard, "shard", "", "run only share `I/N` of the plans, with I from 1 to N")
	flags.DurationVar(&options.Budget, "budget", 0, "stop the plans and their replays after this time, and count those that are left")
	flags.StringSliceVar(&options.Workloads, "workload", nil, "explore only these workloads")
	flags.StringSliceVar(&options.Patterns, "pattern", nil, "try only these patterns")
	flags.BoolVar(&options.Resume, "resume", false, "go on from the runs that have ended in the --out folder")
	flags.StringVar(&options.Since, "since", "", "run first what failed in the earlier search in this `folder`, and what has changed since")
	addLabFlags(cmd, &options, "racelab-out")
	return cmd
}

func addLabFlags(cmd *cobra.Command, options *explore.Options, out string) {
	flags := cmd.Flags()
	flags.StringVar(&options.Out, "out", out, "the `folder` for reports, histories and plans")
	flags.StringVar(&options.Runtime, "runtime", "", "where the servers run: auto, docker or process (default: RACELAB_RUNTIME, or auto)")
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "", "use the existing cluster in this `file` instead of starting one")
	flags.BoolVar(&options.Strict, "strict", false, "exit 1 for a warning too")
	flags.IntVar(&options.Lanes, "lanes", 0, "how many plans run at once (default: six for each core, up to 24; a quarter of that with real pods)")
}

func parseShard(text string) (shard, shards int, err error) {
	first, second, _ := strings.Cut(text, "/")
	shard, _ = strconv.Atoi(first)
	shards, _ = strconv.Atoi(second)
	if shard < 1 || shard > shards {
		return 0, 0, fmt.Errorf("--shard %q: write I/N with I from 1 to N, such as 2/4", text)
	}
	return shard, shards, nil
}

// conclude prints what an exploration or a replay gave, even if it was cut short.
func conclude(cmd *cobra.Command, options explore.Options, result explore.Result, err error) error {
	if result.Format == 0 {
		return err
	}
	stdout := cmd.OutOrStdout()
	text, totals := result.String(), ""
	if result.Coverage.Left.Plans > 0 { // How much is left is the last thing to be said.
		at := strings.LastIndex(strings.TrimSuffix(text, "\n"), "\n") + 1
		text, totals = text[:at], text[at:]
	}
	fmt.Fprint(stdout, text)
	reports.Annotate(stdout, result.Results)
	if options.Out != "" {
		fmt.Fprintln(stdout, "report:", filepath.Join(options.Out, "index.html"))
	}
	fmt.Fprint(stdout, totals)
	status := exitFor(result.Results, options.Strict)
	if !errors.Is(status, exitViolated) {
		return cmp.Or(err, status)
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "racelab:", terminal.Printable(err.Error()))
	}
	return status
}
