package reports

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write writes the reports into dir, where the scenarios' folders already are:
// results.json, junit.xml, index.html, and a page beside each history. If
// GITHUB_STEP_SUMMARY names a file, it appends a summary to that.
func Write(dir string, results Results) error {
	results.Format, results.Scenarios = Format, arranged(results.Scenarios)
	for _, s := range results.Scenarios {
		if err := s.checkPaths(); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	data, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "results.json"), append(data, '\n')); err != nil {
		return err
	}
	return errors.Join(writeJUnit(filepath.Join(dir, "junit.xml"), results), appendSummary(results), writeHTML(dir, results))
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
	file, err := os.Create(fmt.Sprintf("%s.%d.partial", path, os.Getpid()))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
