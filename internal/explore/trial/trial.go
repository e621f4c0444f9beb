// Package trial makes one run: it sets up the stores and the actors, takes the
// steps with the faults armed, lets each settle, and has the history judged.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/invariants"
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
	ID, Dir string
	Plan    plan.Plan
	Faults  []Fault
	// Base is nil for a run from which a baseline is learnt.
	Base   *baseline.Baseline
	Oracle check.Oracle
	Times  settle.Times
	// Exclusive asks for a control plane to itself.
	Exclusive bool
	// Control settles as if there were no Base, and still compares with it.
	Control bool
	// Skew differs between the runs of a baseline. Order picks a serial order of the steps.
	Skew, Order int
	// Stagger, if set, keeps it from running in step with the others.
	Stagger *Stagger
	// Probes tells a run without a Base to try a probe.
	Probes bool
	// Urgent is for a run that a finding or a plan waits for, and that mostly waits
	// itself. It does not queue behind the plans.
	Urgent bool
	// Waiting, if set, is called when the run begins to wait for a late retry.
	Waiting func()
}

// Story tells faults in plain words.
func Story(faults []Fault) string {
	if len(faults) == 0 {
		return "There is no fault."
	}
	var story strings.Builder
	for _, f := range faults {
		fmt.Fprintf(&story, "%s. ", f)
	}
	return strings.TrimSpace(story.String())
}

// Outcome is how an attempt ended.
type Outcome struct {
	invariants.Judgement
	// Err is the cause of an "error" verdict.
	Err     error
	Seconds float64
	// Run has no History if the run never began.
	Run baseline.Run
	// DiffersAt is the first round whose state is not its reference's, or -1.
	DiffersAt int
	// BackOff is the longest that a wrong state stood still while a failed call awaited its retry.
	BackOff time.Duration
	// Kinds are those that the cluster served.
	Kinds []string
}

// The reasons for which a run is skipped that others look for.
const (
	NeverFired = "its fault never fired"
	Refused    = "the edit is refused"
)

// ErrBudget, as the cause of a context's end, makes a run skipped.
var ErrBudget = errors.New("the budget ran out")

// These end a run early, and leave the verdict to the history.
var (
	errJudge    = errors.New("the run has shown what it can")
	errRestless = errors.New("the stores never stopped changing")
)

type inapplicableError struct{ error }

// Inapplicable ends a run as skipped: its fault would change what the steps mean.
func Inapplicable(format string, args ...any) error {
	return inapplicableError{fmt.Errorf(format, args...)}
}

// StartError is an actor that ended before the first step.
type StartError struct{ history.Process }

func (e StartError) Error() string {
	text := fmt.Sprintf("the %s would not start: it exited with status %d. Its last output:\n%s", e.Name, e.Status, e.Log)
	switch {
	case strings.Contains(e.Log, "LeaderElectionNamespace"):
		text += "\nLeader election needs a namespace. Pass --leader-elect=false, or give the operator ${NAMESPACE} by a flag or a variable, " +
			"or set operator.container: true, where racelab supplies it as a pod would."
	case strings.Contains(e.Log, "serving-certs"):
		text += "\nThe operator serves webhooks that the manifests do not declare. List config/default under manifests, or turn them off (ENABLE_WEBHOOKS: \"false\")."
	case e.PortIsTaken():
		text += "\nGive the operator ${PORT_1}, ${PORT_2} and so on to listen on, or turn its listeners off."
	}
	return text
}

// PortIsTaken reports whether it ended for that reason.
func (e StartError) PortIsTaken() bool {
	return strings.Contains(strings.ToLower(e.Log), "address already in use")
}

// IgnoreExit drops the error of a program that ended while it was being started.
// The exit is in the history, and is judged from there.
func IgnoreExit(err error) error {
	if _, exited := errors.AsType[*fixtures.ExitError](err); exited {
		return nil
	}
	return err
}

