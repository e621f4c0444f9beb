package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func newReportCommand() *cobra.Command {
	var out string
	var asExpected, strict bool
	cmd := &cobra.Command{
		Use:   "report DIR... --out DIR",
		Short: "Merge output folders into one report",
		Long: `Report copies the scenarios of several output folders into one, and writes its
results.json, results.sarif, junit.xml and index.html. Findings with one id become
one. The order of the folders does not matter. A merge that lacks a shard exits 2.`,
		Example: "  racelab report shard-1 shard-2 --out merged",
		Args:    cobra.MinimumNArgs(1),
		PreRun:  favourMemory,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if out == "" {
				return withUsage(cmd, errors.New("--out must name the folder to write"))
			}
			folders := make([]reports.Folder, len(dirs))
			for i, dir := range dirs {
				results, err := reports.Load(dir)
				if err != nil {
					return err
				}
				folders[i] = reports.Folder{Dir: dir, Results: results}
			}
			merged, err := reports.Merge(cmd.Context(), out, folders...)
			if err != nil {
				return err
			}
			reports.Print(cmd.OutOrStdout(), merged)
			reports.Annotate(cmd.OutOrStdout(), merged)
			fmt.Fprintln(cmd.OutOrStdout(), "report:", filepath.Join(out, "index.html"))
			if !asExpected {
				for i := range merged.Scenarios {
					merged.Scenarios[i].Expect = invariants.Held
				}
			}
			return exitFor(merged, strict)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write (required)")
	cmd.Flags().BoolVar(&asExpected, "as-expected", false, "exit 0 if every scenario ended as expected, even in a violation")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for a warning too")
	return cmd
}
