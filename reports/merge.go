package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/output"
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
//
// It removes what racelab wrote into out before. It fails, with nothing changed,
// if another run is writing there or if it would replace someone else's file.
func Merge(ctx context.Context, out string, folders ...Folder) (_ Results, err error) {
	if err := checkDistinct(out, folders); err != nil {
		return Results{}, err
	}
	files := copies{out: out, taken: map[string]bool{}, plans: map[[2]string]string{}}
	merged, err := files.arrange(folders)
	if err != nil {
		return Results{}, err
	}
	options := output.Options{Names: append(files.targets(), indexPage)}
	for _, s := range merged.Scenarios {
		if page := s.pagePath(); page != "" {
			options.Names = append(options.Names, page, porcupinePath(page))
		}
	}
	for _, folder := range folders {
		options.Inputs = append(options.Inputs, folder.Dir)
	}
	claimed, err := output.ClaimWith(ctx, out, options)
	if err != nil {
		return Results{}, err
	}
	defer func() { err = errors.Join(err, claimed.Release()) }()
	if err := files.make(ctx); err != nil {
		return Results{}, err
	}
	return merged, Write(out, merged)
}

// arrange returns the merged results, with the paths that the copies will have.
func (c *copies) arrange(folders []Folder) (Results, error) {
	for _, folder := range folders {
		if err := folder.Results.checkPaths(); err != nil {
			return Results{}, fmt.Errorf("%s: %w", folder.Dir, err)
		}
	}
	merged, scenarios := combine(folders)
	runs := map[string]int{}
	for _, s := range scenarios {
		var err error
		if s.History, err = c.addHistory(s.dir, s.History); err != nil {
			return Results{}, fmt.Errorf("copy %s from %s: %w", s.ID, s.dir, err)
		}
		s.Plan = c.addPlan(s.dir, s.Plan)
		runs[s.ID]++
		if runs[s.ID] > 1 {
			s.Run = runs[s.ID]
		}
		merged.Scenarios = append(merged.Scenarios, s.Scenario)
	}
	merged.Scenarios = arranged(merged.Scenarios)
	for _, folder := range slices.SortedFunc(slices.Values(folders), func(a, b Folder) int { return strings.Compare(a.Dir, b.Dir) }) {
		for _, f := range folder.Results.Findings {
			f.Plan = c.addPlan(folder.Dir, f.Plan)
			merged.Findings = append(merged.Findings, f)
		}
		merged.Unseen = append(merged.Unseen, folder.Results.Unseen...)
		merged.addProblems(folder.Results.Problems)
		merged.addShards(folder.Results.Shards)
		merged.Coverage.Add(folder.Results.Coverage, len(folder.Results.Shards) > 0)
	}
	merged.Problems = append(merged.missingShards(), merged.Problems...)
	merged.Findings = unite(merged.Findings, merged.Scenarios)
	merged.Unseen = stillUnseen(merged.Unseen, merged.Findings)
	return merged, nil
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
	seeds = slices.Compact(seeds)
	if len(seeds) > 0 {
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
