// Package explore finds the bugs in an unmodified operator.
//
// [Run] reads a racelab.yaml, and runs each workload a few times without a
// fault. From those runs it learns what the operator reads, writes and watches, and
// what the stores should hold after each step. It then runs one plan for each point
// at which a fault, a race or an edit could matter, and checks every run.
//
// For example, an operator creates a Secret and then a Service. One plan kills it
// between the two. If the restarted operator sees the Secret and stops there, the
// Service is missing after that step, and the plan is a finding. [Replay] runs it
// again, and fails until the operator is fixed.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/reports"
)

// Options configure an exploration. The zero value explores ./racelab.yaml.
type Options struct {
	// Config is the path of racelab.yaml. For a replay, empty means the plan's own.
	Config string
	// Out keeps the reports, histories and plans. If it is empty, nothing is kept.
	Out string
	// Runtime is "docker", "process" or "auto". Empty means RACELAB_RUNTIME, or auto.
	Runtime string
	// Kubeconfig names an existing cluster to use instead of racelab's own.
	Kubeconfig string
	// Workloads, if set, picks some of the config's. Patterns, if set, replaces its list.
	Workloads, Patterns []string
	// Shard, from 1 to Shards, picks a share of the plans.
	Shard, Shards int
	// Budget bounds the plans and their replays. Zero is no limit.
	Budget time.Duration
	// Lanes is how many plans run at once. Zero suits the machine.
	Lanes int
	// Resume goes on from the runs that have ended in Out. It fails if the config or a program has changed since.
	Resume bool
	// Since names the output folder of an earlier search, which may be Out. The plans that failed
	// there run first, and then those that entered code which has changed. It bears only on the order.
	Since string
	// Strict makes a warning count as a finding.
	Strict bool
	// Progress receives a line now and then.
	Progress io.Writer
}

const defaultConfig = "racelab.yaml"

// Run explores the operator. A finding is no error: see [Result.Findings] and
// [Result.Passed]. If ctx ends, the result holds what was done by then.
func Run(ctx context.Context, options Options) (Result, error) {
	c, err := config.Load(ctx, cmp.Or(options.Config, defaultConfig), options.Progress)
	if err != nil {
		return Result{}, err
	}
	j := job{options: options}
	if options.Out != "" {
		j.fingerprint = fingerprintOf(ctx, c, options)
	}
	patterns, err := narrow(c, options)
	if err != nil {
		return Result{}, err
	}
	since, err := readSince(c, options)
	if err != nil {
		return Result{}, err
	}
	j.tasks = []judge.Policy{{Config: c, Patterns: patterns, Shard: options.Shard, Shards: options.Shards, Since: since}}
	j.finish = func(r *Result) {
		r.Unseen = unseen(c, r.Results.Findings)
		r.isPart = r.isPart || options.Shards > 1 || len(options.Workloads)+len(options.Patterns) > 0 || len(r.Problems) > 0
	}
	return j.run(ctx)
}

// readSince bears with a folder that has no results, as on a branch's first run in CI.
func readSince(c *config.Config, options Options) (judge.Since, error) {
	if options.Since == "" {
		return judge.Since{}, nil
	}
	results, err := reports.Load(options.Since)
	if errors.Is(err, fs.ErrNotExist) {
		if options.Progress != nil {
			fmt.Fprintf(options.Progress, "%q has no results of an earlier search, so the plans run in the usual order\n", options.Since)
		}
		return judge.Since{}, nil
	} else if err != nil {
		return judge.Since{}, err
	}
	earlier, err := ledger.ReadEarlier(options.Since)
	return judge.NewSince(results, earlier, c.Operator.Covered), err
}

// narrow leaves the config the workloads that the options name, and returns the patterns to try.
func narrow(c *config.Config, options Options) (pattern.Selection, error) {
	known := workloadNames(c)
	for _, word := range options.Workloads {
		if !slices.Contains(known, word) {
			return pattern.Selection{}, fmt.Errorf("unknown workload %q; %s", word, yamlfile.Suggest(word, known))
		}
	}
	c.Workloads = slices.DeleteFunc(c.Workloads, func(w config.Workload) bool {
		return len(options.Workloads) > 0 && !slices.Contains(options.Workloads, w.Name)
	})
	patterns, err := pattern.Pick(c.Patterns)
	if err == nil && len(options.Patterns) > 0 {
		var names []config.Name
		for _, word := range options.Patterns {
			names = append(names, config.Name{Word: word})
		}
		patterns, err = pattern.Pick(names)
	}
	// No other namespace of a user's cluster is ours, and a database's data has one address.
	if options.Kubeconfig != "" || c.HasRealPods() {
		patterns = patterns.WithoutForeign()
	}
	return patterns, err
}

func workloadNames(c *config.Config) []string {
	var names []string
	for _, w := range c.Workloads {
		names = append(names, w.Name)
	}
	return names
}
