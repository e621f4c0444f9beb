package explore

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/search"
	"github.com/racelab/racelab/internal/explore/triage"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// reporter turns what a search gave into a result, and writes each plan beside its history.
type reporter struct {
	config  *config.Config
	options Options
	out     string
	runner  *trial.Runner
}

// addTo adds the report to a result.
func (x reporter) addTo(r *Result, report search.Report) error {
	r.Format, r.Runtime = reports.Format, x.runner.Runtime()
	r.Coverage, r.Notes, r.Problems = append(r.Coverage, report.Coverage...), append(r.Notes, report.Notes...), append(r.Problems, report.Problems...)
	for reason, n := range report.Pruned {
		r.Pruned[reason] += n
	}
	speaks, known := map[*triage.Entry]bool{}, map[*triage.Entry]string{}
	var errs []error
	for _, group := range triage.Group(report.Entries) {
		f, err := x.findingOf(group)
		switch {
		case f.Known != nil:
			r.Known = append(r.Known, f)
		case f.Level == history.LevelError || x.options.Strict:
			r.Findings = append(r.Findings, f)
		default:
			r.Warnings = append(r.Warnings, f)
		}
		r.Results.Findings = append(r.Results.Findings, x.stored(f, group))
		speaks[group.Entries[0]], errs = true, append(errs, err)
		for _, e := range group.Entries {
			if f.Known != nil && e.Verdict == invariants.Violated {
				known[e] = f.ID
			}
		}
	}
	for _, e := range report.Entries {
		s := x.scenarioOf(e)
		if s.Known = known[e]; speaks[e] || e.Verdict == invariants.Violated {
			s.Plan, s.Reproduced = path.Join(e.ID, planFile), &e.Reproduced
			s.Rerun = replayCommand(filepath.Join(x.out, e.ID), e.Verdict != invariants.Violated)
			errs = append(errs, x.writePlan(e))
		}
		r.Scenarios = append(r.Scenarios, s)
	}
	return errors.Join(errs...)
}

// unseen returns the config's known findings that are not among those of an exploration.
func unseen(c *config.Config, findings []reports.Finding) (gone []reports.Known) {
	for _, k := range c.Known {
		if !slices.ContainsFunc(findings, func(f reports.Finding) bool { return findingid.Match(k.ID, f.ID) }) {
			gone = append(gone, reports.Known{ID: k.ID, Reason: k.Reason})
		}
	}
	return gone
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

func (x reporter) writePlan(e *triage.Entry) error {
	dir, p := filepath.Join(x.out, e.ID), e.Pinned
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

func shellWord(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+", r)
	}) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

// confirmed writes a finding's plan and tests while the search goes on, and tells of it in short.
func (x reporter) confirmed(group triage.Finding) string {
	f, err := x.findingOf(group)
	lines := []string{fmt.Sprintf("found %s: %s", f.name(), f.Summary)}
	if f.Source != nil {
		lines = append(lines, "at "+f.Source.String())
	}
	// An error in writing comes again at the end, and is reported then.
	if f.Dir != "" && errors.Join(err, x.writePlan(group.Entries[0])) == nil {
		lines = append(lines, "its test: "+f.testPath())
	}
	return strings.Join(lines, "\n  ")
}

// findingOf also writes the finding's tests.
func (x reporter) findingOf(group triage.Finding) (Finding, error) {
	first, explanation := group.Entries[0], group.Explanation()
	story := pattern.Story(first.Pinned)
	f := Finding{
		ID: group.ID(), Level: group.Level, Check: group.Check, Summary: strings.TrimSuffix(explanation.Summary, ".") + ". " + story,
		Fault: strings.TrimSuffix(story, "."), Violations: group.Violations(), Reproduced: first.Reproduced, Random: first.Random,
		Sites: explanation.Sites, Story: explanation.Story, Differences: explanation.Differences,
	}
	if at := slices.IndexFunc(f.Sites, func(site reports.Site) bool { return site.Source != nil }); at >= 0 {
		f.Source = f.Sites[at].Source
	}
	if at := slices.IndexFunc(x.config.Known, func(k config.Known) bool { return k.Covers(f.ID, f.Level) }); at >= 0 {
		f.Known = &reports.Known{ID: x.config.Known[at].ID, Reason: x.config.Known[at].Reason}
	}
	for _, e := range group.Entries {
		f.Plans = append(f.Plans, e.ID)
	}
	for _, step := range first.Pinned.Steps {
		f.Steps = append(f.Steps, step.String())
	}
	if err := f.setTests(first.Pinned, x.config.Path); err != nil || x.options.Out == "" {
		return f, err
	}
	f.Dir = filepath.Join(x.out, first.ID)
	if err := os.MkdirAll(filepath.Dir(f.specPath()), 0o750); err != nil {
		return f, err
	}
	return f, errors.Join(os.WriteFile(f.specPath(), []byte(f.Spec), 0o644), os.WriteFile(f.testPath(), []byte(f.Test), 0o644))
}

// stored is the finding as results.json has it.
func (x reporter) stored(f Finding, group triage.Finding) reports.Finding {
	explanation := group.Explanation()
	return reports.Finding{
		ID: f.ID, Level: f.Level, Check: f.Check, Summary: f.Summary, Scenarios: f.Plans, Plan: path.Join(f.Plans[0], planFile),
		Source: f.Source, Sites: f.Sites, Story: f.Story, Differences: f.Differences, Evidence: explanation.Evidence, Parting: explanation.Parting,
		Known: f.Known, Config: locate.InRepository(x.config.Path),
	}
}