// Run makes the attempt, once a lane is free.
func (r *Runner) Run(ctx context.Context, a Attempt) Outcome {
	failed := func(err error) Outcome {
		if errors.Is(context.Cause(ctx), ErrBudget) {
			return Outcome{Judgement: invariants.Judgement{Verdict: invariants.Skipped, Reason: ErrBudget.Error()}, DiffersAt: -1}
		}
		return Outcome{Judgement: invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}, Err: err, DiffersAt: -1}
	}
	lane, err := r.takeLane(ctx, a.Urgent && !a.Exclusive)
	if err != nil {
		return failed(err)
	}
	defer lane.leave()
	began := time.Now()
	if err := Discard(a.Dir); err != nil { // An earlier run may have had other programs.
		return failed(err)
	}
	lab, err := racelab.Start(ctx, racelab.Options{Name: a.ID, Subject: r.Subject(), Dir: a.Dir, Host: r.host})
	if err != nil {
		return failed(err)
	}
	s := &Stage{Lab: lab, Times: a.Times, Rounds: plan.Rounds(a.Plan.Steps), attempt: a, config: r.config, lane: lane, differsAt: -1}
	r.config.Secrets.Tell(lab.Recorder.Secrets(), a.Plan)
	running, stop := lab.Context(ctx)
	running, s.Cancel = context.WithCancelCause(running)
	if r.network == ownNetwork {
		err = backstage.Of(s.Site).Isolate()
	}
	if err == nil {
		err = s.setUp(running, r.stores)
	}
	if err == nil {
		err = s.run(running)
	}
	outcome := s.judge(running, cmp.Or(context.Cause(running), err))
	stop()
	s.actions.Wait()
	if len(r.config.Accounts) > 0 {
		r.Usage.Add(outcome.Run.History, s.input.Setting.Namespace)
	}
	if err := s.tearDown(ctx); err != nil && outcome.Verdict != invariants.Violated {
		outcome = failed(errors.Join(outcome.Err, err))
	}
	r.config.Secrets.Learn(lab.Recorder.Secrets(), a.Plan)
	outcome.Err, outcome.Reason = s.withoutSecrets(outcome.Err), redact.Text(outcome.Reason)
	outcome.Seconds = time.Since(began).Seconds()
	return outcome
}

// judge ends the history, with what is needed to judge it again.
func (s *Stage) judge(ctx context.Context, ending error) Outcome {
	outcome := Outcome{DiffersAt: s.differsAt, BackOff: s.backOff, Run: baseline.Run{Run: s.input.Run, Order: s.attempt.Order, Leads: s.leads, Probe: s.input.Probe}}
	reason, inapplicable := errors.AsType[inapplicableError](ending)
	switch {
	case errors.Is(ending, ErrBudget):
		outcome.Judgement = s.Skip(ctx, ErrBudget.Error())
	case inapplicable:
		outcome.Judgement = s.Skip(ctx, strings.ReplaceAll(reason.Error(), "\n", ": "))
	case ending != nil && !slices.Contains([]error{errJudge, errRestless}, ending):
		outcome.Judgement, outcome.Err = s.Abort(ctx, ending), ending
	default:
		s.recordPanics()
		for _, declared := range check.Declare(s.input) {
			s.Recorder.Add(declared)
		}
		if errors.Is(ending, errRestless) && !s.Shows(ctx, check.StopsWriting{}) {
			outcome.Err = fmt.Errorf("%w within settle.timeout (%s); raise it, or ignore what keeps changing", ending, s.Times.Timeout)
			outcome.Judgement = s.Abort(ctx, outcome.Err)
		} else {
			outcome.Judgement, outcome.Err = s.Check(context.WithoutCancel(ctx))
		}
	}
	if s.Cluster != nil && s.attempt.Probes && outcome.Err == nil {
		outcome.Kinds = s.Cluster.Kinds()
	}
	s.Recorder.View(func(h *history.History) { outcome.Run.History = h }) // It has ended, and so stays as it is.
	return outcome
}

// violation makes one kind of check on the history so far.
func (s *Stage) violation(ctx context.Context, kind check.Check, in check.Input) (found *check.Violation) {
	if in.Levels[kind.Name()] == check.Off {
		return nil
	}
	s.Recorder.View(func(h *history.History) {
		for _, c := range kind.For(in) {
			violation, _ := c.Check(ctx, h) // The judge reports a doubt.
			found = cmp.Or(found, violation)
		}
	})
	return found
}

// Shows reports whether the history so far breaks a kind of check.
func (s *Stage) Shows(ctx context.Context, kind check.Check) bool {
	return s.violation(ctx, kind, s.input) != nil
}

// recordPanics puts into the history what only the actors' logs show.
func (s *Stage) recordPanics() {
	for _, r := range s.replicas {
		if report, found := check.FindPanic(r.Log()); found && !r.panicked {
			r.panicked = true
			s.Recorder.Add(history.Event{Process: &history.Process{Name: r.Name(), State: history.Panicked, Log: report}})
		}
	}
}
