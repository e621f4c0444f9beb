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
	return r.SupplyBy(j, runs, func(lacks []*ledger.Request) *ledger.Request { return lacks[0] })
}

// SupplyBy makes the runs that pick chooses, until it returns nil or none is lacking.
func (r *Runner) SupplyBy(j *judge.Judge, runs *ledger.Ledger, pick func(lacks []*ledger.Request) *ledger.Request) judge.Report {
	for {
		report, lacks, err := j.Judge()
		must(err)
		if len(lacks) == 0 {
			return report
		}
		next := pick(lacks)
		if next == nil {
			return report
		}
		dir := runs.DirFor(*next)
		must(runs.Add(context.Background(), *next, dir, r.Run(context.Background(), *next, dir, ledger.Signs{})))
	}
}
