package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/output"
)

var functionsFile = path.Join(output.RunsDir, "functions.json")

// WriteFunctions stores, in an output folder that has its fingerprint, those that its records' spots begin with.
func WriteFunctions(top string, functions []reach.Function) error {
	if len(functions) == 0 {
		return nil
	}
	file := filepath.Join(top, functionsFile)
	return renameio.WriteFile(file, append(history.ValueOf(functions), '\n'), 0o644, renameio.WithTempDir(filepath.Dir(file)))
}

// Earlier is what a search has left in its output folder, but for the histories and their judgements.
type Earlier struct {
	Records []Record
	// Functions is empty unless the operator was built with -cover.
	Functions []reach.Function
}

// ReadEarlier changes nothing in the folder.
func ReadEarlier(top string) (e Earlier, _ error) {
	names, err := fs.Glob(os.DirFS(top), "*/*/*/"+recordFile)
	if err != nil {
		return e, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, output.ReplayDir+"/") {
			continue
		}
		var r Record
		if err := readJSON(filepath.Join(top, name), &r); err != nil {
			return e, err
		}
		e.Records = append(e.Records, r)
	}
	if err := readJSON(filepath.Join(top, functionsFile), &e.Functions); !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	return e, nil
}

func readJSON[T Record | []reach.Function](file string, into *T) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}
