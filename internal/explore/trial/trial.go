// Package trial makes one run: it sets up the stores and the actors, takes the
// steps with the faults armed, lets each settle, and leaves a record. It gives no verdict.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/internal/store"
)

// Fault is one of a plan's faults, ready to act. It never takes a step, so any two can share a plan.
type Fault interface {
	fmt.Stringer
	// Spec returns what the plan stores of it.
	Spec() plan.Fault
	// Arm is called just before the fault's first step begins.
	Arm(context.Context, *Stage) (Armed, error)
}

// Preparer is a [Fault] that has a part to play before the actors start.
type Preparer interface {
	Prepare(context.Context, *Stage) error
}

// Armed is how a fault goes on. Each part may be nil.
type Armed struct {
	// Edit changes how a step is taken.
	Edit func(plan.Step) plan.Step
	// Overlap is called after each of the fault's steps but the last has begun, or
	// after its leading branch has. When it returns, the next begins.
	Overlap func(context.Context) error
	// Heal is called once the last has begun. When it returns, the fault has ended
	// or will end by itself.
	Heal func(context.Context) error
	// Disarm is called when that step has settled.
	Disarm func()
}

// Attempt is one run to make.
type Attempt struct {
	ledger.Request
	Dir    string
	Faults []Fault
	Oracle check.Oracle
	// Needs is what the faults ask of the stores.
	Needs store.Needs
	// Story tells the plan in plain words.
	Story string
	// Stagger, if set, keeps it from running in step with the others.
	Stagger *Stagger
	Signs   ledger.Signs
}

// Run makes the attempt, once a lane is free. The error is why it ended as [ledger.Failed].
func (r *Runner) Run(ctx context.Context, a Attempt) (record ledger.Record, err error) {
	record.Ended, record.Exclusive, record.Order = ledger.Failed, a.Exclusive, a.Order
	// A few generated workloads reach beyond their namespace. Those can take turns on one control plane.
	if a.Exclusive && (!a.MadeUp || a.Turn != ledger.InTurn) {
		r.clusters.Widen()
	}
	if lane, laneErr := r.takeLane(ctx, a.Turn.IsUrgent() && !a.Exclusive); laneErr != nil {
		err = laneErr
	} else {
		began := time.Now()
		err = r.runIn(ctx, lane, a, &record)
		record.Seconds = time.Since(began).Seconds()
		lane.leave()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		record.Ended = ledger.Cut
	case err != nil:
		record.Ended, record.Reason = ledger.Failed, redact.Text(err.Error())
	}
	return record, err
}

func (r *Runner) runIn(ctx context.Context, lane *lane, a Attempt, record *ledger.Record) error {
	if err := context.Cause(r.starts.doomed); err != nil {
		return err
	}
	if err := ledger.Discard(a.Dir); err != nil { // An earlier run may have had other programs.
		return err
	}
	lab, err := racelab.Start(ctx, racelab.Options{Name: a.ID, Subject: r.Subject(), Dir: a.Dir, Host: r.host})
	if err != nil {
		return err
	}
	s := &Stage{Lab: lab, Times: a.Pace, Rounds: plan.Rounds(a.Plan.Steps), attempt: a, config: r.config, lane: lane}
	if a.Why == ledger.Patient {
		s.Times = s.Times.Patient()
	}
	r.config.Secrets.Tell(lab.Recorder.Secrets(), a.Plan)
	running, stop := lab.Context(ctx)
	running, s.Cancel = context.WithCancelCause(running)
	defer context.AfterFunc(r.starts.doomed, func() { s.Cancel(context.Cause(r.starts.doomed)) })()
	if r.network == ownNetwork {
		err = backstage.Of(s.Site).Isolate()
	}
	if err == nil {
		err = s.setUp(running, r.stores)
	}
	if err == nil {
		err = s.excuseMissingImage(s.run(running))
	}
	why := cmp.Or(context.Cause(running), err)
	record.Ended, err = s.end(running, why)
	s.noteStart(ctx, why)
	record.Input, record.Leads, record.Reached = s.input, s.leads, s.reached(ctx)
	s.Recorder.View(func(h *history.History) { record.History = h }) // It has ended, and so stays as it is.
	if s.Cluster != nil && a.Probes && err == nil {
		record.Kinds = s.Cluster.Kinds()
	}
	stop()
	s.actions.Wait()
	err = errors.Join(err, s.tearDown(ctx))
	r.config.Secrets.Learn(lab.Recorder.Secrets(), a.Plan)
	return s.withoutSecrets(err)
}

// violation makes one kind of check on the history so far. That may only end a wait, or the run.
func (s *Stage) violation(ctx context.Context, kind check.Check, in check.Input) (found *check.Violation) {
	s.Recorder.View(func(h *history.History) { found = check.Find(ctx, kind, in, h) })
	return found
}

// Shows reports whether the history so far breaks a kind of check.
func (s *Stage) Shows(ctx context.Context, kind check.Check) bool {
	return s.violation(ctx, kind, s.input) != nil
}
