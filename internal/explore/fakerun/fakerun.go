// Package fakerun stands for the servers and an operator in tests of the search and
// the judge. Its input is a test's own, so it panics on a mistake.
package fakerun

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/reach"
)

// Runner writes the history of each run as a trial would. It is safe for concurrent use.
type Runner struct {
	Config *config.Config
	// Operator answers one step.
	Operator func(*Step)
	// Function, if set, names the one that makes a call about an object.
	Function func(name string) string
	// Reaches, if set, tells what a run enters of the operator's code.
	Reaches func(ledger.Request) reach.Set

	mu   sync.Mutex
	made []ledger.Request
}

// Step is one that the user has just taken.
type Step struct {
	*exploretest.Script
	plan.Step
	Request ledger.Request
	// Number counts from 1. Fault is the first that acts in the step, or nil.
	Number int
	Fault  *plan.Fault
	// Notes is the operator's memory, through a run.
	Notes map[string]string
	// Aside is what no store sees of the step.
	Aside check.Aside

	fired *bool
}

// Fire makes the step's fault act, and reports whether there is one.
func (s *Step) Fire() bool {
	if s.Fault != nil {
		s.Script.Fault(s.Fault.Pattern, 0)
		*s.fired = true
	}
	return s.Fault != nil
}

// Make has the operator create or replace an object. If the step's fault is on that call, it
// fires afterwards, and Make reports so.
func (s *Step) Make(object, fields string) (isStruck bool) {
	s.Put(exploretest.Operator, object, fields)
	_, name, _ := strings.Cut(object, " ")
	return s.Fault != nil && s.Fault.Call != nil && s.Fault.Call.Name == name && s.Fire()
}

// Made returns the requests of a purpose so far.
func (r *Runner) Made(why ledger.Purpose) []ledger.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.made), func(made ledger.Request) bool { return made.Why != why })
}

// Parallelism is 2.
func (*Runner) Parallelism(bool) int { return 2 }

// IsExclusive reports what the request asks for.
func (*Runner) IsExclusive(r *ledger.Request) bool { return r.Exclusive }

// Run makes one, and writes its history into dir unless that is empty.
func (r *Runner) Run(ctx context.Context, request ledger.Request, dir string, _ ledger.Signs) ledger.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return ledger.Record{Ended: ledger.Cut}
	}
	r.made = append(r.made, request)
	if request.Why == ledger.Locate {
		function := "reconcile"
		if r.Function != nil {
			function = r.Function(request.Call.Name)
		}
		stack := locate.Stack{Frames: []locate.Frame{{Package: "main", Function: function}}}
		return ledger.Record{Ended: ledger.Finished, Located: locate.Location{Stack: stack, Reached: true, IsGo: true}}
	}
	if request.Why == ledger.Screen {
		return ledger.Record{Ended: ledger.Finished}
	}
	script := exploretest.New(len(r.made))
	in, fired := r.takeSteps(script, request)
	record, end := ledger.Record{Ended: ledger.Finished, Seconds: 2, Input: in, Kinds: []string{"Cache", "Pod", "Job"}}, history.End{}
	if len(request.Plan.Faults) > 0 && !fired && !pattern.Bind(request.Plan).BySteps && !differs(ctx, in, script.History()) {
		record.Ended, end.Skipped = ledger.Unfired, "its fault never fired"
	}
	if r.Reaches != nil {
		record.Reached = r.Reaches(request)
	}
	record.History = script.History(append(check.Declare(in), history.Event{End: &end})...)
	if dir != "" {
		write(dir, record.History)
	}
	return record
}

func differs(ctx context.Context, in check.Input, h *history.History) bool {
	return check.Find(ctx, check.MatchesReference{}, in, h) != nil
}

func (r *Runner) takeSteps(script *exploretest.Script, request ledger.Request) (in check.Input, fired bool) {
	notes, asides := map[string]string{}, []check.Aside{{}}
	var overlapped []int
	for i, round := range plan.Rounds(request.Plan.Steps)[1:] {
		script.Step()
		step := &Step{Script: script, Step: round.Steps[0], Request: request, Number: round.First, Notes: notes, fired: &fired}
		for _, f := range slices.Backward(request.Plan.Faults) {
			if f.Step <= round.First && round.First <= f.LastStep() {
				step.Fault = &f
			}
		}
		if step.Fault != nil && round.First < step.Fault.Through {
			overlapped = append(overlapped, i+1)
		}
		take(step)
		r.Operator(step)
		asides = append(asides, step.Aside)
	}
	in = script.Input()
	for _, round := range overlapped {
		in.Settled[round].Events = 0
	}
	in.Times, in.Levels, in.Asides, in.Oracle = request.Pace, check.Levels(r.Config.Checks), asides, pattern.Bind(request.Plan).Oracle
	for _, invariant := range r.Config.Invariants {
		in.Always = append(in.Always, check.Always{Title: invariant.Name, CEL: string(invariant.Always), Audited: true})
	}
	if base := request.Base; base != nil && !request.Why.HasNoFault() {
		in.Reference, in.Generated, in.Masks.Names = &base.Reference, base.Generated, base.Reference.Masks.Names
	}
	return in, fired
}

// take makes the user's writes.
func take(s *Step) {
	for _, target := range s.Targets() {
		if o, err := plan.Object(s.Request.Plan.Steps[:s.Number], target); err == nil {
			s.Put(exploretest.User, o.String(), "spec: "+history.ValueOf(o.Object["spec"]).String())
		}
	}
	if s.Step.Delete != nil {
		s.Script.Delete(exploretest.User, s.Step.Delete.String())
	}
}

func write(dir string, h *history.History) {
	var text bytes.Buffer
	for _, e := range h.Events {
		must(json.NewEncoder(&text).Encode(e))
	}
	must(os.MkdirAll(dir, 0o750))
	must(os.WriteFile(filepath.Join(dir, "history.jsonl"), text.Bytes(), 0o600))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
