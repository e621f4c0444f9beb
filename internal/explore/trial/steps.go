package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// action is a step under way. It runs beside the stage, which may have to heal a
// link or restart an actor before the step can end.
type action struct {
	done  chan struct{}
	err   error
	steps []plan.Step
	// givesUp tells it to make no further attempt.
	givesUp atomic.Bool
}

func (a *action) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// stepError is a step that could not be taken.
type stepError struct {
	number int
	step   plan.Step
	err    error
	// persisted tells that it was tried, or waited for, until the time was up.
	persisted bool
}

func (e stepError) Error() string {
	return e.step.Place.Errorf("%.200s: %s", e.step, e.step.Redact(e.err.Error())).Error()
}

func (e stepError) Unwrap() error { return e.err }

// isRefusal reports whether the API server or a webhook said no.
func (e stepError) isRefusal() bool {
	return apierrors.IsInvalid(e.err) || apierrors.IsBadRequest(e.err) || apierrors.IsForbidden(e.err)
}

// beginRound starts the actors, or the round's first step.
func (s *Stage) beginRound(ctx context.Context) error {
	if s.Round == 0 {
		return s.startActors(ctx)
	}
	number := s.Rounds[s.Round].First
	step := s.Rounds[s.Round].Steps[0]
	for _, fault := range s.armed {
		if fault.Edit != nil {
			step = fault.Edit(step)
		}
	}
	at := slices.IndexFunc(s.armed, func(fault armedFault) bool { return fault.branch > 0 })
	switch {
	case step.Restore != nil:
		s.narrate(number, step)
		return s.restore(ctx, number, step)
	case step.Together == nil:
		s.begin(ctx, number, step)
	case at >= 0:
		return s.beginAtOnce(ctx, step.Together, s.armed[at])
	case s.attempt.Base == nil || s.attempt.Why.HasNoFault():
		return s.takeInOrder(ctx, step.Together)
	default: // Any other fault must meet the same interleaving each time.
		s.begin(ctx, number, step.Together...)
	}
	return nil
}

func (s *Stage) beginAtOnce(ctx context.Context, branches []plan.Step, fault armedFault) error {
	number := s.Rounds[s.Round].First
	s.begin(ctx, number, branches[fault.branch-1])
	if fault.Overlap != nil {
		if err := fault.Overlap(ctx); err != nil {
			return err
		}
	}
	for i, branch := range branches {
		if i != fault.branch-1 {
			s.begin(ctx, number, branch)
		}
	}
	return nil
}

// takeInOrder lets each branch run its course before the next begins.
func (s *Stage) takeInOrder(ctx context.Context, branches []plan.Step) error {
	number := s.Rounds[s.Round].First
	for n, i := range plan.Order(s.attempt.Plan.Steps, number-1, s.attempt.Order) {
		s.begin(ctx, number, branches[i])
		if err := cmp.Or(s.AwaitSteps(ctx), s.AwaitIdle(ctx)); err != nil {
			return err
		}
		if n == 0 {
			s.leads[s.Round] = check.Stretch{From: s.input.Began, To: s.Position()}
		}
	}
	return nil
}

