package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"github.com/google/renameio/v2"
)

const (
	recordFile   = ".racelab-files.json"
	recordFormat = 1
)

// checksums has an entry for each file, by its path under the folder.
type checksums map[string]string

// record says which files of a folder are racelab's.
type record struct {
	Format int `json:"racelabFiles"`
	// Open marks a run that has not ended. It may have written more under Names.
	Open  bool      `json:"open,omitempty"`
	Names claimed   `json:"names,omitempty"`
	Files checksums `json:"files"`
}

// readRecord returns nil if dir has no record.
func readRecord(dir string) (*record, error) {
	path := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Format != recordFormat {
		return nil, fmt.Errorf("%s is no list of files that this racelab can read; move it, or choose another output folder", path)
	}
	return &r, nil
}

func (r record) write(root *os.Root) error {
	r.Format = recordFormat
	data, err := json.MarshalIndent(r, "", " ")
	if err == nil {
		err = renameio.WriteFile(recordFile, append(data, '\n'), 0o644, renameio.WithRoot(root))
	}
	if err != nil {
		return fmt.Errorf("write to %s: %w", root.Name(), err)
	}
	return nil
}

// checksum goes by content, since a copied or unpacked folder has other times.
func (f *Folder) checksum(name string) (string, error) {
	file, err := f.root.Open(name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.root.Name(), err)
	}
	defer file.Close()
	hash := xxhash.New()
	size, err := io.Copy(hash, file)
	return fmt.Sprintf("%d:%016x", size, hash.Sum64()), err
}

// ownFiles returns the files that earlier runs wrote, and that nobody has changed since.
func (f *Folder) ownFiles(names claimed) (checksums, error) {
	r, err := readRecord(f.root.Name())
	if err != nil {
		return nil, err
	}
	var found []string
	own := checksums{}
	if r == nil {
		found = f.ofUnrecordedRun(names)
	} else {
		own = f.unchanged(r.Files)
		if r.Open {
			found, err = f.ofKilledRun(r.Names)
		}
	}
	for _, name := range found {
		if err == nil {
			own[name], err = f.checksum(name)
		}
	}
	return own, err
}

func (f *Folder) unchanged(files checksums) checksums {
	same := checksums{}
	for name, then := range files {
		if f.regular(name) == nil {
			continue
		}
		if now, err := f.checksum(name); err == nil && now == then {
			same[name] = now
		}
	}
	return same
}
