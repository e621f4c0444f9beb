package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/output"
)

const fingerprintFile = "inputs.json"

// Fingerprint is what the runs of a ledger have in common.
type Fingerprint []Input

// Input is one thing that a run depends on, such as "the program ./bin/manager".
type Input struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// Write stores it in an output folder.
func (f Fingerprint) Write(top string) error {
	dir := filepath.Join(top, output.RunsDir)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, fingerprintFile), append(history.ValueOf(f), '\n'), 0o644, renameio.WithTempDir(dir))
}

// Check returns why the runs in an output folder say nothing of a search with this
// fingerprint, or nil. A folder with no runs fits any.
func (f Fingerprint) Check(top string) (hasRuns bool, _ error) {
	path := filepath.Join(top, output.RunsDir, fingerprintFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var stored Fingerprint
	if err := json.Unmarshal(data, &stored); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	for _, input := range slices.Concat(f, stored) {
		if !slices.Contains(f, input) || !slices.Contains(stored, input) {
			return true, fmt.Errorf("cannot resume in %s: %s has changed since its runs were made; start anew, without --resume", top, input.Name)
		}
	}
	return true, nil
}
