// Package rundir owns the temporary folder of a run, and tells live runs from
// dead ones. A run holds a lock on its folder, which the kernel drops however
// the run ends, so no process id has to be trusted.
package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/gofrs/flock"
)

const prefix = "racelab-run-"

var folderName = regexp.MustCompile(`^` + prefix + `\d+$`)

// Dir is a locked temporary folder.
type Dir struct {
	Path string
	lock *flock.Flock
	// dismiss, if set, ends the janitor.
	dismiss func()
}

// Create makes a folder and holds it until Remove, or until this process ends. It then goes by itself.
func Create() (*Dir, error) {
	for {
		path, err := os.MkdirTemp("", prefix)
		if err != nil {
			return nil, fmt.Errorf("create the run's temporary folder: %w", err)
		}
		dir, err := lockDir(path)
		if errors.Is(err, errLocked) || errors.Is(err, fs.ErrNotExist) {
			continue // A sweep took the folder before it was locked.
		}
		if err != nil {
			return nil, errors.Join(err, os.Remove(path))
		}
		// Postgres runs as another user, and must reach its folder inside.
		if err := os.Chmod(path, 0o711); err != nil {
			return nil, errors.Join(err, dir.Remove())
		}
		dir.dismiss = startJanitor(path)
		return dir, nil
	}
}

var errLocked = errors.New("another run holds the folder")

func lockDir(path string) (*Dir, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errLocked)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Remove deletes the folder and all in it.
func (d *Dir) Remove() error {
	if d.dismiss != nil {
		defer d.dismiss()
	}
	return errors.Join(RemoveAll(d.Path), d.lock.Close())
}

// RemoveAll is os.RemoveAll, even if a program has left read-only folders there.
func RemoveAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	// What cannot be opened up shows in the second attempt.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}

// Dead reports whether the run that made the folder at path has certainly ended.
func Dead(path string) bool {
	dir, err := lockDir(path)
	if err == nil {
		_ = dir.lock.Close()
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// Sweep removes this user's folders of dead runs, and returns their paths.
func Sweep() ([]string, error) {
	entries, err := os.ReadDir(os.TempDir())
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, entry := range entries {
		if !folderName.MatchString(entry.Name()) {
			continue
		}
		dir, lockErr := lockDir(filepath.Join(os.TempDir(), entry.Name()))
		if lockErr != nil {
			continue
		}
		if removeErr := dir.Remove(); removeErr != nil {
			err = errors.Join(err, removeErr)
			continue
		}
		removed = append(removed, dir.Path)
	}
	return removed, err
}
