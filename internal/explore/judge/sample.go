package judge

import (
	"slices"

	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
)

// sampleOf returns the plan on its sample of the objects, or nil if it has none.
func (w *workload) sampleOf(p pattern.Candidate) *candidate {
	if p.Sample == nil {
		return nil
	}
	p.Steps, p.Sample, p.IsSampled = p.Sample, nil, true
	return &candidate{Candidate: p, workload: w}
}

// judgeSample returns nil if the plan must meet all the objects after all: a sample of
// them breaks a check without any fault, or does not let the fault act.
func (c *candidate) judgeSample() *Entry {
	x := c.sample.expectation()
	if _, isKnown := x.at(references, ledger.InTurn); !isKnown {
		return pending(&c.Candidate)
	}
	if slices.ContainsFunc(x.sources, func(s source) bool {
		return s.study != nil && (s.lessons[references].base == nil || len(without(s.lessons[references].damages(), c.workload.unfaulted)) > 0)
	}) {
		return nil
	}
	if e := c.sample.judge(); e.IsJudged() || e.IsPending() {
		return e
	}
	return nil
}
