package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/toxics"
)

// Stage is a run under way, as its faults see it. One goroutine uses it.
type Stage struct {
	*racelab.Lab
	Times   settle.Times
	Tracker *settle.Tracker
	// Cluster is nil unless the config uses Kubernetes.
	Cluster *kubernetes.Session
	Rounds  []plan.Round
	// Round is the index of the latest to begin.
	Round int
	// Cancel ends the run early. Unlike the end of the caller's context, it leaves
	// time to reset the control plane for the next.
	Cancel context.CancelCauseFunc

	attempt  Attempt
	config   *config.Config
	lane     *lane
	sessions map[string]store.Session
	replicas []*Replica
	// inits names the init containers that have been started.
	inits []string
	// user holds the variables as a step sees them.
	user config.Variables
	kept kept

	// input gathers what the checks need.
	input      check.Input
	leads      map[int]check.Stretch
	asides     asides
	armed      []armedFault
	recovering map[string]*recovery
	// disrupt, if set, follows the last step.
	disrupt func(context.Context) error
	// delayed names an actor that is not restarted for now.
	delayed string
	exits   int
	// previous tells that the actors run as their previous release.
	previous bool
	// faulted tells that a fault has been armed, and restarted that an actor has been since the round began.
	faulted   atomic.Bool
	restarted bool
	// hasDoubted tells that it has given that sign.
	hasDoubted bool
	// running has the steps that have begun, and that nothing has waited for.
	running []*action
	actions sync.WaitGroup
	// waited is the number of the latest wait step.
	waited int
	// data is nil unless the config has that key. gaveUp tells that real pods have had their time in this round.
	data   *dataClient
	gaveUp bool
	// storeFaults are healed before the stores are read.
	storeFaults []*toxics.Fault
	// orphans has, for each etcd lease of a process that has ended, when its successor was first seen at work.
	orphans map[int64]time.Time
	// userHome makes the folder and the kubeconfig of exec steps.
	userHome    sync.Once
	userHomeErr error
}

type armedFault struct {
	Armed
	// last is the round in which it heals.
	last   int
	branch int
	actor  string
}

func (s *Stage) run(ctx context.Context) error {
	s.Step(s.attempt.Story)
	for _, fault := range s.attempt.Faults {
		if early, prepares := fault.(Preparer); prepares {
			if err := early.Prepare(ctx, s); err != nil {
				return err
			}
		}
	}
	defer func() { s.data.stop() }()
	for s.Round = range s.Rounds {
		if err := s.takeRound(ctx); err != nil {
			return s.excusePrevious(err)
		}
	}
	s.input.Finished = true
	if err := s.awaitDeletions(ctx); err != nil {
		return err
	}
	if s.attempt.Oracle.RestartsAfter > 0 {
		return s.restartAtRest(ctx)
	}
	if s.disrupt != nil {
		if err := s.takeDisruption(ctx); err != nil {
			return err
		}
		return s.readAfterDisruption(ctx)
	}
	return s.probe(ctx)
}

func (s *Stage) takeRound(ctx context.Context) error {
	s.input.Began, s.restarted = s.Position(), false
	s.beginAside()
	for _, fault := range s.attempt.Faults {
		if spec := fault.Spec(); plan.RoundOf(s.Rounds, spec.Step) == s.Round {
			s.recordPanics() // One that came before the fault must stand before it.
			s.faulted.Store(true)
			armed, err := fault.Arm(ctx, s)
			if err != nil {
				return err
			}
			s.armed = append(s.armed, armedFault{armed, plan.RoundOf(s.Rounds, spec.LastStep()), spec.Branch, spec.ActorName()})
		}
	}
	err, goesOn := s.beginRound(ctx), false
	for _, fault := range s.armed {
		next := fault.Heal
		if fault.last > s.Round {
			next, goesOn = fault.Overlap, true
		}
		if err == nil && next != nil {
			err = next(ctx)
		}
	}
	if goesOn && err == nil {
		s.input.Settled = append(s.input.Settled, state.Settled{Step: s.Rounds[s.Round].Last(), Began: s.input.Began})
		return nil
	}
	return s.endRound(ctx, err)
}

