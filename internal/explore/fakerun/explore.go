package fakerun

import (
	"context"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
)

// Policy returns that of the runner's config, with some patterns.
func (r *Runner) Policy(patterns ...string) judge.Policy {
	var names []config.Name
	for _, name := range patterns {
		names = append(names, config.Name{Word: name})
	}
	picked, err := pattern.Pick(names)
	must(err)
	return judge.Policy{Config: r.Config, Patterns: picked}
}

// Supply makes the first run that the judge lacks, again and again, and returns the final report.
func (r *Runner) Supply(j *judge.Judge, runs *ledger.Ledger) judge.Report {
	for {
		report, lacks, err := j.Judge()
		must(err)
		if len(lacks) == 0 {
			return report
		}
		dir := runs.DirFor(*lacks[0])
		must(runs.Add(context.Background(), *lacks[0], dir, r.Run(context.Background(), *lacks[0], dir, nil)))
	}
}