// begin takes steps one after the other, beside the stage. Number 0 is the probe.
func (s *Stage) begin(ctx context.Context, number int, steps ...plan.Step) {
	earlier := slices.Clone(s.running)
	s.narrate(number, steps[0])
	s.act(steps, func(a *action) error {
		for _, other := range earlier { // No client can use an answer before it has it.
			if len(plan.Step{Together: steps}.Needs(other.steps)) > 0 {
				<-other.done
			}
		}
		for i, step := range steps {
			if i > 0 {
				s.narrate(number, step)
			}
			if err := s.persist(ctx, a, number, step, func(ctx context.Context) error { return s.take(ctx, step) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Stage) act(steps []plan.Step, do func(*action) error) {
	a := &action{done: make(chan struct{}), steps: steps}
	s.running = append(s.running, a)
	s.actions.Go(func() {
		defer close(a.done)
		a.err = do(a)
	})
}

func (s *Stage) narrate(number int, step plan.Step) {
	if number == 0 {
		s.Step(fmt.Sprintf("probe: %.200s", step))
	} else {
		s.Step(fmt.Sprintf("step %d: %.200s", number, step))
	}
}

// persist takes a step again for as long as a user would.
func (s *Stage) persist(ctx context.Context, a *action, number int, step plan.Step, take func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, s.Times.Timeout)
		err := take(attempt)
		cancel()
		if err == nil {
			return nil
		}
		repeats := s.mayPass(err)
		if step.IsRequest() {
			repeats = s.faulted.Load() && isRepeatable(step, err)
		}
		if !repeats || a.givesUp.Load() {
			return stepError{number, step, err, repeats}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(s.Times.Quiet / 3):
		}
	}
}

// mayPass reports whether the API server's error is one that ends by itself. A webhook is down
// while the operator is, and a conversion webhook's cache takes a moment to notice that it is back.
func (s *Stage) mayPass(err error) bool {
	return apierrors.IsInternalError(err) && s.config.HasWebhooks() || apierrors.IsTooManyRequests(err)
}

func (s *Stage) take(ctx context.Context, step plan.Step) error {
	switch {
	case step.IsRequest():
		return s.request(ctx, step)
	case step.Finish != nil:
		return s.recorded("finish", history.ValueOf(step.String()), func() error { return s.Cluster.Take(ctx, step, s.user) })
	}
	return s.Cluster.Take(ctx, step, s.user)
}

// recorded puts a step that passes no gate into the history.
func (s *Stage) recorded(verb string, input history.Value, do func() error) error {
	return s.answered(verb, input, func() (check.Answer, error) { return check.Answer{}, do() })
}

// answered is recorded for a step that is told something.
func (s *Stage) answered(verb string, input history.Value, do func() (check.Answer, error)) error {
	call := s.Recorder.Begin(history.Call{Client: traffic.User, Server: s.replicas[0].Name(), Verb: verb, Input: input})
	answer, err := do()
	result := history.Return{Outcome: history.OK, Output: answer.Value()}
	if err != nil {
		result = history.Return{Outcome: history.Unknown, Error: err.Error()}
	}
	s.Recorder.Return(call, result)
	return err
}

// LatestStepEnded reports whether the step that began last has.
func (s *Stage) LatestStepEnded() bool {
	return len(s.running) == 0 || s.running[len(s.running)-1].ended()
}

// AwaitSteps waits until every step that has begun has ended. One that fails is
// tried again for a while, counted from when the actors are back.
func (s *Stage) AwaitSteps(ctx context.Context) error {
	if len(s.running) == 0 {
		return nil
	}
	ended := func() bool { return !slices.ContainsFunc(s.running, func(a *action) bool { return !a.ended() }) }
	for interrupted := true; interrupted && !ended(); {
		if err := s.AwaitRecovery(ctx); err != nil {
			return err
		}
		var err error
		if interrupted, err = s.Await(ctx, s.Times.Patience+2*s.Times.Deadline, func() bool { return ended() || len(s.recovering) > 0 }); err != nil {
			return err
		}
	}
	if err := s.outwaitLease(ctx, ended); err != nil {
		return err
	}
	for _, a := range s.running {
		a.givesUp.Store(true)
	}
	if _, err := s.Await(ctx, 2*s.Times.Timeout, ended); err != nil {
		return err
	}
	var err error
	for _, a := range s.running {
		<-a.done
		err = cmp.Or(err, a.err)
	}
	s.running = nil
	s.RestartClocks()
	return err
}

// AwaitStepsUnderFault is AwaitSteps while an actor is kept from acting. A step
// that needs it makes the plan inapplicable.
func (s *Stage) AwaitStepsUnderFault(ctx context.Context) error {
	if err := s.AwaitIdle(ctx); err != nil {
		return err
	}
	if s.LatestStepEnded() {
		err := s.AwaitSteps(ctx)
		if _, failed := errors.AsType[stepError](err); !failed {
			return err
		}
	} else if ended, err := s.Await(ctx, s.Times.Deadline, s.LatestStepEnded); err != nil || ended {
		return cmp.Or(err, s.AwaitStepsUnderFault(ctx))
	}
	return Inapplicable("the steps cannot be taken while the fault lasts")
}

// takeWaits takes the round's wait steps, once.
func (s *Stage) takeWaits(ctx context.Context) error {
	round := s.Rounds[s.Round]
	for i, step := range round.Steps {
		if step.Wait == nil || s.waited >= round.First+i {
			continue
		}
		s.waited = round.First + i
		s.narrate(s.waited, step)
		if err := cmp.Or(s.AwaitRecovery(ctx), s.wait(ctx, step)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) wait(ctx context.Context, step plan.Step) error {
	condition, err := state.Compile(s.Recorder.Secrets().InName(s.user.Expand(string(step.Wait.Until))))
	if err != nil {
		return err
	}
	var doubt, interruption error
	timeout := cmp.Or(step.Wait.Timeout, s.Times.Timeout)
	err = s.recorded("wait", history.ValueOf(step.Wait.Until), func() error {
		var holds bool
		holds, interruption = s.Await(ctx, timeout, s.cachedByState(func() (holds bool) {
			holds, doubt = condition.Holds(s.Tracker.Run)
			return holds
		}))
		if holds {
			return nil
		}
		return errors.Join(fmt.Errorf("still not true after %s", timeout), doubt)
	})
	if err == nil || interruption != nil {
		return interruption
	}
	return stepError{s.waited, step, err, true}
}
