package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// listenTimeout bounds the first start of a program that must listen.
const listenTimeout = 2 * time.Minute

// recovery is one that is under way.
type recovery struct {
	settle.Recovery
	// start is its index among the starts, or -1 if the actor has kept running.
	start int
}

// Replicas returns an actor's.
func (s *Stage) Replicas(actor string) []*Replica {
	return slices.DeleteFunc(slices.Clone(s.replicas), func(r *Replica) bool { return r.actor.Name != actor })
}

// Leader returns the replica that leads, or else the actor's first.
func (s *Stage) Leader(actor string) *Replica {
	leader, _ := s.Tracker.Leader(actor)
	replicas := s.Replicas(actor)
	return replicas[max(0, slices.IndexFunc(replicas, func(r *Replica) bool { return r.Name() == leader }))]
}

// DelayRestarts leaves the actor's replicas down if they end, until resume is called.
func (s *Stage) DelayRestarts(actor string) (resume func()) {
	s.delayed = actor
	return func() { s.delayed = "" }
}

// LeaseOf returns the lease that the actor renews, which may be none.
func (s *Stage) LeaseOf(actor string) baseline.Lease {
	return s.attempt.Base.Traces[s.Round].Leases[actor]
}

// ReplicaOf returns the replica that is a client in the history. There must be one.
func (s *Stage) ReplicaOf(client string) *Replica {
	return s.replicas[slices.IndexFunc(s.replicas, func(r *Replica) bool { return r.Name() == client })]
}

// MadeAtStart returns the objects that the actors make before any step.
func (s *Stage) MadeAtStart() []baseline.Child { return s.attempt.Base.Traces[0].Children }

// startActors runs those with once to their end, and starts each other when those before it listen.
func (s *Stage) startActors(ctx context.Context) error {
	s.input.Starts = []check.Stretch{{To: math.MaxInt}}
	for _, r := range s.replicas {
		r.KeptDown.Store(true)
	}
	if err := s.runOnce(ctx); err != nil {
		return err
	}
	for _, r := range s.replicas {
		if r.actor.Once {
			continue
		}
		if err := s.startFirst(ctx, r); err != nil {
			return err
		}
		if err := s.awaitListening(ctx, r); err != nil {
			return err
		}
	}
	s.restarted = false
	if s.attempt.Base == nil || s.previous {
		return s.awaitFirstCall(ctx)
	}
	return nil
}

func (s *Stage) startFirst(ctx context.Context, r *Replica) error {
	if s.recovering[r.actor.Name] == nil {
		s.ExpectStart(r.actor.Name)
	}
	defer r.KeptDown.Store(false)
	return IgnoreExit(r.Start(ctx))
}

func (s *Stage) awaitListening(ctx context.Context, r *Replica) error {
	lacks := func() error {
		if s.isStruck(r.actor.Name) {
			return nil
		}
		return r.listens(ctx)
	}
	longest := max(listenTimeout, s.Times.Timeout)
	limit := longest
	if r.pod != nil && s.attempt.Base == nil {
		limit = s.Times.Timeout
	}
	deaf, err := s.awaitStart(ctx, r, limit, lacks)
	// One that has written is under way, as with its certificates, for which it may then wait with a back-off.
	if err == nil && deaf != nil && limit < longest && s.hasWritten(r.actor.Name, 0) {
		deaf, err = s.awaitStart(ctx, r, longest-limit, lacks)
		limit = longest
	}
	if err == nil && deaf != nil {
		return neverReadyError{stuckError{fmt.Errorf("%s did not become ready within %s: %w; its last output:\n%s", r.Name(), limit, deaf, r.LogTail())}}
	}
	return err
}