// endRound lets the round run its course, and compares. err is how it has gone so far.
func (s *Stage) endRound(ctx context.Context, err error) error {
	if err == nil {
		err = s.AwaitSteps(ctx)
	}
	if err == nil {
		err = s.takeWaits(ctx)
	}
	if failure, failed := errors.AsType[stepError](err); failed {
		err = s.weigh(failure)
	}
	if linger := s.attempt.Linger; err == nil && linger.For > 0 && linger.Round == s.Round {
		err = s.Pass(ctx, linger.For)
	}
	if s.data != nil && s.data.isInDoubt.Load() { // The stores may rightly hold a value more or less.
		s.input.ComparedFrom = len(s.Rounds)
	}
	if err == nil {
		err = s.settleRound(ctx)
	}
	if err == nil {
		err = s.awaitLateCall(ctx)
	}
	if err != nil {
		return err
	}
	for _, fault := range s.armed {
		if fault.Disarm != nil {
			fault.Disarm()
		}
	}
	s.armed = nil
	s.input.Settled = append(s.input.Settled, s.moment())
	s.endAside()
	isDamaged, err := s.endDataRound(ctx)
	switch {
	case err != nil:
		return err
	case isDamaged, s.differs(ctx, s.input), s.input.StepFailure != nil, len(s.input.Recoveries) > 0 && s.Shows(ctx, check.Recovers{}):
		return errStopped
	case !s.allFired():
		return ErrUnfired
	case s.Round == 0:
		return s.endStart(ctx)
	}
	return nil
}

func (s *Stage) moment() state.Settled {
	return state.Settled{Step: s.Rounds[s.Round].Last(), Began: s.input.Began, Events: len(s.Tracker.Events)}
}

// inputIfSettled is what the checks would be told if the round ended now.
func (s *Stage) inputIfSettled() check.Input {
	in := s.input
	in.Settled = append(slices.Clip(in.Settled), s.moment())
	return in
}

// weigh returns nil if the failure of a step is for the checks to judge.
func (s *Stage) weigh(failure stepError) error {
	overlapped := s.Round > 1 && s.input.Settled[s.Round-1].Events == 0
	switch {
	case !s.FiredSince(0) && !overlapped && s.attempt.Plan.Partial && failure.isRefusal():
		return ErrRefused
	case !s.FiredSince(0) && s.attempt.MadeUp && !errors.Is(failure, kubernetes.ErrNotAlone):
		return skipError{fmt.Errorf("a step that racelab has made up fails\n%w", failure), ledger.Refused}
	case len(s.armed) > 0 && !failure.persisted && (overlapped || s.FiredSince(0)):
		return Inapplicable("the step failed under the fault, so the workload is no longer the same\n%w", failure)
	case !s.FiredSince(0):
		return failure
	case errors.Is(failure, errNotKept): // The earlier answer has been judged, and may rightly have been "it exists".
		return errStopped
	}
	s.input.StepFailure = &check.StepFailure{Step: failure.number, Text: failure.step.String(), Calls: check.Stretch{From: s.input.Began, To: s.Position()}}
	return nil
}

// differs reports whether the state is wrong in a way that is an error, after which
// later steps would only show its consequences. A witness goes on.
func (s *Stage) differs(ctx context.Context, in check.Input) bool {
	reference := in.Reference
	if !s.isCompared() || s.attempt.Why.HasNoFault() {
		return false
	}
	view, oracle := s.Tracker.Run.View(reference.Masks), in.Oracle
	isError := func(c check.Check) bool {
		found, level := s.violation(ctx, c, in), in.Levels[c.Name()]
		return found != nil && (level == history.LevelError || level == "" && !found.Warning)
	}
	inState, inChurn := len(reference.StateDiff(s.Round, view)) > 0, oracle.Check == "" && len(reference.ChurnDiff(s.Round, view)) > 0
	return inState && isError(check.MatchesReference{}) || inChurn && isError(check.NoExtraChurn{})
}

func (s *Stage) isCompared() bool {
	return s.Round >= s.input.ComparedFrom && !s.previous && s.input.Reference != nil && len(s.input.Reference.Steps[s.Round]) > 0
}

// Position is that of the next event.
func (s *Stage) Position() (n int) {
	s.Recorder.View(func(h *history.History) { n = len(h.Events) })
	return n
}

// Began is the position at which a round began.
func (s *Stage) Began(round int) int {
	if round == s.Round {
		return s.input.Began
	}
	return s.input.Settled[round].Began
}

// FiredSince reports whether a fault that was planned at or after a position has fired.
func (s *Stage) FiredSince(position int) bool {
	return s.anyFault(func(span history.FaultSpan) bool { return span.Planned.Seq >= position && span.Fired != nil })
}

func (s *Stage) allFired() bool {
	return !s.anyFault(func(span history.FaultSpan) bool { return span.Fired == nil })
}

func (s *Stage) anyFault(fits func(history.FaultSpan) bool) (found bool) {
	s.Recorder.View(func(h *history.History) { found = slices.ContainsFunc(h.Faults(), fits) })
	return found
}

// NoteUnready has the statuses judged now, while pods are held back.
func (s *Stage) NoteUnready() { s.input.Unready = append(s.input.Unready, s.moment()) }

// Link returns the paths between an actor and a store.
func (s *Stage) Link(actor, store string) toxics.Paths {
	return toxics.Split(s.Replicas(actor)[0].actor.Clients(), s.Servers(store))
}

// Servers names those of a store.
func (s *Stage) Servers(store string) []string { return s.sessions[store].Servers() }
