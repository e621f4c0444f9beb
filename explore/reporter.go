package explore

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// reporter turns what a search gave into a result, and writes each plan beside its history.
type reporter struct {
	job
	out    string
	runner *trial.Runner
}

func (x reporter) resultOf(report search.Report) (Result, error) {
	r := Result{
		Results: reports.Results{Format: reports.Format, Runtime: x.runner.Runtime()},
		Pruned:  report.Pruned, Coverage: report.Coverage, Notes: report.Notes, Problems: report.Problems,
	}
	groups, speaks := triage.Group(report.Entries), map[*triage.Entry]bool{}
	var errs []error
	for _, group := range groups {
		f, err := x.findingOf(group)
		if f.Level == history.LevelError || x.options.Strict {
			r.Findings = append(r.Findings, f)
		} else {
			r.Warnings = append(r.Warnings, f)
		}
		r.Results.Findings = append(r.Results.Findings, reports.Finding{
			ID: f.ID, Level: f.Level, Check: f.Check, Summary: f.Summary, Scenarios: f.Plans, Plan: path.Join(f.Plans[0], planFile),
		})
		speaks[group.Entries[0]], errs = true, append(errs, err)
	}
	for _, e := range report.Entries {
		s := x.scenarioOf(e)
		if speaks[e] || e.Verdict == invariants.Violated {
			errs = append(errs, x.pin(e, &s))
		}
		r.Scenarios = append(r.Scenarios, s)
	}
	return r, errors.Join(errs...)
}

func (x reporter) scenarioOf(e *triage.Entry) reports.Scenario {
	s := reports.Scenario{ID: e.ID, Order: e.Order, Subject: x.runner.Subject(), Runtime: x.runner.Runtime(), Expect: invariants.Held, Seconds: e.Seconds}
	s.Record(e.Judgement, nil)
	s.Observations = []string{pattern.Story(e.Pinned)}
	if e.Dir != "" {
		s.History = path.Join(e.ID, "history.jsonl")
	}
	return s
}

const planFile = "plan.yaml"

// pin writes the entry's plan.
func (x reporter) pin(e *triage.Entry, s *reports.Scenario) error {
	dir := filepath.Join(x.out, e.ID)
	s.Plan, s.Reproduced = path.Join(e.ID, planFile), &e.Reproduced
	s.Rerun = replayCommand(dir, e.Verdict != invariants.Violated)
	p := e.Pinned
	p.Config = configPaths(dir, x.config.Path)
	text, err := p.Marshal(pattern.Story(p))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, planFile), text, 0o644)
}

func replayCommand(dir string, isWarning bool) string {
	command := "racelab replay "
	if isWarning {
		command += "--strict "
	}
	return command + shellWord(filepath.Join(dir, planFile))
}

// configPaths finds the config after the project was moved with dir, or dir alone.
func configPaths(dir, config string) []string {
	dir, _ = filepath.Abs(dir)
	relative, err := filepath.Rel(dir, config)
	if err != nil {
		return []string{config}
	}
	return []string{relative, config}
}

func shellWord(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+", r)
	}) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

func (x reporter) findingOf(group triage.Finding) (Finding, error) {
	first := group.Entries[0]
	story := pattern.Story(first.Pinned)
	f := Finding{
		ID: group.ID(), Level: group.Level, Check: group.Check, Summary: group.Violations()[0].Summary + " " + story,
		Fault: strings.TrimSuffix(story, "."), Violations: group.Violations(), Reproduced: first.Reproduced, Random: first.Random,
	}
	for _, e := range group.Entries {
		f.Plans = append(f.Plans, e.ID)
	}
	for _, step := range first.Pinned.Steps {
		f.Steps = append(f.Steps, step.String())
	}
	var err error
	if f.Spec, err = specOf(first.Pinned, x.config.Path, f.Level == history.LevelWarning); err != nil || x.options.Out == "" {
		return f, err
	}
	f.Dir = filepath.Join(x.out, first.ID)
	if err := os.MkdirAll(filepath.Dir(f.specPath()), 0o750); err != nil {
		return f, err
	}
	return f, os.WriteFile(f.specPath(), []byte(f.Spec), 0o644)
}
