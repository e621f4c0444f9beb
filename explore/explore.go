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
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/input/yamlfile"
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
	// Workloads and Patterns, if set, narrow those of the config.
	Workloads, Patterns []string
	// Shard, from 1 to Shards, picks a share of the plans.
	Shard, Shards int
	// Budget bounds the plans and their replays. Zero is no limit.
	Budget time.Duration
	// Lanes is how many plans run at once. Zero suits the machine.
	Lanes int
	// Strict makes a warning count as a finding.
	Strict bool
	// Progress receives a line now and then.
	Progress io.Writer
}

const defaultConfig = "racelab.yaml"

// Run explores the operator. A finding is no error: see [Result.Findings] and
// [Result.Passed]. If ctx ends, the result holds what was done by then.
func Run(ctx context.Context, options Options) (Result, error) {
	c, err := config.LoadContext(ctx, cmp.Or(options.Config, defaultConfig), options.Progress)
	if err != nil {
		return Result{}, err
	}
	patterns, err := narrow(c, options)
	if err != nil {
		return Result{}, err
	}
	return job{config: c, options: options, patterns: patterns, work: (*search.Search).Explore}.run(ctx)
}

// narrow leaves the config the workloads that the options name, and returns the patterns to try.
func narrow(c *config.Config, options Options) ([]pattern.Pattern, error) {
	known := workloadNames(c)
	for _, word := range options.Workloads {
		if !slices.Contains(known, word) {
			return nil, fmt.Errorf("unknown workload %q; %s", word, yamlfile.Suggest(word, known))
		}
	}
	c.Workloads = slices.DeleteFunc(c.Workloads, func(w config.Workload) bool {
		return len(options.Workloads) > 0 && !slices.Contains(options.Workloads, w.Name)
	})
	patterns, err := pattern.Pick(c.Patterns)
	if err != nil || len(options.Patterns) == 0 {
		return patterns, err
	}
	var names []config.Name
	for _, word := range options.Patterns {
		names = append(names, config.Name{Word: word})
	}
	return pattern.Pick(names)
}

func workloadNames(c *config.Config) []string {
	var names []string
	for _, w := range c.Workloads {
		names = append(names, w.Name)
	}
	return names
}

// Replay runs the plan in a file against the operator as it is now, with a fresh
// reference. If the plan's fault no longer fires, as when a fix removed that
// write, it explores the plan's pattern on the plan's steps instead.
func Replay(ctx context.Context, path string, options Options) (Result, error) {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	if err != nil {
		return Result{}, err
	}
	return replay(ctx, path, data, job{options: options, inputs: []string{path}})
}

// ReplayText is [Replay] for a plan that a test holds as text. Its config is
// looked for from the working folder upwards.
func ReplayText(ctx context.Context, plan string, options Options) (Result, error) {
	return replay(ctx, "plan", []byte(plan), job{options: options})
}

func replay(ctx context.Context, path string, data []byte, j job) (Result, error) {
	p, err := plan.Parse(path, data)
	if err == nil && j.options.Config == "" {
		j.options.Config, err = p.FindConfig()
	}
	if err != nil {
		return Result{}, err
	}
	if j.config, err = config.LoadContext(ctx, j.options.Config, j.options.Progress); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(pattern.Validate(p, j.config), j.config.CheckSteps(p.Steps)); err != nil {
		return Result{}, err
	}
	j.config.Workloads = []config.Workload{{Name: p.Workload, Steps: p.Steps}}
	j.patterns = pattern.All()
	j.work = func(s *search.Search, ctx context.Context) search.Report { return s.Replay(ctx, p) }
	return j.run(ctx)
}
