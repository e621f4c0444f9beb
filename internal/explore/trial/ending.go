package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
)

// These end a run early, and leave the verdict to the history.
var (
	errStopped  = errors.New("the run has shown what it can")
	errRestless = errors.New("the stores never stopped changing")
)

// skipError ends a run whose plan does not apply.
type skipError struct {
	error
	ending ledger.Ending
}

// A fault returns these if its moment never came, or if the server refused its edit.
var (
	ErrUnfired error = skipError{errors.New("its fault never fired"), ledger.Unfired}
	ErrRefused error = skipError{errors.New("the edit is refused"), ledger.Refused}
)

// Inapplicable ends a run as skipped: its fault would change what the steps mean.
func Inapplicable(format string, args ...any) error {
	return skipError{fmt.Errorf(format, args...), ledger.Inapplicable}
}

// StartError is an actor that ended before the first step.
type StartError struct{ history.Process }

func (e StartError) Error() string {
	text := fmt.Sprintf("the %s would not start: it exited with status %d. Its last output:\n%s", e.Name, e.Status, e.Log)
	switch {
	case strings.Contains(e.Log, "LeaderElectionNamespace"):
		text += "\nLeader election needs a namespace. Name its Deployment under operator.deployment, and racelab supplies it as a pod would; " +
			"or pass --leader-elect=false, or give the operator ${NAMESPACE} by a flag or a variable."
	case strings.Contains(e.Log, "serving-certs"):
		text += "\nIt found no certificate for its webhooks. If the manifests do not declare them, list config/default there, or turn them off (ENABLE_WEBHOOKS: \"false\"). " +
			"If it mounts a Secret that nothing fills, add {path: " + config.PodCertDir + ", certificate: true} to its files."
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

// end declares the run's checks and ends its history. why is what ended the run, or nil.
// The error is why it could not be made.
func (s *Stage) end(ctx context.Context, why error) (ledger.Ending, error) {
	s.Recorder.View(func(h *history.History) { s.input.Actors = s.input.Actors.WithLocks(h.Events) })
	if errors.Is(why, errRestless) && !s.Shows(ctx, check.StopsWriting{}) {
		why = stuckError{fmt.Errorf("%s within settle.timeout (%s); raise it, or ignore what keeps changing", errRestless.Error(), s.Times.Timeout)}
		if s.attempt.MadeUp && !s.FiredSince(0) {
			why = Inapplicable("under steps that racelab has made up, %s", errRestless.Error())
		}
	}
	ending, end, counts := ledger.Failed, history.End{}, check.IsBinding
	skip, isSkipped := errors.AsType[skipError](why)
	switch {
	case why == nil:
		ending, counts = ledger.Finished, nil
	case errors.Is(why, errStopped) || errors.Is(why, errRestless):
		ending, counts, why = ledger.Stopped, nil, nil
	case errors.Is(why, ledger.ErrCut):
		ending, end.Skipped, why = ledger.Cut, why.Error(), nil
	case isSkipped:
		ending, end.Skipped, why = skip.ending, strings.ReplaceAll(skip.Error(), "\n", ": "), nil
	case !isOfActors(why): // What the actors did about a server of ours that failed is not their fault.
		counts = func(string) bool { return false }
	case s.Round == 0: // A program that cannot start has shown no bug, unless it lacks a permission.
		counts = func(name string) bool { return name == check.Authorized{}.Name() }
	}
	if !s.previous || counts == nil { // The previous release's bugs are past mending.
		s.declare(counts)
	}
	if counts == nil {
		why = s.readStores(context.WithoutCancel(ctx))
	}
	if why != nil {
		ending, end = ledger.Failed, history.End{Error: why.Error()}
	}
	if err := s.Recorder.Finish(end); err != nil {
		return ledger.Failed, err
	}
	return ending, why
}

// stuckError is an actor that keeps a run from going on.
type stuckError struct{ error }

// isOfActors tells an error that the programs under test may have caused from one of the harness.
func isOfActors(err error) bool {
	_, isStuck := errors.AsType[stuckError](err)
	_, isStep := errors.AsType[stepError](err)
	_, isStart := errors.AsType[StartError](err)
	return isStuck || isStep || isStart
}

// declare makes the checks a part of the history: those that count, or all if counts is nil.
func (s *Stage) declare(counts func(name string) bool) {
	s.recordPanics()
	in := s.input
	if s.attempt.Why.HasNoFault() {
		in.Reference, in.Generated = nil, nil
	}
	for _, declared := range check.Declare(in) {
		if counts == nil || counts(declared.Check.Invariant) {
			s.Recorder.Add(declared)
		}
	}
}

// readStores brings the history up to all that the stores hold.
func (s *Stage) readStores(ctx context.Context) error {
	err := s.Err()
	if err == nil {
		err = s.Network.Heal(ctx)
	}
	for _, fault := range s.storeFaults {
		if err == nil {
			err = fault.Heal(ctx)
		}
	}
	if err == nil {
		err = s.Snapshot(ctx)
	}
	if failure := s.Err(); failure != nil {
		return failure
	}
	return err
}

// recordPanics puts into the history what only the actors' logs show.
func (s *Stage) recordPanics() {
	for _, r := range s.replicas {
		if r.Server == nil {
			continue
		}
		for _, report := range check.FindPanics(r.Log()) {
			if kind := check.PanicKind(report); !slices.Contains(s.input.Panics, kind) {
				s.input.Panics = append(s.input.Panics, kind)
				s.Recorder.Add(history.Event{Process: &history.Process{Name: r.Name(), State: history.Panicked, Log: report}})
			}
		}
	}
}
