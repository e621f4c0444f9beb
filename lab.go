package racelab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/invariants"
)

// Options configure a lab. The zero value works.
type Options struct {
	// Name is the scenario's id in the history.
	Name string
	// Subject tells readers what is under test.
	Subject string
	Seed    int64
	// Dir keeps history.jsonl and the servers' logs. If it is empty, they go to
	// a temporary folder that Close removes.
	Dir string
	// Host lets labs share toxiproxy, an API server and Postgres. If it is nil,
	// the lab has a host of its own, on the runtime in Runtime or else in
	// RACELAB_RUNTIME, with its build progress in Progress.
	Host     *fixtures.Host
	Runtime  string
	Progress io.Writer
}

// Lab is one scenario: its servers, its faults and its history.
type Lab struct {
	*fixtures.Site

	file    *os.File
	ownHost *fixtures.Host
	ownDir  *rundir.Dir

	mu       sync.Mutex
	required []invariants.Invariant
	// late names the invariants that came after the history's end.
	late     []string
	close    sync.Once
	closeErr error
}

// Start returns an empty lab. ctx bounds the start alone.
func Start(ctx context.Context, options Options) (*Lab, error) {
	l := &Lab{}
	if err := l.open(ctx, options); err != nil {
		return nil, errors.Join(err, l.Close(ctx))
	}
	return l, nil
}

func (l *Lab) open(ctx context.Context, options Options) (err error) {
	if options.Host == nil {
		runtime := cmp.Or(options.Runtime, os.Getenv("RACELAB_RUNTIME"))
		if l.ownHost, err = fixtures.NewHost(ctx, fixtures.HostOptions{Runtime: runtime, Progress: options.Progress}); err != nil {
			return err
		}
		options.Host = l.ownHost
	}
	if options.Dir == "" {
		if l.ownDir, err = rundir.Create(); err != nil {
			return err
		}
		options.Dir = l.ownDir.Path
	}
	if err := os.MkdirAll(options.Dir, 0o750); err != nil {
		return err
	}
	if l.file, err = os.Create(filepath.Join(options.Dir, "history.jsonl")); err != nil {
		return err
	}
	recorder := history.NewRecorder(newLineBuffer(l.file), history.Header{
		Scenario: cmp.Or(options.Name, "lab"), Subject: options.Subject, Seed: options.Seed, Runtime: options.Host.Runtime(),
	})
	if l.Site, err = options.Host.NewSite(recorder, options.Dir); err != nil {
		return errors.Join(err, recorder.Finish(history.End{Error: err.Error()}))
	}
	return nil
}

// HistoryPath returns the file that the history is written to.
func (l *Lab) HistoryPath() string { return l.file.Name() }

// Require declares invariants that Check will judge.
func (l *Lab) Require(required ...invariants.Invariant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, invariant := range required {
		isSame := func(other invariants.Invariant) bool { return reflect.DeepEqual(other, invariant) }
		switch recorded := l.Recorder.Add(invariants.Declare(invariant)) != 0; {
		case recorded:
			l.required = append(l.required, invariant)
		case !slices.ContainsFunc(l.required, isSame):
			l.late = append(l.late, invariant.Name())
		}
	}
}

// Step records a line of the scenario's story, for the report.
func (l *Lab) Step(text string) { l.Recorder.Note(history.Step, text) }

// Check heals the network, reads the stores once more, ends the history and
// judges it, with any further invariants. If the lab has failed, the verdict is
// "error", and the cause is returned too.
//
// A second Check gives the same verdict. If it brings a new invariant it is an
// error, since a verdict comes from the history, which has ended.
func (l *Lab) Check(ctx context.Context, further ...invariants.Invariant) (invariants.Judgement, error) {
	l.Require(further...)
	err := l.Err()
	if err == nil {
		err = l.Network.Heal(ctx)
	}
	if err == nil {
		err = l.Snapshot(ctx)
	}
	if err = cmp.Or(l.Err(), err); err != nil {
		return l.Abort(ctx, err), err
	}
	judgement := l.finish(ctx, history.End{})
	if judgement.Verdict == invariants.Error {
		return judgement, errors.New(judgement.Reason)
	}
	return judgement, nil
}

// Abort ends the history of a scenario that could not go on. The verdict is "error".
func (l *Lab) Abort(ctx context.Context, cause error) invariants.Judgement {
	return l.finish(ctx, history.End{Error: cause.Error()})
}

// Skip ends the history of a scenario that does not apply. The verdict is "skipped".
func (l *Lab) Skip(ctx context.Context, reason string) invariants.Judgement {
	return l.finish(ctx, history.End{Skipped: reason})
}

// finish judges the history as it was stored, so that a later check of the file
// cannot differ.
func (l *Lab) finish(ctx context.Context, end history.End) (judgement invariants.Judgement) {
	// A panic here would come again from Abort, in a clean-up that has yet to call Close.
	defer func() {
		if problem := recover(); problem != nil {
			judgement = invariants.Judgement{Verdict: invariants.Error, Reason: fmt.Sprintf("an invariant panicked: %v\n%s", problem, debug.Stack())}
		}
	}()
	err := l.Recorder.Finish(end)
	var stored *history.History
	if err == nil {
		stored, err = history.Load(l.HistoryPath())
	}
	if err != nil {
		return invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.late) > 0 {
		return invariants.Judgement{Verdict: invariants.Error, Reason: fmt.Sprintf(
			"the history had ended when %s was required: pass every invariant to the first Check", strings.Join(l.late, ", "))}
	}
	return invariants.Judge(ctx, stored, slices.Clone(l.required)...)
}

// Close ends all that the lab started, even if ctx has ended. It may be called
// more than once.
func (l *Lab) Close(ctx context.Context) error {
	l.close.Do(func() {
		var errs []error
		if l.Site != nil {
			// A failed write has been reported by Check.
			_ = l.Recorder.Finish(history.End{Error: fmt.Sprint(cmp.Or(l.Err(), errors.New("the lab was closed before it was checked")))})
			errs = append(errs, l.Site.Close(ctx))
		}
		if l.file != nil {
			errs = append(errs, l.file.Close())
		}
		if l.ownHost != nil {
			errs = append(errs, l.ownHost.Close(ctx))
		}
		if l.ownDir != nil {
			errs = append(errs, l.ownDir.Remove())
		}
		l.closeErr = errors.Join(errs...)
	})
	return l.closeErr
}
