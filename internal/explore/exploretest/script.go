// Package exploretest writes small histories for the tests of explore's stages.
// Its input is a test's own, so it panics on a mistake.
package exploretest

import (
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// The clients of a script. Cluster is Kubernetes itself, whose calls no gate sees.
const (
	Operator  = traffic.Operator
	Collector = "collector"
	User      = traffic.User
	Other     = traffic.OtherWriter
	Cluster   = ""
)

// Script is one run, as it is being written.
type Script struct {
	// Number tells runs apart, for what should vary between them.
	Number int

	events   []history.Event
	now      time.Duration
	revision int64
	uids     map[string]string
	foreseen map[string]bool
	stored   map[string]history.Value
	watches  []int
	settled  []state.Settled
	began    int
}

// New starts a run with an operator that watches caches.
func New(number int) *Script {
	s := &Script{Number: number, uids: map[string]string{}, foreseen: map[string]bool{}, stored: map[string]history.Value{}}
	s.Process(Operator, history.Started)
	s.Watch(Operator, "Cache")
	return s
}

// Position is that of the next event.
func (s *Script) Position() int { return len(s.events) + 1 }

// Add returns the event's position.
func (s *Script) Add(e history.Event) int {
	e.At = s.now
	s.events = append(s.events, e)
	return len(s.events)
}

// Pass lets time go by.
func (s *Script) Pass(d time.Duration) { s.now += d }

// Process records a program's new state.
func (s *Script) Process(name string, now history.ProcessState) {
	s.Add(history.Event{Process: &history.Process{Name: name, State: now}})
}

// Begin starts a call, and returns its position.
func (s *Script) Begin(call history.Call) int { return s.Add(history.Event{Call: &call}) }

// Finish ends a call, with an error unless that is empty.
func (s *Script) Finish(call int, failure string) {
	result := history.Return{Call: call, Outcome: history.OK, Error: failure}
	if failure != "" {
		result.Outcome = history.Failed
	}
	s.Add(history.Event{Return: &result})
}

// Call records one that changes nothing.
func (s *Script) Call(call history.Call, failure string) { s.Finish(s.Begin(call), failure) }

// Fault fires one, on a call unless that is 0. It returns the position of its plan.
func (s *Script) Fault(kind string, call int, parts ...string) int {
	planned := s.Add(history.Event{Fault: &history.Fault{Phase: history.Planned, Kind: kind, Text: kind, Parts: parts}})
	s.Add(history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: planned, Call: call}})
	return planned
}

// Heal ends a fault.
func (s *Script) Heal(planned int) {
	s.Add(history.Event{Fault: &history.Fault{Phase: history.Ended, Plan: planned}})
}

// Moment is the present one.
func (s *Script) Moment() state.Settled {
	return state.Settled{Step: len(s.settled), Began: s.began, Events: s.Position()}
}

// Step ends one round, and begins the next.
func (s *Script) Step() {
	s.settled = append(s.settled, s.Moment())
	s.began = s.Add(history.Event{Note: &history.Note{Kind: history.Step, Text: fmt.Sprint("step ", len(s.settled))}})
}

// StepAtOnce begins the next round before this one has run its course.
func (s *Script) StepAtOnce() {
	s.Step()
	s.settled[len(s.settled)-1].Events = 0
}

func (s *Script) namespace() string { return fmt.Sprintf("lab-n%04d", s.Number) }

// Input is what the checks are told of the run if it ends now.
func (s *Script) Input() check.Input {
	return check.Input{Finished: true, Began: s.began, Run: check.Run{
		Setting: state.Setting{Namespace: s.namespace(), PodAddresses: true},
		Actors:  traffic.Actors{{Name: Operator, Clients: []string{Operator, Operator + "-2"}}, {Name: Collector, Clients: []string{Collector}}},
		Masks:   state.NewMasks(nil),
		Settled: append(slices.Clone(s.settled), s.Moment()),
	}}
}

// History returns the events so far and further ones, with no end marker.
func (s *Script) History(further ...history.Event) *history.History {
	events := slices.Clone(s.events)
	for _, e := range further {
		e.At = s.now
		events = append(events, e)
	}
	return must(history.New(history.Header{}, events...))
}

// Run ends the run.
func (s *Script) Run() baseline.Run {
	return baseline.Run{Run: s.Input().Run, History: s.History(history.Event{End: &history.End{}})}
}

// Learn returns the baseline of three runs. Without steps, each round stands for one command.
func Learn(steps []plan.Step, write func(*Script)) *baseline.Baseline {
	var runs []baseline.Run
	for number := 1; number <= 3; number++ {
		s := New(number)
		write(s)
		runs = append(runs, s.Run())
	}
	if steps == nil {
		steps = slices.Repeat([]plan.Step{{Exec: &plan.Exec{}}}, len(runs[0].Settled)-1)
	}
	return baseline.Learn(steps, runs, state.NewMasks(nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
