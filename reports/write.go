package reports

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write writes the reports into dir, where the scenarios' folders already are:
// results.json, junit.xml, index.html, and a page beside each history; and for an
// exploration, results.sarif. If GITHUB_STEP_SUMMARY names a file, it appends a summary to that.
func Write(dir string, results Results) error {
	results.Format, results.Scenarios, results.Findings = Format, arranged(results.Scenarios), errorsFirst(results.Findings)
	if results.explored() && results.Problems == nil {
		results.Problems = []Problem{}
	}
	if err := results.checkPaths(); err != nil {
		return err
	}
	data, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "results.json"), append(data, '\n')); err != nil {
		return err
	}
	if results.explored() || len(results.Scenarios) == 0 { // A shard may have had no plan.
		err = writeSARIF(filepath.Join(dir, "results.sarif"), results)
	}
	return errors.Join(err, writeJUnit(filepath.Join(dir, "junit.xml"), results), appendSummary(results), writeHTML(dir, results))
}

func writeFile(path string, data []byte) error {
	return replaceFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// replaceFile replaces a file in one step, so that no reader sees half of it.
func replaceFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // The error that led here says more.
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
