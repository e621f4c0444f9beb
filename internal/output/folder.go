// Package output guards an output folder. It lets one run in at a time, removes
// what the run before wrote, and never touches a file that is someone else's.
//
// A record in the folder lists racelab's files with their checksums, so a file
// that the user adds or edits is theirs. Where the record is missing or a killed
// run left it open, racelab's files are told by what they hold.
package output

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy means that another run has the folder.
var ErrBusy = errors.New("another run is writing there; wait for it, or choose another output folder")

// Folder is an output folder that one run holds.
type Folder struct {
	root   *os.Root
	lock   *flock.Flock
	record record
}

// Options describe a run to [ClaimWith].
type Options struct {
	// Names are the paths under the folder that the run writes, besides the
	// reports and _logs. Each is a file, or a workload's or race's folder.
	// No names stand for any workload.
	Names []string
	// Inputs are files and folders that the run reads. What lies in them is not
	// removed, though the run may write racelab's own files there again.
	Inputs []string
	// Keep, if set, spares those of racelab's files, by their paths under the folder, that the run builds on.
	Keep func(name string) bool
	// Waiting, if set, is called once if another run has the folder, and the
	// claim then waits for that run instead of failing.
	Waiting func()
}

// Claim makes or takes over dir, locks it, and removes what an earlier run wrote.
// If the run could replace a file that is not racelab's, it removes nothing and
// names the file. For names, see [Options].
//
// Until [Folder.Release] the caller may write results.json, results.sarif,
// junit.xml, index.html and _logs/*/*.log, and in each NAME/PATTERN/N and below:
// history.*, *.log, run.json, later-checks.json, plan.yaml and *_test.go. It must not remove a whole folder,
// since the user's files of other names may lie in it.
func Claim(dir string, names ...string) (*Folder, error) {
	return ClaimWith(context.Background(), dir, Options{Names: names})
}

// ClaimWith is [Claim] for a run that may read from dir, or wait for it.
func ClaimWith(ctx context.Context, dir string, options Options) (*Folder, error) {
	names, err := cleanNames(options.Names)
	if err == nil {
		err = checkAncestors(dir)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return nil, err
	}
	f, err := open(ctx, dir, options.Waiting)
	if err != nil {
		return nil, err
	}
	if err := f.takeOver(names, options); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// open locks the folder itself, which leaves no file behind, and which the
// kernel undoes if the run is killed.
func open(ctx context.Context, dir string, waiting func()) (*Folder, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if err == nil && !locked && waiting != nil {
		waiting()
		locked, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err == nil && !locked {
		err = ErrBusy
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Folder{root: root, lock: lock}, nil
}

// checkAncestors refuses a folder that a run further up is writing into.
func checkAncestors(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for child, parent := dir, filepath.Dir(dir); parent != child; child, parent = parent, filepath.Dir(parent) {
		r, err := readRecord(parent)
		if err != nil || r == nil || !r.Open || !r.Names.reach(filepath.Base(child)) {
			continue
		}
		f, err := open(context.Background(), parent, nil)
		if err == nil {
			err = f.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) takeOver(names claimed, options Options) error {
	own, err := f.ownFiles(names)
	if err != nil {
		return err
	}
	if err := f.checkCollisions(names, own); err != nil {
		return err
	}
	// The record comes first, so that a kill during the removal disowns nothing.
	f.record = record{Open: true, Names: names, Files: own}
	if err := f.record.write(f.root); err != nil {
		return err
	}
	spared := f.within(options.Inputs)
	stale := maps.Clone(own)
	maps.DeleteFunc(stale, func(name, _ string) bool {
		return options.Keep != nil && options.Keep(name) ||
			slices.ContainsFunc(spared, func(s string) bool { return s == "." || s == name || strings.HasPrefix(name, s+"/") })
	})
	maps.DeleteFunc(own, func(name, _ string) bool { return stale[name] != "" })
	if err := f.remove(stale); err != nil {
		return err
	}
	return f.record.write(f.root)
}

// within returns those of the paths that lie in the folder, as paths under it.
func (f *Folder) within(paths []string) []string {
	top, err := f.root.Stat(".")
	if err != nil {
		return nil
	}
	var local []string
	for _, name := range paths {
		name, _ = filepath.Abs(name)
		if name, err = filepath.EvalSymlinks(name); err != nil {
			continue
		}
		for above, rest := name, "."; ; above, rest = filepath.Dir(above), path.Join(filepath.Base(above), rest) {
			if info, err := os.Stat(above); err == nil && os.SameFile(info, top) {
				local = append(local, rest)
			}
			if above == filepath.Dir(above) {
				break
			}
		}
	}
	return local
}

// remove deletes the files, and then the folders that this leaves empty.
func (f *Folder) remove(files checksums) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := f.root.Remove(name); err != nil {
			return fmt.Errorf("%s: %w", f.root.Name(), err)
		}
		dir := path.Dir(name)
		for dir != "." && f.root.Remove(dir) == nil {
			dir = path.Dir(dir)
		}
	}
	return nil
}

// Release records what this run wrote, and unlocks the folder. A second call, or
// one on nil, does nothing.
func (f *Folder) Release() error {
	if f == nil || f.root == nil {
		return nil
	}
	// Nothing foreign was at these places when the folder was claimed.
	err := f.walk(f.record.Names, func(name string, mode os.FileMode) (err error) {
		if mode.IsRegular() && f.record.Names.cover(name) {
			f.record.Files[name], err = f.checksum(name)
		}
		return err
	})
	if err == nil {
		err = record{Files: f.record.Files}.write(f.root)
	}
	return errors.Join(err, f.close())
}

func (f *Folder) close() error {
	root := f.root
	f.root = nil
	return errors.Join(root.Close(), f.lock.Close())
}

// path is how the user would name a file of the folder.
func (f *Folder) path(name string) string { return filepath.Join(f.root.Name(), name) }
