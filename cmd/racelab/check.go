package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/terminal"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func newCheckCommand() *cobra.Command {
	var out string
	var strict bool
	cmd := &cobra.Command{
		Use:   "check HISTORY",
		Short: "Judge a stored history again",
		Long: `Check judges a history by the invariants that it declares. No server runs.

HISTORY is a history.jsonl, or the folder that holds one. A history that a crash
cut off is read up to its last whole line, and is never held.`,
		Example: "  racelab check reports/out/allocator/stale-list/map-cas/history.jsonl",
		Args:    cobra.ExactArgs(1),
		PreRun:  favourMemory,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := args[0]
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, "history.jsonl")
			}
			s, err := judgeFile(cmd.Context(), path)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), terminal.Printable(fmt.Sprintf("%s\n%s: %d calls succeeded, and %d of %d faults fired; checked: %s\n",
				describeVerdict(s), s.ID, s.Calls.OK, s.Faults.Fired, s.Faults.Planned, strings.Join(s.Checked, ", "))))
			results := reports.Results{Seed: s.Seed, Runtime: s.Runtime, Scenarios: []reports.Scenario{s}}
			if out != "" {
				if _, err := reports.Merge(cmd.Context(), out, reports.Folder{Dir: filepath.Dir(path), Results: results}); err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), "report:", filepath.Join(out, "index.html"))
			}
			return exitFor(results, strict)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "also write a report of the history into this `folder`")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for a warning too")
	return cmd
}

func describeVerdict(s reports.Scenario) string {
	verdict := invariants.Judgement{Verdict: s.Verdict, Reason: s.Reason, Violations: s.Violations}
	lines := []string{verdict.String()}
	for _, warning := range s.Warnings {
		lines = append(lines, "warning: "+warning.String())
	}
	return strings.Join(append(lines, s.Observations...), "\n")
}

// favourMemory is for commands whose heap is nearly all one history. By default
// the collector would let it grow to twice that.
func favourMemory(*cobra.Command, []string) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}

func judgeFile(ctx context.Context, path string) (reports.Scenario, error) {
	h, err := history.Load(path)
	if err != nil {
		return reports.Scenario{}, err
	}
	later, err := ledger.ReadChecks(path)
	if err == nil {
		h, err = ledger.WithChecks(h, later)
	}
	if err != nil {
		return reports.Scenario{}, err
	}
	header := h.Header()
	s := reports.Scenario{
		ID: header.Scenario, Subject: header.Subject, Seed: header.Seed, Runtime: header.Runtime,
		Expect: invariants.Held, History: filepath.Base(path), Seconds: h.Events[len(h.Events)-1].At.Seconds(),
	}
	s.Record(invariants.Judge(ctx, h), h)
	return s, context.Cause(ctx)
}
