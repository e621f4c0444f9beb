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
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// reporter turns what a search gave into a result, and writes each plan beside its history.
type reporter struct {
	task
	runner *trial.Runner
}

// addTo adds the report to a result.
func (x reporter) addTo(r *Result, report judge.Report) error {
	r.Format, r.Runtime, r.Problems = reports.Format, x.runner.Runtime(), append(r.Problems, report.Problems...)
	if x.Shards > 1 {
		r.Shards = []reports.Shard{{Search: x.searchName(), Index: x.Shard, Of: x.Shards}}
	}
	speaks, known := map[*judge.Entry]bool{}, map[*judge.Entry]string{}
	var errs []error
	for _, found := range report.Findings {
		f, err := x.findingOf(found)
		switch {
		case f.Known != nil:
			r.Known = append(r.Known, f)
		case f.Level == history.LevelError || x.options.Strict:
			r.Findings = append(r.Findings, f)
		default:
			r.Warnings = append(r.Warnings, f)
		}
		r.Results.Findings = append(r.Results.Findings, x.stored(f, found))
		speaks[found.Entries[0]], errs = true, append(errs, err)
		for _, e := range found.Entries {
			if f.Known != nil && f.Level == history.LevelError && e.Verdict == invariants.Violated {
				known[e] = f.ID
			}
		}
	}
	for _, e := range report.Entries {
		s, dir := x.scenarioOf(e), filepath.Join(x.out, e.ID)
		if s.Known = known[e]; speaks[e] || e.Verdict == invariants.Violated {
			s.Plan, s.Reproduced = path.Join(e.ID, planFile), &e.Reproduced
			s.Rerun = replayCommand(dir, e.Verdict != invariants.Violated)
			errs = append(errs, x.writePlan(e), ledger.WriteChecks(dir, e.Later))
		}
		r.Scenarios = append(r.Scenarios, s)
	}
	return errors.Join(errs...)
}

// searchName is equal for the shards of one search, wherever they are checked out.
func (x reporter) searchName() string {
	words := slices.Concat(workloadNames(x.Config), []string{inProject(x.Config.Path)}, x.Patterns.Names())
	return hashOf(strings.Join(words, "\n"))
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

func (x reporter) scenarioOf(e *judge.Entry) reports.Scenario {
	s := reports.Scenario{ID: e.ID, Order: e.Order, Subject: x.runner.Subject(), Runtime: x.runner.Runtime(), Expect: invariants.Held}
	s.Record(e.Judgement, nil)
	s.Observations = []string{pattern.Story(e.Pinned)}
	if e.Record != nil && e.Record.HasHistory() {
		s.History, s.Seconds = path.Join(e.ID, "history.jsonl"), e.Record.Seconds
	}
	return s
}

const planFile = "plan.yaml"

func (x reporter) writePlan(e *judge.Entry) error {
	dir, p := filepath.Join(x.out, e.ID), e.Pinned
	p.Config = configPaths(dir, x.Config.Path)
	text, err := p.Marshal(pattern.Story(p))
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(filepath.Join(dir, planFile), text, 0o644))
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
func (x reporter) confirmed(found judge.Finding) string {
	f, err := x.findingOf(found)
	lines := []string{fmt.Sprintf("found %s: %s", f.name(), f.Summary)}
	if f.Source != nil {
		lines = append(lines, "at "+f.Source.String())
	}
	// An error in writing comes again at the end, and is reported then.
	if f.Dir != "" && errors.Join(err, x.writePlan(found.Entries[0])) == nil {
		lines = append(lines, "its test: "+f.testPath())
	}
	return strings.Join(lines, "\n  ")
}

// findingOf also writes the finding's tests.
func (x reporter) findingOf(found judge.Finding) (Finding, error) {
	first := found.Entries[0]
	story := pattern.Story(first.Pinned)
	f := Finding{
		ID: found.ID, Related: found.Related, Level: found.Level, Check: found.Check, Summary: strings.TrimSuffix(found.Summary, ".") + ". " + story,
		Fault: strings.TrimSuffix(story, "."), Violations: found.Violations(), Reproduced: first.Reproduced, Random: first.Random,
		Story: found.Story, Differences: found.Differences, Known: found.Known,
	}
	for _, seen := range found.Sites {
		site := locate.Site(seen.Title, seen.Location, filepath.Dir(x.Config.Path))
		if !slices.ContainsFunc(f.Sites, func(other reports.Site) bool { return locate.IsSame(site, other) }) {
			f.Sites = append(f.Sites, site)
		}
	}
	if at := slices.IndexFunc(f.Sites, func(site reports.Site) bool { return site.Source != nil }); at >= 0 {
		f.Source = f.Sites[at].Source
	}
	for _, e := range found.Entries {
		f.Plans = append(f.Plans, e.ID)
	}
	for _, step := range first.Pinned.Steps {
		f.Steps = append(f.Steps, step.String())
	}
	if err := f.setTests(first.Pinned, x.Config.Path); err != nil || x.options.Out == "" {
		return f, err
	}
	f.Dir = filepath.Join(x.out, first.ID)
	if err := os.MkdirAll(filepath.Dir(f.specPath()), 0o750); err != nil {
		return f, err
	}
	return f, errors.Join(os.WriteFile(f.specPath(), []byte(f.Spec), 0o644), os.WriteFile(f.testPath(), []byte(f.Test), 0o644))
}

// stored is the finding as results.json has it.
func (x reporter) stored(f Finding, found judge.Finding) reports.Finding {
	return reports.Finding{
		ID: f.ID, Related: f.Related, Level: f.Level, Check: f.Check, Summary: f.Summary, Scenarios: f.Plans, Plan: path.Join(f.Plans[0], planFile),
		Source: f.Source, Sites: f.Sites, Story: f.Story, Differences: f.Differences, Evidence: found.Evidence, Parting: found.Parting,
		Known: f.Known, Config: locate.InRepository(x.Config.Path),
	}
}
