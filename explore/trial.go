package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// These end a run early, and leave the verdict to the history.
var (
	errExited   = errors.New("the operator exited")
	errRestless = errors.New("the stores never stopped changing")
	errDiffers  = errors.New("the state differs from the reference")
)

const neverFired = "its fault never fired"

var keepsRunning = invariants.KeepsRunning{Prefix: operatorName}

// inapplicableError is a fault that would change what the workload means.
type inapplicableError struct{ error }

// startError is an operator that ended before the first step.
type startError struct{ history.Process }

func (e startError) Error() string {
	text := fmt.Sprintf("the operator would not start: it exited with status %d. Its last output:\n%s", e.Status, e.Log)
	switch {
	case strings.Contains(e.Log, "LeaderElectionNamespace"):
		text += "\nLeader election needs a namespace. Pass --leader-elect=false, or give the operator ${NAMESPACE} by a flag or a variable, " +
			"or set operator.container: true, where racelab supplies it as a pod would."
	case strings.Contains(e.Log, "serving-certs"):
		text += "\nThe operator serves webhooks that the manifests do not declare. List config/default under manifests, or turn them off (ENABLE_WEBHOOKS: \"false\")."
	case e.portIsTaken():
		text += "\nGive the operator ${PORT_1}, ${PORT_2} and so on to listen on, or turn its listeners off."
	}
	return text
}

func (e startError) portIsTaken() bool {
	return strings.Contains(strings.ToLower(e.Log), "address already in use")
}

func isExit(err error) bool {
	_, exited := errors.AsType[*fixtures.ExitError](err)
	return exited
}

// attempt is one run to make: of a plan, or without a baseline of its steps alone.
type attempt struct {
	id, dir   string
	plan      config.Plan
	base      *baseline
	exclusive bool
	settle    config.Settle
	// skew is different for each fault-free run.
	skew int
	// stagger, if set, keeps it from running in step with the others.
	stagger *stagger
}

// outcome is how an attempt ended.
type outcome struct {
	invariants.Judgement
	// err is the cause of an "error" verdict.
	err     error
	seconds float64
	setting state.Setting
	settled []state.Settled
	// states has the stores at each settled round.
	states []*state.Run
	// differences are those at the last settled round.
	differences []state.Difference
}

// trial is an attempt under way.
type trial struct {
	attempt
	rig
	rounds  []round
	setting state.Setting
	monitor *monitor

	settled     []state.Settled
	states      []*state.Run
	differences []state.Difference
	// began is the position at which the latest step began.
	began    int
	comeback *comeback
	trap     *toxics.Trap
	faulted  atomic.Bool
	actions  sync.WaitGroup
}

// try makes the attempt, once a lane is free.
func (x *explorer) try(ctx context.Context, a attempt) outcome {
	failed := func(err error) outcome {
		return outcome{Judgement: invariants.Judgement{Verdict: invariants.Error, Reason: err.Error()}, err: err}
	}
	leave, err := x.takeLane(ctx)
	if err != nil {
		return failed(err)
	}
	defer leave()
	began := time.Now()
	logs, _ := filepath.Glob(filepath.Join(a.dir, "*.log"))
	for _, log := range logs { // They are appended to.
		_ = os.Remove(log)
	}
	lab, err := racelab.Start(ctx, racelab.Options{Name: a.id, Subject: x.subject(), Dir: a.dir, Host: x.host})
	if err != nil {
		return failed(err)
	}
	t := &trial{attempt: a, rig: rig{Lab: lab, config: x.config}, rounds: roundsOf(a.plan.Steps)}
	running, stop := lab.Context(ctx)
	if err = t.setUp(running, x.clusters, a.exclusive); err == nil {
		err = t.run(running)
	}
	result := t.judge(running, cmp.Or(context.Cause(running), err))
	stop()
	t.actions.Wait()
	if err := t.tearDown(ctx); err != nil && result.Verdict != invariants.Violated {
		result = failed(errors.Join(result.err, err))
	}
	result.seconds = time.Since(began).Seconds()
	return result
}

