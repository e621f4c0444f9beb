// Package ledger keeps the runs of an exploration. A run is asked for by a [Request],
// and leaves a [Record], which nothing changes afterwards. On disk each is a folder
// with its history, its logs and run.json, which is written last.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/invariants"
)

const historyFile, recordFile = "history.jsonl", "run.json"

// Ledger is the runs so far. It is safe for concurrent use. The zero value keeps them in memory alone.
type Ledger struct {
	top string

	mu      sync.Mutex
	records map[string]*Record
	last    int
	// taken has the folders that hold a run, or have been given to one.
	taken map[string]bool
	// loaded are the records that still have their histories in memory.
	loaded []*Record
}

// New returns an empty ledger in an output folder.
func New(top string) *Ledger { return &Ledger{top: top} }

// Open returns the ledger that an earlier search left in an output folder. It removes
// the runs that were cut off or could not be made, so that they are asked for again.
func Open(ctx context.Context, top string) (*Ledger, error) {
	l := New(top)
	names, err := fs.Glob(os.DirFS(top), "*/*/*/"+recordFile)
	for _, name := range names {
		if err != nil || strings.HasPrefix(name, output.ReplayDir+"/") {
			continue
		}
		if err = l.reopen(ctx, filepath.Join(top, path.Dir(name))); err != nil {
			err = fmt.Errorf("%s: %w", filepath.Join(top, name), err)
		}
	}
	return l, errors.Join(err, context.Cause(ctx))
}

func (l *Ledger) reopen(ctx context.Context, dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil {
		return err
	}
	r := &Record{Dir: dir}
	if err := json.Unmarshal(data, r); err != nil {
		return err
	}
	if !r.Why.LeavesHistory() {
		r.Dir = ""
	} else if run, err := r.Run(); err == nil {
		r.Judgement = invariants.Judge(ctx, run.History)
	} else if errors.Is(err, fs.ErrNotExist) { // It never began, or the search was killed while it moved.
		r.Ended = Failed
	} else {
		return err
	}
	if !r.isFinal() {
		return Discard(dir)
	}
	l.note(r, dir)
	return nil
}

// IsKept reports whether a file, by its path in an output folder, belongs to a run that has ended.
func IsKept(top, name string) bool {
	if name == path.Join(output.RunsDir, fingerprintFile) || name == functionsFile {
		return true
	}
	_, err := os.Stat(filepath.Join(top, path.Dir(name), recordFile))
	return err == nil && isOfRun(path.Base(name))
}

func isOfRun(name string) bool {
	return name == historyFile || name == recordFile || path.Ext(name) == ".log"
}

// Discard removes the run in a folder, if there is one.
func Discard(dir string) error {
	err := eachFile(dir, func(name string) error { return os.Remove(filepath.Join(dir, name)) })
	_ = os.Remove(dir) // It stays if it holds more.
	return err
}

// eachFile visits the files of the run in a folder, run.json last.
func eachFile(dir string, visit func(name string) error) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, isRecord := range []bool{false, true} {
		for _, entry := range entries {
			if err == nil && isOfRun(entry.Name()) && (entry.Name() == recordFile) == isRecord {
				err = visit(entry.Name())
			}
		}
	}
	return err
}

func (l *Ledger) note(r *Record, dir string) {
	if l.records == nil {
		l.records = map[string]*Record{}
	}
	l.records[r.Key], l.last = r, max(l.last, r.Number)
	l.take(dir)
}

func (l *Ledger) take(dir string) {
	if l.taken == nil {
		l.taken = map[string]bool{}
	}
	l.taken[dir] = true
}

// Get returns the record of a request, or nil.
func (l *Ledger) Get(key string) *Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records[key]
}

// Len counts the records.
func (l *Ledger) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.records)
}

// DirFor gives a run its folder, or "" if the ledger is in memory.
func (l *Ledger) DirFor(r Request) string {
	if l.top == "" {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	dir := filepath.Join(l.top, r.ID)
	if !r.AtHome || l.taken[dir] {
		dir = l.aside(r.Why, r.Key)
	}
	l.take(dir)
	return dir
}

// aside is the folder of a run that stands for no scenario.
func (l *Ledger) aside(why Purpose, key string) string {
	return filepath.Join(l.top, output.RunsDir, string(why), key)
}

// Add stores the record of a request, whose run was made in dir. Of a run that was cut
// before it broke any check, nothing is kept.
func (l *Ledger) Add(ctx context.Context, request Request, dir string, r Record) error {
	r.Key, r.Why, r.ID = request.Key, request.Why, request.ID
	if r.History != nil {
		r.Dir, r.Judgement = dir, invariants.Judge(context.WithoutCancel(ctx), r.History)
	}
	if r.Reason != "" && r.Judgement.Verdict != invariants.Violated { // It may have failed after its history's end.
		r.Judgement.Verdict, r.Judgement.Reason = invariants.Error, r.Reason
	}
	if r.Ended == Cut && r.Judgement.Verdict != invariants.Violated {
		return Discard(dir)
	}
	l.mu.Lock()
	l.last++
	r.Number = l.last
	l.mu.Unlock()
	if err := r.write(dir); err != nil {
		return fmt.Errorf("store the run of %s: %w", request.ID, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.note(&r, dir)
	if r.Dir != "" {
		l.loaded = append(l.loaded, &r)
	}
	return nil
}

func (r *Record) write(dir string) error {
	if dir == "" || !r.HasHistory() && !r.isFinal() {
		return nil
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, recordFile), append(data, '\n'), 0o644, renameio.WithTempDir(dir))
}

// Unloader returns a function that leaves the histories so far to the disk. Nothing may
// read a record while that runs.
func (l *Ledger) Unloader() func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	loaded := l.loaded
	l.loaded = nil
	return func() {
		for _, r := range loaded {
			r.History = nil
		}
	}
}