// awaitFirstCall is for a run without a baseline, which cannot know what the operator will watch.
func (s *Stage) awaitFirstCall(ctx context.Context) error {
	operator, limit := s.replicas[0], s.Times.Timeout
	if s.Cluster == nil {
		limit = s.Times.Deadline // A service may have no call to make until it is asked.
	}
	silent, err := s.awaitStart(ctx, operator, limit, func() error {
		if s.Tracker.CalledSince(traffic.Operator, 0) || operator.actor.ReadyPort != "" && s.Cluster == nil {
			return nil
		}
		return errors.New("it has made no call to any store")
	})
	if err != nil {
		return err
	}
	if silent != nil && s.Cluster != nil && operator.actor.ReadyPort == "" {
		hint := "; does it read KUBECONFIG?"
		if operator.pod != nil {
			hint = "."
		}
		return neverReadyError{fmt.Errorf("the operator made no call to any store within %s (settle.timeout)%s Its last output:\n%s", limit, hint, operator.LogTail())}
	}
	_, err = s.Await(ctx, s.Times.Deadline, func() bool {
		return !slices.ContainsFunc(s.replicas[1:], func(r *Replica) bool { return r.actor.ReadyPort == "" && !s.Tracker.CalledSince(r.actor.Name, 0) })
	})
	return err
}

// endStart is called once the start has settled.
func (s *Stage) endStart(ctx context.Context) error {
	s.lane.runner.starts.succeed()
	s.input.Starts[0].To = s.Position()
	if a := s.attempt; a.AtHome && a.Why.HasNoFault() && (a.Exclusive || s.lane.yield()) && a.Signs.Waits != nil {
		a.Signs.Waits() // From here on, such a run mostly lets time pass.
	}
	if s.attempt.Stagger != nil {
		if err := s.Pass(ctx, s.attempt.Stagger.next()); err != nil {
			return err
		}
	}
	for _, session := range s.sessions { // The actors may have made their own tables by now.
		if s.attempt.Skew > 0 {
			if err := session.Skew(ctx, s.attempt.Skew); err != nil {
				return err
			}
		}
	}
	return nil
}