func (t *trial) run(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	for i := 1; i < len(t.rounds); i++ {
		var err error
		if fault := t.plan.Fault; t.base != nil && fault.Pattern != config.Reference && fault.Step >= t.rounds[i].number && fault.Step <= t.rounds[i].last() {
			err = t.inject(ctx, i)
			if fault.Pattern == config.Coalesce && err == nil {
				i++
				t.settled, t.states = append(t.settled, state.Settled{Step: fault.Step}), append(t.states, nil)
			}
		} else {
			err = t.finish(ctx, t.begin(ctx, t.rounds[i]))
		}
		if err := t.endRound(ctx, i, err); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) start(ctx context.Context) error {
	t.setting = state.Setting{Symbols: t.symbols, Started: time.Now()}
	if t.visit != nil {
		t.setting.Namespace = t.visit.Namespace
	}
	if text, err := t.plan.Marshal(); err == nil {
		t.setting.Literals = state.Times(string(text))
	}
	t.monitor = newMonitor(t.setting, ignoreRules(t.config))
	t.Step(t.plan.Fault.String())
	t.expectStart()
	start := t.comeback // Starting the second replica must not hide what the first did.
	if err := t.tend(ctx); err != nil {
		return err
	}
	if t.base == nil {
		if err := t.awaitFirstCall(ctx); err != nil {
			return err
		}
	}
	t.comeback = start
	if err := t.endRound(ctx, 0, nil); err != nil {
		return err
	}
	if t.stagger != nil {
		turn := t.stagger.next()
		if _, err := t.await(ctx, time.Until(turn), func() bool { return false }); err != nil {
			return err
		}
	}
	return t.rig.skew(ctx, t.attempt.skew) // The operator may have made its own tables by now.
}

// endRound lets the round run its course, and compares. stepErr is how its first
// step ended.
func (t *trial) endRound(ctx context.Context, i int, stepErr error) error {
	failure, failed := errors.AsType[stepError](stepErr)
	switch {
	case stepErr != nil && (!failed || !t.hasFired()):
		return stepErr
	case failed && (failure.step.Exec == nil || !failure.step.Exec.Retry):
		return inapplicableError{errors.Join(errors.New("the step failed under the fault, so the workload is no longer the same"), stepErr)}
	}
	// From here on, a step that fails for good shows in the state.
	if stepErr == nil {
		stepErr = t.waits(ctx, t.rounds[i])
	}
	if _, timedOut := errors.AsType[stepError](stepErr); stepErr != nil && (!timedOut || !t.faulted.Load()) {
		return stepErr
	}
	if err := t.settleRound(ctx, i); err != nil {
		return err
	}
	if t.trap != nil {
		t.trap.Release()
	}
	t.settled = append(t.settled, state.Settled{Step: t.rounds[i].last(), Events: len(t.monitor.events)})
	t.states = append(t.states, t.monitor.run.Clone())
	if t.base == nil {
		return nil
	}
	reference := t.base.reference
	view := t.monitor.run.View(reference.Masks)
	if t.differences = reference.StateDiff(i, view); len(t.differences) == 0 {
		t.differences = reference.ChurnDiff(i, view)
	}
	switch {
	case len(t.differences) > 0:
		return errDiffers
	case t.faulted.Load() && !t.hasFired():
		return inapplicableError{errors.New(neverFired)}
	}
	return nil
}

func (t *trial) settleRound(ctx context.Context, i int) error {
	if t.base == nil || t.plan.Fault.Pattern == config.Reference {
		if err := t.settleReference(ctx, i); err != nil || t.visit == nil {
			return err
		}
		return t.visit.ObserveNewKinds(ctx)
	}
	quiet := t.settle.Quiet
	switch {
	case i > 0 && !t.faulted.Load():
		quiet /= 4 // Until the fault, the run only repeats the reference.
	case i > 0 && t.plan.Fault.Pattern == config.Crash && t.rounds[i].number == t.plan.Fault.Step:
		quiet *= 2 // A fresh operator pauses between its watches and its work.
	}
	if t.visit != nil && i == 0 {
		if err := cmp.Or(t.awaitComeback(ctx), t.visit.ObserveNewKinds(ctx)); err != nil {
			return err
		}
	}
	return t.settlePlan(ctx, i, quiet)
}

// judge ends the history, with what is needed to judge it again.
func (t *trial) judge(ctx context.Context, ending error) outcome {
	result := outcome{setting: t.setting, settled: t.settled, states: t.states, differences: t.differences}
	reason, inapplicable := errors.AsType[inapplicableError](ending)
	switch {
	case inapplicable:
		result.Judgement = t.Skip(ctx, strings.ReplaceAll(reason.Error(), "\n", ": "))
		return result
	case ending != nil && !slices.Contains([]error{errExited, errRestless, errDiffers}, ending):
		result.Judgement, result.err = t.Abort(ctx, ending), ending
		return result
	}
	t.Require(keepsRunning)
	t.Recorder.Add(state.Declare(state.StopsWriting{
		Setting: t.setting, Ignore: ignoreRules(t.config), Since: t.began, Pause: t.settle.Patience, Limit: t.settle.Timeout / 2,
	}))
	if t.base != nil && len(t.settled) > 0 {
		comparison := state.Comparison{Setting: t.setting, Reference: t.base.reference, Settled: t.settled}
		t.Recorder.Add(state.Declare(state.MatchesReference{Comparison: comparison}))
		comparison.Reference = comparison.Reference.ChurnOnly()
		t.Recorder.Add(state.Declare(state.NoExtraChurn{Comparison: comparison}))
	}
	for _, invariant := range t.config.Invariants {
		if invariant.Always != "" {
			t.Require(invariants.Always{Title: invariant.Name, CEL: t.user.Expand(string(invariant.Always))})
		} else if ending == nil {
			t.Require(invariants.Eventually{Title: invariant.Name, CEL: t.user.Expand(string(invariant.Eventually))})
		}
	}
	result.Judgement, result.err = t.Check(ctx)
	if ending != nil && result.Verdict != invariants.Violated && result.err == nil {
		result.err = fmt.Errorf("%w within settle.timeout (%s); raise it, or ignore what keeps changing", ending, t.settle.Timeout)
		result.Verdict, result.Reason = invariants.Error, result.err.Error()
	}
	return result
}

func ignoreRules(c *config.Config) []state.Rule {
	var rules []state.Rule
	for _, ignore := range c.Ignore {
		rules = append(rules, state.Rule{Kind: ignore.Kind, Name: ignore.Name, Path: ignore.Path})
	}
	return rules
}

func replay(setting state.Setting, events []*history.Event) *state.Run {
	run := state.NewRun(setting)
	for _, e := range events {
		if e.Change != nil {
			run.Apply(*e.Change)
		}
	}
	return run
}
