package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Load reads the results.json in dir.
func Load(dir string) (Results, error) {
	path := filepath.Join(dir, "results.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return Results{}, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var version struct{ Format int }
	var results Results
	err = json.Unmarshal(data, &version)
	switch {
	case err != nil:
	case version.Format < 1:
		err = errors.New("these are no racelab results: they name no format")
	case version.Format > Format:
		err = fmt.Errorf("results format %d is newer than format %d, which this racelab reads; upgrade racelab", version.Format, Format)
	default:
		err = json.Unmarshal(data, &results)
	}
	if err != nil {
		return Results{}, fmt.Errorf("%s: %w", path, err)
	}
	for i, s := range results.Scenarios {
		if err := s.validate(); err != nil {
			return Results{}, fmt.Errorf("%s: scenario %d (%s): %w", path, i+1, s.ID, err)
		}
	}
	for i, f := range results.Findings {
		if err := f.validate(); err != nil {
			return Results{}, fmt.Errorf("%s: finding %d (%s): %w", path, i+1, f.ID, err)
		}
	}
	if len(results.Problems) == 0 {
		results.Problems = nil
	}
	if len(results.Findings) == 0 {
		results.Findings = nil
	}
	return results, nil
}

func (s Scenario) validate() error {
	if !slices.Contains(verdicts, s.Verdict) {
		return fmt.Errorf("%q is no verdict", s.Verdict)
	}
	return checkLocal(s.History, s.Plan)
}

func (r Results) checkPaths() error {
	for _, s := range r.Scenarios {
		if err := checkLocal(s.History, s.Plan); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	for _, f := range r.Findings {
		if err := checkLocal(f.Plan); err != nil {
			return fmt.Errorf("finding %s: %w", f.ID, err)
		}
	}
	return nil
}

func checkLocal(names ...string) error {
	for _, name := range names {
		if name != "" && !filepath.IsLocal(name) {
			return fmt.Errorf("%q lies outside the output folder", name)
		}
	}
	return nil
}
