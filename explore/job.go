package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/reports"
)

// job is one call of Run or Replay.
type job struct {
	config   *config.Config
	options  Options
	patterns []pattern.Pattern
	// inputs are the files that it reads, and that may lie in the output folder.
	inputs []string
	work   func(*search.Search, context.Context) search.Report
}

// run opens the servers, does the work, and writes the reports, even if ctx ends half-way.
func (j job) run(ctx context.Context) (_ Result, err error) {
	o := j.options
	servers := trial.Options{Runtime: o.Runtime, Kubeconfig: o.Kubeconfig, Lanes: o.Lanes, Progress: o.Progress}
	if err := cmp.Or(o.validate(), trial.CheckInput(j.config, servers)); err != nil {
		return Result{}, err
	}
	scratch, err := rundir.Create()
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	out := cmp.Or(o.Out, filepath.Join(scratch.Path, "out"))
	folder, err := output.ClaimWith(ctx, out, output.Options{Names: workloadNames(j.config), Inputs: j.inputs})
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, folder.Release()) }()
	servers.LogDir = filepath.Join(out, "_logs")
	runner, err := trial.NewRunner(ctx, j.config, servers)
	defer func() { err = errors.Join(err, runner.Close(ctx)) }()
	if err != nil {
		return Result{}, err
	}

	began := time.Now()
	report := j.work(search.New(j.config, runner, search.Options{
		Patterns: j.patterns, Out: out, Scratch: filepath.Join(scratch.Path, "runs"), Shard: o.Shard, Shards: o.Shards, Budget: o.Budget, Progress: o.Progress,
	}), ctx)
	result, err := reporter{j, out, runner}.resultOf(report)
	if result.Elapsed = time.Since(began); o.Out != "" {
		err = errors.Join(err, reports.Write(out, result.Results))
	}
	return result, errors.Join(err, context.Cause(ctx))
}

func (o Options) validate() error {
	switch {
	case o.Shards < 0 || o.Shards > 0 && (o.Shard < 1 || o.Shard > o.Shards):
		return fmt.Errorf("there is no shard %d of %d; they count from 1", o.Shard, o.Shards)
	case o.Lanes < 0 || o.Budget < 0:
		return errors.New("neither the lanes nor the budget can be negative")
	}
	return nil
}