// supervise reads the history, and restarts a replica that has ended, as a kubelet would.
func (s *Stage) supervise(ctx context.Context) error {
	down := slices.DeleteFunc(slices.Clone(s.replicas), func(r *Replica) bool { return r.KeptDown.Load() || r.actor.Name == s.delayed || r.Running() })
	var events []*history.Event
	s.Recorder.View(func(h *history.History) { events = slices.Clip(h.Events) }) // Events never change.
	fresh := s.Tracker.Observe(events, time.Now())
	for _, e := range fresh {
		if e.Call != nil && s.Cluster != nil && (s.attempt.Base == nil || s.previous) && s.input.Probe == nil && s.Cluster.NeedsToBeAlone(*e.Call) {
			if s.Round == 0 && e.Call.Commits && s.config.HasPods() {
				s.Cluster.StartsAlone()
			}
			return kubernetes.ErrNotAlone
		}
		if e.Process != nil && e.Process.State == history.Exited && !s.isInit(e.Process.Name) {
			if err := s.noteExit(ctx, *e.Process); err != nil {
				return err
			}
		}
	}
	if err := s.attendCluster(ctx, fresh); err != nil {
		return err
	}
	if err := s.expireOrphans(ctx); err != nil {
		return err
	}
	for _, r := range down {
		if r.isDone || r.actor.Once && time.Since(r.failedAt) < s.Times.Quiet {
			continue
		}
		if r.actor.Once || s.Leader(r.actor.Name) == r {
			s.ExpectStart(r.actor.Name)
		}
		if err := r.Start(ctx); IgnoreExit(err) != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) attendCluster(ctx context.Context, fresh []*history.Event) error {
	if s.Cluster == nil {
		return nil
	}
	if err := s.followVolumes(ctx, fresh); err != nil {
		return err
	}
	acted, err := s.Cluster.Attend(ctx, fresh)
	if acted {
		s.RestartClocks()
	}
	return cmp.Or(s.Cluster.Err(), err)
}

// maxExits bounds the restarts of actors that end by themselves.
const maxExits = 5

func (s *Stage) noteExit(ctx context.Context, exit history.Process) error {
	most := maxExits
	if s.input.Actors.IsOnce(exit.Name) {
		r := s.ReplicaOf(exit.Name)
		if r.isDone = exit.Status == 0; r.isDone {
			return nil
		}
		if r.failedAt = time.Now(); s.Shows(ctx, check.KeepsRunning{}) && s.FiredSince(0) {
			return errStopped
		}
		most *= len(s.replicas) + 1
		s.ExpectStart(r.actor.Name)
	}
	switch s.exits++; {
	case s.Round == 0 && !s.FiredSince(0) && !s.onlySteppedDown(ctx):
		return StartError{exit}
	case s.exits <= most:
		return nil
	case s.Shows(ctx, check.KeepsRunning{}):
		return errStopped
	}
	return stuckError{fmt.Errorf("%s keeps exiting; its last output:\n%s", exit.Name, exit.Log)}
}

// onlySteppedDown reports whether each exit so far was that of a leader which had lost its lease, as one may on a busy machine.
func (s *Stage) onlySteppedDown(ctx context.Context) bool {
	in := s.input
	in.Levels = nil
	return s.violation(ctx, check.KeepsRunning{}, in) == nil
}

// ExpectStart makes the next settling wait until the actor has started as it did without a fault.
func (s *Stage) ExpectStart(actor string) {
	r := &recovery{settle.Recovery{Actor: actor, Since: s.Position(), Leads: true}, len(s.input.Starts)}
	if earlier := s.recovering[actor]; earlier != nil && earlier.start >= 0 {
		r.start = earlier.start
	} else {
		s.input.Starts = append(s.input.Starts, check.Stretch{From: r.Since, To: math.MaxInt})
	}
	if base := s.attempt.Base; base != nil && !s.previous {
		isOthers := func(w traffic.Watch) bool { return w.Actor != actor }
		r.Watches = slices.DeleteFunc(slices.Clone(base.Traces[0].Watching), isOthers)
		r.Calls = len(slices.DeleteFunc(slices.Clone(base.Traces[0].Links), isOthers)) > 0
	}
	s.recovering[actor], s.restarted = r, true
}

// ExpectWatches makes it wait until these, all of one actor, have been opened again.
func (s *Stage) ExpectWatches(actor string, watches []traffic.Watch) {
	if s.recovering[actor] == nil {
		s.recovering[actor] = &recovery{settle.Recovery{Actor: actor, Since: s.Position(), Watches: watches}, -1}
	}
}

// AwaitRecovery waits for what is expected of the actors, or for the timeout. The checks then tell what is missing.
func (s *Stage) AwaitRecovery(ctx context.Context) error {
	if len(s.recovering) == 0 {
		return nil
	}
	_, err := s.Await(ctx, s.Times.Timeout, func() bool {
		for actor, r := range s.recovering {
			isDeaf := func(replica *Replica) bool {
				return !replica.KeptDown.Load() && (replica.actor.Once && !replica.isDone || replica.listens(ctx) != nil || s.isUnready(ctx, replica))
			}
			if s.Tracker.HasRecovered(r.Recovery) && !slices.ContainsFunc(s.Replicas(actor), isDeaf) {
				s.endRecovery(actor)
			}
		}
		return len(s.recovering) == 0
	})
	if err != nil {
		return err
	}
	for _, actor := range slices.Sorted(maps.Keys(s.recovering)) {
		s.dropProbe(ctx, actor)
		s.endRecovery(actor)
	}
	s.RestartClocks()
	return nil
}

func (s *Stage) endRecovery(actor string) {
	r := s.recovering[actor]
	if delete(s.recovering, actor); r.start >= 0 {
		s.input.Starts[r.start].To = s.Position()
	}
	// A standby may have opened its watches long before. And a watch is sure to be
	// needed only if it is opened at the start, and has events later.
	if base := s.attempt.Base; base != nil && s.FiredSince(0) && len(s.Replicas(actor)) == 1 {
		due := r.Recovery
		due.Watches = slices.DeleteFunc(slices.Clone(r.Watches), func(w traffic.Watch) bool {
			return !slices.Contains(base.Traces[0].Watching, w) || !base.Hears(w)
		})
		s.input.Recoveries = append(s.input.Recoveries, due)
	}
}
