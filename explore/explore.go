// Package explore finds the races in an unmodified operator.
//
// [Run] reads a racelab.yaml, and runs each workload a few times without a
// fault. From those runs it learns what the operator writes and watches, and what
// the stores should hold after each step. It then runs one plan for each point at
// which a single fault could matter, and compares.
//
// For example, an operator creates a Secret and then a Service. One plan kills it
// between the two. If the restarted operator sees the Secret and stops there, the
// Service is missing after that step, and the plan is a finding. [Replay] runs it
// again, and fails until the operator is fixed.
//
// No plan has two faults, and none faults the operator's own start.
package explore

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/config"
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
	// Budget is the time after which no further plan starts. Zero is no limit.
	Budget time.Duration
	// Lanes is how many plans run at once. Zero suits the machine.
	Lanes int
	// Progress receives a line now and then.
	Progress io.Writer
}

const defaultConfig = "racelab.yaml"

// Run explores the operator. A finding is no error: see [Result.Findings] and
// [Result.Passed]. If ctx ends, the result holds what was done by then.
func Run(ctx context.Context, options Options) (Result, error) {
	c, err := config.Load(cmp.Or(options.Config, defaultConfig))
	if err == nil {
		err = narrow(c, options)
	}
	if err != nil {
		return Result{}, err
	}
	return conduct(ctx, c, options, func(x *explorer) []survey {
		return inParallel(len(c.Workloads), func(i int) survey { return x.explore(ctx, c.Workloads[i]) })
	})
}

func narrow(c *config.Config, options Options) (err error) {
	if c.Workloads, err = pick("workload", options.Workloads, c.Workloads, func(w config.Workload) string { return w.Name }); err != nil {
		return err
	}
	if len(options.Patterns) > 0 {
		c.Patterns, err = pick("pattern", options.Patterns, config.Patterns(), func(p config.Pattern) string { return string(p) })
	}
	return err
}

func pick[T any](what string, wanted []string, all []T, name func(T) string) ([]T, error) {
	var names []string
	for _, item := range all {
		names = append(names, name(item))
	}
	for _, word := range wanted {
		if !slices.Contains(names, word) {
			return nil, fmt.Errorf("unknown %s %q; %s", what, word, yamlfile.Suggest(word, names))
		}
	}
	return slices.DeleteFunc(all, func(item T) bool { return len(wanted) > 0 && !slices.Contains(wanted, name(item)) }), nil
}

// Replay runs the plan in a file against the operator as it is now, with a fresh
// reference. If the plan's fault no longer fires, as when a fix removed that
// write, it explores the plan's pattern on the plan's steps instead.
func Replay(ctx context.Context, path string, options Options) (Result, error) {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	if err != nil {
		return Result{}, err
	}
	return replayData(ctx, path, data, options)
}

// ReplayText is [Replay] for a plan that a test holds as text. Its config is
// looked for from the working folder upwards.
func ReplayText(ctx context.Context, plan string, options Options) (Result, error) {
	return replayData(ctx, "plan", []byte(plan), options)
}

func replayData(ctx context.Context, path string, data []byte, options Options) (Result, error) {
	plan, err := config.ParsePlan(path, data)
	if err == nil && options.Config == "" {
		options.Config, err = plan.FindConfig()
	}
	if err != nil {
		return Result{}, err
	}
	c, err := config.Load(options.Config)
	if err != nil {
		return Result{}, err
	}
	if store := plan.Fault.Store; store != "" && !slices.Contains(storesOf(c), store) {
		return Result{}, plan.Fault.Place.Errorf("the fault is on %s, which %s does not use", store, options.Config)
	}
	if err := c.CheckSteps(plan.Steps); err != nil {
		return Result{}, err
	}
	c.Workloads = []config.Workload{{Name: plan.Workload, Steps: plan.Steps}}
	return conduct(ctx, c, options, func(x *explorer) []survey { return []survey{x.replay(ctx, plan)} })
}
