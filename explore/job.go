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

	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/perform"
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
	// tasks has one for each config, and so for each set of servers. Only a folder of plans has several.
	tasks []judge.Policy
	// fingerprint is set for an exploration that a later one may resume.
	fingerprint ledger.Fingerprint
	// inputs are the files that it reads, and that may lie in the output folder.
	inputs []string
	// finish, if set, has the last word on the result.
	finish func(*Result)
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
		if err := cmp.Or(o.validate(), trial.CheckInput(t.Config, servers)); err != nil {
			return Result{}, err
		}
		names = append(names, workloadNames(t.Config)...)
	}
	scratch, err := rundir.Create()
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	out := cmp.Or(o.Out, filepath.Join(scratch.Path, "out"))
	folder, runs, err := j.claim(ctx, out, names)
	defer func() { err = errors.Join(err, folder.Release()) }()
	if err != nil {
		return Result{}, err
	}
	servers.LogDir = filepath.Join(out, "_logs")

	result, homes := Result{isStrict: o.Strict}, map[string]*ledger.Record{}
	for _, t := range j.tasks {
		if err = (task{t, o, out, runs}).run(ctx, &result, homes, servers); err != nil {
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
		err = errors.Join(err, runs.Arrange(homes), reports.Write(out, result.Results))
	}
	return result, errors.Join(err, context.Cause(ctx))
}

// claim takes the output folder, and returns its ledger. That is empty unless the job resumes.
func (j job) claim(ctx context.Context, out string, names []string) (*output.Folder, *ledger.Ledger, error) {
	options := output.Options{Names: names, Inputs: j.inputs}
	if j.options.Resume {
		if hasRuns, err := j.fingerprint.Check(out); err != nil {
			return nil, nil, err
		} else if hasRuns {
			options.Keep = func(name string) bool { return ledger.IsKept(out, name) }
		}
	}
	folder, err := output.ClaimWith(ctx, out, options)
	switch {
	case err != nil:
		return nil, nil, err
	case options.Keep != nil:
		runs, err := ledger.Open(ctx, out)
		if err == nil && j.options.Progress != nil {
			fmt.Fprintf(j.options.Progress, "going on from %d runs that had ended\n", runs.Len())
		}
		return folder, runs, err
	case j.fingerprint != nil:
		err = j.fingerprint.Write(out)
		if program := j.tasks[0].Config.Operator.Covered; err == nil && program != nil {
			err = ledger.WriteFunctions(out, program.Functions)
		}
	}
	return folder, ledger.New(out), err
}

// task is the work that shares a config.
type task struct {
	judge.Policy
	options Options
	out     string
	runs    *ledger.Ledger
}

// run opens the servers, and adds what the search gives to the result. homes gets the run that stands for each scenario.
func (t task) run(ctx context.Context, result *Result, homes map[string]*ledger.Record, servers trial.Options) (err error) {
	runner, err := trial.NewRunner(ctx, t.Config, servers)
	defer func() { err = errors.Join(err, runner.Close(ctx)) }()
	if err != nil {
		return err
	}
	began, x, j := time.Now(), reporter{t, runner}, judge.New(t.Policy, t.runs)
	options := search.Options{Budget: t.options.Budget, Progress: t.options.Progress}
	if t.Replays == nil { // The result of a replay follows at once.
		options.Confirmed = x.confirmed
	}
	working, stop := runner.Context(ctx)
	defer stop()
	report, err := search.Run(working, j, t.runs, perform.New(t.Config, runner, options.Progress), options)
	coverage, death, cut := j.Coverage(), runner.Err(), ledger.ErrCut.Error()
	coverage.Left = report.Left
	switch {
	case death != nil: // Whatever else went wrong follows from it.
		headline, _, _ := strings.Cut(death.Error(), ";")
		report.Problems, cut = []reports.Problem{{Summary: headline}}, "the search ended early"
	case ctx.Err() != nil || err != nil:
		cut = "the search ended early"
		report.Problems = append(report.Problems, reports.Problem{Summary: cut, Remedy: t.howToGoOn()})
	}
	for _, e := range report.Entries {
		if e.IsPending() {
			e.Reason, result.isPart = cut, true
		}
		if e.Record != nil {
			homes[e.ID] = e.Record
		}
	}
	err = errors.Join(death, err, x.addTo(result, report))
	if death == nil {
		coverage.Notes = append(coverage.Notes, runner.NetworkNotes(result.Passed())...)
		coverage.Notes = append(coverage.Notes, runner.PodNotes()...)
	}
	result.Coverage.Add(coverage, false)
	result.Elapsed += time.Since(began)
	return err
}

func (t task) howToGoOn() string {
	if t.Replays != nil || t.options.Out == "" {
		return ""
	}
	return "To go on from the runs that have ended, add --resume."
}

func (o Options) validate() error {
	switch {
	case o.Shards < 0 || o.Shards > 0 && (o.Shard < 1 || o.Shard > o.Shards):
		return fmt.Errorf("there is no shard %d of %d; they count from 1", o.Shard, o.Shards)
	case o.Resume && o.Out == "":
		return errors.New("to resume takes an output folder")
	case o.Lanes < 0 || o.Budget < 0:
		return errors.New("neither the lanes nor the budget can be negative")
	}
	return nil
}
