package trial

import (
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/settle"
)

// reading is how much the actors have logged, and dialled in vain, by some moment.
type reading struct {
	logs  []string
	dials int
}

// asides follows what no store sees of a round without a reference.
type asides struct {
	// began is from the round's start, and rested, unless it is nil, from when the stores last came to rest.
	began, rested *reading
}

func (s *Stage) read() *reading {
	now := &reading{dials: backstage.Of(s.Site).Strays()}
	for _, r := range s.replicas {
		now.logs = append(now.logs, r.Log())
	}
	return now
}

func (s *Stage) beginAside() {
	if s.attempt.Base == nil {
		s.asides = asides{began: s.read()}
	}
}

func (s *Stage) followAside(status settle.Status) {
	switch {
	case s.asides.began == nil:
	case status.Unchanged < s.Times.Quiet:
		s.asides.rested = nil
	case s.asides.rested == nil:
		s.asides.rested = s.read()
	}
}

func (s *Stage) endAside() {
	began, rested := s.asides.began, s.asides.rested
	if began == nil {
		return
	}
	now := s.read()
	if rested == nil {
		rested = now
	}
	aside := check.Aside{Dials: now.dials - began.dials, LateDials: now.dials - rested.dials}
	for i, log := range now.logs {
		late := min(len(rested.logs[i]), len(log)) // A log may have been cut meanwhile.
		if aside.Complaint == "" {
			aside.Complaint = check.Complaint(log[min(len(began.logs[i]), late):late], log[late:])
		}
	}
	s.input.Asides = append(s.input.Asides, aside)
}
