// Package settings reads the variables that make passes to the suite.
package settings

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"time"
)

// The variables by which the command behind make steers the suite.
const (
	// SetVariable chooses a Set.
	SetVariable = "RACELAB_SET"
	// StageVariable is Prepare or Run. If it is empty, the suite does both.
	StageVariable = "RACELAB_STAGE"
	// Prepare also means that the suite inherits a pipe, to which it writes the
	// names of the races that it will run.
	Prepare = "prepare"
	RacesFD = 3
	// Run also means that the suite inherits two files: the terminal, and a pipe
	// that is closed when the command dies.
	Run         = "run"
	TerminalFD  = 3
	LifelineFD  = 4
	defaultSoak = time.Minute
)

// Set is a choice of scenarios.
type Set string

// The sets.
const (
	Default Set = "default"
	All     Set = "all"
	Soak    Set = "soak"
)

// Settings are the user's choices for one run.
type Settings struct {
	Set          Set
	Runtime, Out string
	// Focus is nil if the user gave none.
	Focus *regexp.Regexp
	// Seeded tells whether the user gave a Seed.
	Seeded        bool
	Seed          int64
	Repeat, Lanes int
	Duration      time.Duration
}

// Read reads the environment. An error names the make variable.
func Read() (Settings, error) {
	s := Settings{
		Set: Set(os.Getenv(SetVariable)), Runtime: os.Getenv("RACELAB_RUNTIME"),
		Out: cmp.Or(os.Getenv("RACELAB_OUT"), "reports/out"), Duration: defaultSoak,
	}
	var err error
	if text := os.Getenv("RACELAB_FOCUS"); text != "" {
		if s.Focus, err = regexp.Compile(text); err != nil {
			return s, fmt.Errorf("FOCUS=%s is no regular expression: %w", text, err)
		}
	}
	if text := os.Getenv("RACELAB_SEED"); text != "" {
		if s.Seed, err = strconv.ParseInt(text, 10, 64); err != nil {
			return s, fmt.Errorf("SEED=%s: give a whole number", text)
		}
		s.Seeded = true
	}
	if text := os.Getenv("RACELAB_DURATION"); text != "" {
		if s.Duration, err = time.ParseDuration(text); err != nil || s.Duration <= 0 {
			return s, fmt.Errorf("DURATION=%s: give a time with its unit, such as 20s or 5m", text)
		}
	}
	if s.Repeat, err = count("REPEAT", 1); err != nil {
		return s, err
	}
	// A scenario waits more than it computes, but each lane has an API server.
	s.Lanes, err = count("LANES", min(3*runtime.NumCPU(), 8))
	return s, err
}

func count(name string, fallback int) (int, error) {
	text := os.Getenv("RACELAB_" + name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s=%s: give a whole number, 1 or more", name, text)
	}
	return n, nil
}
