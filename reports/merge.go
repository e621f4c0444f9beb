package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is an output folder with its results.
type Folder struct {
	Dir     string
	Results Results
}

// sourced is a scenario with the folder that holds its files.
type sourced struct {
	Scenario
	dir string
}

// Merge copies the folders' histories, logs and plans into out, and writes the
// reports of them all there. The order of the folders does not matter. A folder
// that is out itself has its reports written again, and must be the only one.
func Merge(ctx context.Context, out string, folders ...Folder) (Results, error) {
	if err := checkDistinct(out, folders); err != nil {
		return Results{}, err
	}
	merged, scenarios := combine(folders)
	taken, runs := map[string]bool{}, map[string]int{}
	for _, s := range scenarios {
		if err := context.Cause(ctx); err != nil {
			return Results{}, err
		}
		if !sameFile(s.dir, out) {
			if err := s.copyTo(out, taken); err != nil {
				return Results{}, fmt.Errorf("copy %s from %s: %w", s.ID, s.dir, err)
			}
		}
		if runs[s.ID]++; runs[s.ID] > 1 {
			s.Run = runs[s.ID]
		}
		merged.Scenarios = append(merged.Scenarios, s.Scenario)
	}
	merged.Scenarios = arranged(merged.Scenarios)
	return merged, Write(out, merged)
}

func checkDistinct(out string, folders []Folder) error {
	for i, folder := range folders {
		if sameFile(folder.Dir, out) && len(folders) > 1 {
			return fmt.Errorf("%s is both merged and written, which would replace its results; choose another folder to write", out)
		}
		if slices.ContainsFunc(folders[:i], func(earlier Folder) bool { return sameFile(earlier.Dir, folder.Dir) }) {
			return fmt.Errorf("%s is named twice", folder.Dir)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// combine returns the merged results with no scenarios yet, and the scenarios
// in an order that depends on them alone.
func combine(folders []Folder) (Results, []sourced) {
	merged := Results{Format: Format}
	var scenarios []sourced
	var runtimes []string
	var seeds []int64
	for _, folder := range folders {
		runtimes = append(runtimes, strings.Split(folder.Results.Runtime, "+")...)
		seeds = append(append(seeds, folder.Results.Seed), folder.Results.Seeds...)
		for _, s := range folder.Results.Scenarios {
			s.Runtime, s.Seed = cmp.Or(s.Runtime, folder.Results.Runtime), cmp.Or(s.Seed, folder.Results.Seed)
			scenarios = append(scenarios, sourced{s, folder.Dir})
		}
	}
	slices.Sort(runtimes)
	slices.Sort(seeds)
	merged.Runtime = strings.Join(slices.Compact(runtimes), "+")
	if seeds = slices.Compact(seeds); len(seeds) > 0 {
		merged.Seed = seeds[0]
	}
	if len(seeds) > 1 {
		merged.Seeds = seeds
	}
	slices.SortStableFunc(scenarios, func(a, b sourced) int {
		return cmp.Or(compareIDs(a.ID, b.ID), strings.Compare(a.Runtime, b.Runtime), strings.Compare(a.dir, b.dir), a.Run-b.Run)
	})
	return merged, scenarios
}

// compareIDs puts plan 2 before plan 10.
func compareIDs(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}

// copyTo copies the scenario's files, and points it at the copies.
func (s *sourced) copyTo(out string, taken map[string]bool) error {
	from, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer from.Close()
	if s.History != "" {
		logs, err := logsBeside(from, s.History)
		if err != nil {
			return err
		}
		target := freePath(s.History, taken)
		for _, name := range append(logs, s.History) {
			if err := copyFile(from, name, filepath.Join(out, path.Dir(target), path.Base(name))); err != nil {
				return err
			}
		}
		s.History = target
	}
	if s.Plan == "" {
		return nil
	}
	source := s.Plan
	s.Plan = freePath(source, taken)
	return copyFile(from, source, filepath.Join(out, s.Plan))
}

// freePath returns name or, if another run has it, the same file in a numbered
// folder.
func freePath(name string, taken map[string]bool) string {
	free := path.Clean(name)
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s~%d/%s", strings.TrimPrefix(path.Dir(name), "."), n, path.Base(name))
	}
	taken[free] = true
	return free
}

// copyFile passes over a file that a crashed run never wrote. The scenario's
// page says that it is missing.
func copyFile(from *os.Root, name, to string) error {
	source, err := from.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer source.Close()
	return replaceFile(to, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// logsBeside lists the logs in a history's folder.
func logsBeside(root *os.Root, history string) ([]string, error) {
	entries, err := fs.ReadDir(root.FS(), path.Dir(history))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var logs []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".log") {
			logs = append(logs, path.Join(path.Dir(history), entry.Name()))
		}
	}
	return logs, nil
}
