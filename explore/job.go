package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/reports"
)

const ballastBytes = 128 << 20

// job is one call of Run or Replay.
type job struct {
	options Options
	// tasks has more than one only for a folder of plans with several configs.
	tasks []task
	// inputs are the files that it reads, and that may lie in the output folder.
	inputs []string
	// finish, if set, has the last word on the result.
	finish func(*Result)
}

// task is the work that shares a config, and so its servers.
type task struct {
	config *config.Config
	work   func(context.Context, *trial.Runner, search.Options) search.Report
}

// run does the tasks, and writes the reports, even if ctx ends half-way, or a server dies.
func (j job) run(ctx context.Context) (_ Result, err error) {
	// The heap is small and its garbage plentiful. This memory is never touched, but
	// makes collections rarer, with no change to the settings of the caller's program.
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	ctx = logr.NewContext(ctx, logr.Discard()) // client-go would print the errors that it also returns.
	o := j.options
	servers := trial.Options{Runtime: o.Runtime, Kubeconfig: o.Kubeconfig, Lanes: o.Lanes, Progress: o.Progress}
	var names []string
	for _, t := range j.tasks {
		if err := cmp.Or(o.validate(), trial.CheckInput(t.config, servers)); err != nil {
			return Result{}, err
		}
		names = append(names, workloadNames(t.config)...)
	}
	scratch, err := rundir.Create()
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	out := cmp.Or(o.Out, filepath.Join(scratch.Path, "out"))
	folder, err := output.ClaimWith(ctx, out, output.Options{Names: names, Inputs: j.inputs})
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, folder.Release()) }()
	servers.LogDir = filepath.Join(out, "_logs")

	result := Result{Pruned: map[string]int{}}
	for _, t := range j.tasks {
		if err = t.run(ctx, &result, o, servers, search.Options{Out: out, Scratch: filepath.Join(scratch.Path, "runs")}); err != nil {
			break
		}
	}
	if result.Format == 0 {
		return Result{}, err
	}
	if j.finish != nil && err == nil && ctx.Err() == nil {
		j.finish(&result)
	}
	if o.Out != "" {
		err = errors.Join(err, reports.Write(out, result.Results))
	}
	return result, errors.Join(err, context.Cause(ctx))
}

// run opens the servers, and adds what the work gives to the result.
func (t task) run(ctx context.Context, result *Result, o Options, servers trial.Options, options search.Options) (err error) {
	runner, err := trial.NewRunner(ctx, t.config, servers)
	defer func() { err = errors.Join(err, runner.Close(ctx)) }()
	if err != nil {
		return err
	}
	began, x := time.Now(), reporter{t.config, o, options.Out, runner}
	options.Shard, options.Shards, options.Budget, options.Progress, options.Confirmed = o.Shard, o.Shards, o.Budget, o.Progress, x.confirmed
	working, stop := runner.Context(ctx)
	defer stop()
	report := t.work(working, runner, options)
	death := runner.Err()
	if death != nil { // Whatever else went wrong follows from it.
		headline, _, _ := strings.Cut(death.Error(), ";")
		report.Problems = []string{headline}
	}
	err = x.addTo(result, report)
	if death == nil {
		result.Notes = append(result.Notes, runner.NetworkNotes(result.Passed())...)
	}
	result.Elapsed += time.Since(began)
	return errors.Join(death, err)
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
