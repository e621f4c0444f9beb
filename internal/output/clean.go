package output

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Clean removes racelab's files from dir and from the output folders below it,
// and then the folders that are empty. It returns how many files it removed.
// The folder of a live run is left alone.
func Clean(ctx context.Context, dir string) (removed int, err error) {
	f, err := open(ctx, dir, nil)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrBusy) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	own, err := f.ownFiles(claimed{"."})
	if err != nil {
		return 0, err
	}
	var bench struct{ Machine, Details json.RawMessage }
	if json.Unmarshal(f.read(benchFile, -1), &bench) == nil && bench.Machine != nil && bench.Details != nil {
		own[benchFile] = ""
	}
	if err := f.remove(own); err != nil {
		return 0, err
	}
	removed = len(own)
	if err := f.root.Remove(recordFile); err == nil {
		removed++
	}
	entries, err := fs.ReadDir(f.root.FS(), ".")
	for _, entry := range slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() || !f.isOutput(entry.Name()) }) {
		n, cleanErr := Clean(ctx, filepath.Join(dir, entry.Name()))
		removed, err = removed+n, errors.Join(err, cleanErr)
	}
	if info, statErr := os.Lstat(dir); statErr == nil && info.IsDir() && removed > 0 {
		_ = os.Remove(dir) // It stays if the user's files are in it.
	}
	return removed, err
}
