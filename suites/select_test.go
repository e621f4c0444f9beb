package suites

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/suite/settings"
)

const (
	soak            = "soak"
	negativeControl = "serializable"
)

func (s scenario) in(set settings.Set, focused bool) bool {
	switch set {
	case settings.Soak:
		// Whether a soak catches a flawed subject is a matter of chance, so those
		// run only on request. The negative control is caught every time.
		return s.schedule == soak && (focused || s.violates == held || s.subject == negativeControl)
	case settings.All:
		return s.schedule != soak
	default:
		return s.schedule != soak && !s.race.extended
	}
}

// selected returns the scenarios to run. If no set was named, as when Ginkgo is
// run directly, it takes the first set in which the focus matches.
func selected() ([]scenario, error) {
	focus := run.Focus
	if config, _ := GinkgoConfiguration(); len(config.FocusStrings) > 0 {
		var err error
		if focus, err = regexp.Compile(strings.Join(config.FocusStrings, "|")); err != nil {
			return nil, fmt.Errorf("--focus: %w", err)
		}
	}
	for _, set := range []settings.Set{run.Set, settings.Default, settings.All, settings.Soak} {
		chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
			return !s.in(set, focus != nil) || focus != nil && !focus.MatchString(s.id())
		})
		switch {
		case len(chosen) == 0:
		case set == run.Set || run.Set == "":
			return chosen, nil
		default:
			return nil, fmt.Errorf("FOCUS=%s matches no scenario of this target; use make %s for %s", focus, chosen[0].target(), chosen[0].id())
		}
	}
	var races []string
	for _, s := range scenarios {
		races = append(races, s.race.name)
	}
	slices.Sort(races)
	return nil, errors.New("FOCUS=" + focus.String() + " matches no scenario. It is a regular expression on race/schedule/subject, " +
		"such as allocator/stale-list/map-cas. The races are " + strings.Join(slices.Compact(races), ", "))
}

// target is the make target that runs the scenario.
func (s scenario) target() string {
	switch {
	case s.schedule == soak:
		return "soak DURATION=" + run.Duration.String()
	case s.race.extended:
		return "chaos-all"
	default:
		return "chaos"
	}
}

func programsOf(chosen []scenario) []fixtures.Program {
	var programs []fixtures.Program
	for _, s := range chosen {
		for _, program := range s.race.needs(s.subject) {
			if s.canRun() && !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}
