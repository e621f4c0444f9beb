package judge

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/reports"
)

// Since is what an earlier search tells of the plans. The zero value tells nothing.
type Since struct {
	// byKey goes by the key of a plan's first run, which a change of the program leaves
	// alone, as it does not the plan's number. byStory is for the plans that have no record.
	byKey   map[string]tier
	byStory map[story]tier
}

type story struct{ workload, text string }

// NewSince compares an earlier search with the operator as it is now, which is nil unless it was built with -cover.
func NewSince(results reports.Results, earlier ledger.Earlier, now *reach.Program) Since {
	s, failed := Since{map[string]tier{}, map[story]tier{}}, failedPlans(results.Findings)
	tierOf := func(id string) tier {
		if t, hasFailed := failed[id]; hasFailed {
			return t
		}
		return usual
	}
	for _, scenario := range results.Scenarios {
		workload, _, _ := strings.Cut(scenario.ID, "/")
		for _, text := range scenario.Observations {
			s.byStory[story{workload, text}] = tierOf(scenario.ID)
		}
	}
	var changed reach.Set
	if now != nil {
		changed = now.Changed(earlier.Functions)
	}
	for _, r := range earlier.Records {
		t := tierOf(r.ID)
		switch {
		case r.Why != ledger.Fault, r.ID == "": // Earlier releases did not store it.
			continue
		case t != usual, now == nil, len(r.Reached) == 0:
		case r.Reached.Meets(changed):
			t = touched
		default:
			t = untouched
		}
		s.byKey[r.Key] = t
	}
	return s
}

// failedPlans gives the first tier to a few plans of each finding that has not been accepted, since the rest tend to agree with those.
func failedPlans(findings []reports.Finding) map[string]tier {
	tiers := map[string]tier{}
	for _, f := range findings {
		for i, id := range f.Scenarios {
			_, isListed := tiers[id]
			switch {
			case f.Known != nil:
			case i < maxSpeakers:
				tiers[id], tiers[firstOfPair(id)] = failedBefore, failedBefore
			case !isListed:
				tiers[id] = touched
			}
		}
	}
	return tiers
}

// firstOfPair returns w/crash/3 for w/crash+lost-reply/301, whose run suggests it. Any other id stays.
func firstOfPair(id string) string {
	workload, rest, _ := strings.Cut(id, "/")
	first, _, isPair := strings.Cut(rest, "+")
	number, err := strconv.Atoi(path.Base(id))
	if !isPair || err != nil {
		return id
	}
	return fmt.Sprintf("%s/%s/%d", workload, first, number/100)
}

// tierOf takes a plan that the earlier search did not have for a result of the change.
func (s Since) tierOf(c *candidate) tier {
	if len(s.byStory) == 0 {
		return usual
	}
	if t, hasRun := s.byKey[cmp.Or(c.sample, c).attempt(0).Key]; hasRun {
		return t
	}
	if t, wasListed := s.byStory[story{c.Workload, pattern.Story(c.Plan)}]; wasListed {
		return t
	}
	return touched
}
