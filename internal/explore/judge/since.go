package judge

import (
	"github.com/racelab/racelab/internal/explore/pattern"
)

// Since is what an earlier search tells of the plans. The zero value tells nothing.
type Since struct {
	// ByKey goes by the key of a plan's first run. ByStory is for the plans that have no such record.
	ByKey   map[string]Past
	ByStory map[Story]Past
}

// Story is a plan as results.json tells it.
type Story struct{ Workload, Text string }

// Past is what became of a plan in an earlier search.
type Past int

// The pasts.
const (
	// Unknown means that it did not run, or that nothing tells what it reached.
	Unknown Past = iota
	// Failed means that it showed a finding.
	Failed
	// Touched means that it reached code which has changed since.
	Touched
	// Untouched means that it reached none.
	Untouched
)

// tierOf takes a plan that the earlier search did not have for a result of the change.
func (s Since) tierOf(c *candidate) tier {
	if len(s.ByStory) == 0 {
		return usual
	}
	past, isKnown := s.ByKey[c.attempt(0).Key]
	if !isKnown {
		past, isKnown = s.ByStory[Story{c.Workload, pattern.Story(c.Plan)}]
	}
	switch {
	case past == Failed:
		return failedBefore
	case past == Touched, !isKnown:
		return touched
	case past == Untouched:
		return untouched
	}
	return usual
}
