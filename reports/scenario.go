package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// Scenario is one run of one scenario or plan.
type Scenario struct {
	// ID is "race/schedule/subject", or "workload/pattern/n" for a plan.
	ID string `json:"id"`
	// Order is the scenario's place in the whole suite, whatever part of it ran.
	// It lets separate runs merge into the matrix of one.
	Order int `json:"order,omitempty"`
	// Run counts the repeats of a scenario, from 1.
	Run int `json:"run,omitempty"`
	// Subject says whether a reference operator or a stock release was tested.
	Subject string `json:"subject,omitempty"`
	Seed    int64  `json:"seed"`
	Runtime string `json:"runtime,omitempty"`
	// Expect is the verdict that passes. If it is "violated", ExpectViolated
	// names the invariant that must be among the violated.
	Expect         invariants.Verdict `json:"expect"`
	ExpectViolated string             `json:"expectViolated,omitempty"`
	invariants.Judgement
	Violated []string `json:"violated"`
	// Observations are what the scenario points out beside its verdict.
	Observations []string `json:"observations,omitempty"`
	Seconds      float64  `json:"seconds"`
	// History and Plan are paths under the output folder.
	History    string      `json:"history,omitempty"`
	Plan       string      `json:"plan,omitempty"`
	Reproduced *Reproduced `json:"reproduced,omitempty"`
	// Rerun is the command that runs it again.
	Rerun string `json:"rerun,omitempty"`
	// Known is the id of the known finding that its violation belongs to.
	Known string `json:"known,omitempty"`
}

// Reproduced counts the replays of a finding.
type Reproduced struct {
	Runs int `json:"runs"`
	Hits int `json:"hits"`
}

// Record sets the scenario's verdict, and its observations if h is not nil.
func (s *Scenario) Record(judgement invariants.Judgement, h *history.History) {
	s.Judgement, s.Violated, s.Observations = judgement, judgement.Broken(), nil
	if h == nil {
		return
	}
	for _, e := range h.Events {
		if e.Note != nil && e.Note.Kind == history.Observation {
			s.Observations = append(s.Observations, e.Note.Text)
		}
	}
}

// Surprise reports whether the scenario ran and did not end as expected.
func (s Scenario) Surprise() bool {
	switch s.Verdict {
	case invariants.Skipped:
		return false
	case invariants.Held:
		return s.Expect != invariants.Held
	case invariants.Violated:
		return s.Known == "" && (s.Expect != invariants.Violated || s.Faults.Fired < s.Faults.Planned ||
			s.ExpectViolated != "" && !slices.Contains(s.Violated, s.ExpectViolated))
	default:
		return true
	}
}

// Outcome is the scenario's end in a few words, such as "caught, as expected".
func (s Scenario) Outcome() string {
	switch {
	case s.Surprise() && s.isPlan():
		return strings.ToUpper(string(s.Verdict))
	case s.Surprise():
		return "SURPRISE: " + string(s.Verdict)
	case s.Known != "":
		return "known"
	case s.Verdict == invariants.Violated:
		return "caught, as expected"
	case s.warned():
		return "held, with " + shorten.Count(len(s.Warnings), "warning")
	default:
		return string(s.Verdict)
	}
}

// warned reports whether warnings are all that the scenario has to show.
func (s Scenario) warned() bool {
	return s.Verdict == invariants.Held && !s.Surprise() && len(s.Warnings) > 0
}

// replays is such as "2 of 3 replays", or "" if there was none.
func (s Scenario) replays() string {
	if s.Reproduced == nil || s.Reproduced.Runs == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s", s.Reproduced.Hits, shorten.Count(s.Reproduced.Runs, "replay"))
}

// parts splits the id into race, schedule and subject.
func (s Scenario) parts() (race, schedule, subject string) {
	race, rest, _ := strings.Cut(s.ID, "/")
	schedule, subject, _ = strings.Cut(rest, "/")
	return race, schedule, subject
}

// isPlan tells a plan of explore, which has a number where a scenario has a subject.
func (s Scenario) isPlan() bool {
	_, _, subject := s.parts()
	_, err := strconv.ParseUint(subject, 10, 32)
	return err == nil
}

// leading returns the violation or warning that the scenario is about, or nil.
func (s Scenario) leading() *invariants.Violation {
	if s.warned() {
		return &s.Warnings[0]
	}
	if len(s.Violations) == 0 {
		return nil
	}
	i := slices.IndexFunc(s.Violations, func(v invariants.Violation) bool { return v.Invariant == s.ExpectViolated })
	return &s.Violations[max(i, 0)]
}

// sentence says what broke, or else why nothing did.
func (s Scenario) sentence() string {
	if v := s.leading(); v != nil {
		return v.Summary
	}
	switch s.Verdict {
	case invariants.Held:
		return fmt.Sprintf("Every invariant held, through %s and %s.", shorten.Count(s.Faults.Fired, "fault"), shorten.Count(s.Calls.OK, "successful call"))
	case invariants.Violated:
		return "The run violated " + strings.Join(s.Violated, " and ") + "."
	case invariants.Skipped:
		return "The scenario was skipped: " + s.shortReason()
	case invariants.Inconclusive:
		return "The run proves nothing: " + s.shortReason()
	default:
		return "The harness could not run the scenario: " + s.shortReason()
	}
}

// shortReason fits a heading. A whole reason may end in a log.
func (s Scenario) shortReason() string {
	return shorten.Text(strings.Join(strings.Fields(s.Reason), " "), 200)
}

// longReason is the reason, if the sentence has only a part of it.
func (s Scenario) longReason() string {
	if s.shortReason() == s.Reason {
		return ""
	}
	return s.Reason
}
