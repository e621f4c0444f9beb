package explore

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/output"
)

// Replay runs the plan in a file against the operator as it is now, with a fresh
// reference. If the plan's fault no longer fires, as when a fix removed that
// write, it explores the plan's pattern on the plan's steps instead.
//
// Given a folder, it runs each plan in and below it. The file's name then stands
// for the workload's in the ids.
func Replay(ctx context.Context, path string, options Options) (Result, error) {
	plans, err := readPlans(path, options.Out)
	if err != nil {
		return Result{}, err
	}
	j, err := replayJob(ctx, plans, options)
	if err != nil {
		return Result{}, err
	}
	for _, p := range plans {
		j.inputs = append(j.inputs, p.Place.File)
	}
	return j.run(ctx)
}

// ReplayText is [Replay] for a plan that a test holds as text. Its config is
// looked for from the working folder upwards. Since the test is to fail until the
// bug is fixed, no finding counts as known.
func ReplayText(ctx context.Context, text string, options Options) (Result, error) {
	p, err := plan.Parse("plan", []byte(text))
	if err != nil {
		return Result{}, err
	}
	j, err := replayJob(ctx, []plan.Plan{p}, options)
	if err != nil {
		return Result{}, err
	}
	j.tasks[0].Config.Known = nil
	return j.run(ctx)
}

// replayJob has one task for each config that the plans name.
func replayJob(ctx context.Context, plans []plan.Plan, options Options) (j job, err error) {
	var paths []string
	byConfig := map[string][]plan.Plan{}
	for _, p := range plans {
		path := options.Config
		if path == "" {
			if path, err = p.FindConfig(); err != nil {
				return j, err
			}
		}
		if byConfig[path] == nil {
			paths = append(paths, path)
		}
		byConfig[path] = append(byConfig[path], p)
	}
	j.options = options
	for _, path := range paths {
		c, err := config.Load(ctx, path, options.Progress)
		if err != nil {
			return j, err
		}
		var workloads []config.Workload
		for i, p := range byConfig[path] {
			if p, err = c.Adopt(p); err != nil {
				return j, err
			}
			byConfig[path][i] = p
			if err := cmp.Or(pattern.Validate(p, c), c.CheckSteps(p.Steps)); err != nil {
				return j, err
			}
			workloads = append(workloads, config.Workload{Name: p.Workload, Steps: p.Steps})
		}
		c.Workloads = workloads
		j.tasks = append(j.tasks, judge.Policy{Config: c, Replays: byConfig[path]})
	}
	return j, nil
}

// planKey matches a key that only a plan has at its top. YAML without one is passed over in a folder.
var planKey = regexp.MustCompile(`(?m)(^\x{feff}?|^\{.*)["']?(format|faults|steps)["']?\s*:`)

// readPlans reads a file, or those of a folder but for the output folder's.
func readPlans(top, out string) ([]plan.Plan, error) {
	if info, err := os.Stat(top); err != nil || !info.IsDir() {
		data, err := yamlfile.ReadFile(top, yamlfile.MaxBytes)
		if err != nil {
			return nil, err
		}
		p, err := plan.Parse(top, data)
		return []plan.Plan{p}, err
	}
	var plans []plan.Plan
	outInfo, _ := os.Stat(out) // If it is not there, it is the same as no folder.
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", top, err)
		case entry.IsDir() && name != ".":
			if info, err := entry.Info(); strings.HasPrefix(entry.Name(), ".") || err == nil && os.SameFile(info, outInfo) {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))):
			data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
			if err != nil || !planKey.Match(data) {
				return err
			}
			p, err := plan.Parse(path, data)
			p.Workload = freeName(name, plans)
			plans = append(plans, p)
			return err
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(plans) == 0:
		return nil, fmt.Errorf("%s holds no plan; copy a finding's plan.yaml there", top)
	}
	return plans, nil
}

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

// freeName makes a workload's name of a plan's path.
func freeName(path string, others []plan.Plan) string {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "/plan")
	stem = cmp.Or(strings.Trim(fmt.Sprintf("%.55s", notInName.ReplaceAllString(stem, "-")), "-_"), "plan")
	name := stem
	for n := 2; output.Reserved(name) || slices.ContainsFunc(others, func(p plan.Plan) bool { return strings.EqualFold(p.Workload, name) }); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}
