package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/settle"
)

// expireOrphans revokes the etcd leases of processes that have ended, in place of waiting for them to run out. It
// first lets the successor meet their keys, as it would. A live process is never treated so, since it has its own clock.
func (s *Stage) expireOrphans(ctx context.Context) error {
	now, waiting := time.Now(), map[int64]time.Time{}
	for _, o := range s.Tracker.Orphans(now) {
		if !o.WasRenewed && !s.isInTheWay(o) {
			continue
		}
		due, isKnown := s.orphans[o.Lease]
		if !isKnown {
			due = now.Add(s.Times.Patience)
		}
		if r := s.ReplicaOf(o.Client); r.KeptDown.Load() || r.isDone || s.hasCalled(o.Client, o.Since) {
			due = slices.MinFunc([]time.Time{due, now.Add(s.Times.Quiet)}, time.Time.Compare)
		}
		if waiting[o.Lease] = due; now.Before(due) {
			continue
		}
		if err := s.Etcd().Cluster.ExpireLease(ctx, o.Lease); err != nil {
			return err
		}
		s.Recorder.Note(history.Observation, fmt.Sprintf("%s has ended, so its lease is revoked, in place of waiting %s for it", o.Client, max(0, o.Left).Round(time.Second)))
		waiting[o.Lease] = now.Add(s.Times.Timeout) // The observer has yet to tell.
		s.RestartClocks()
	}
	s.orphans = waiting
	return nil
}

// isInTheWay reports whether a lease that nobody renewed is a lock, and not the lifetime of data: no
// run without a fault has such a key at the end of a round.
func (s *Stage) isInTheWay(o settle.Orphan) bool {
	if _, isKnown := s.orphans[o.Lease]; isKnown || !s.isCompared() || o.Left > s.Times.LongestLease() {
		return isKnown
	}
	stable := s.Tracker.Run.Namer(s.input.Masks)
	return !slices.ContainsFunc(s.attempt.Base.Traces, func(t baseline.Trace) bool {
		return slices.ContainsFunc(o.Keys, func(key string) bool { return slices.Contains(t.Leased, stable(history.Etcd, key)) })
	})
}

func (s *Stage) hasCalled(client string, since int) bool {
	return slices.ContainsFunc(s.Tracker.Events[since:], func(e *history.Event) bool { return e.Call != nil && e.Call.Client == client })
}

// outwaitLease gives what has not happened yet more time, if the end of a lease may bring it about.
func (s *Stage) outwaitLease(ctx context.Context, done func() bool) error {
	if status := s.Status(); s.Times.AwaitsLease(status) {
		_, err := s.Await(ctx, status.LeaseLeft+s.Times.Deadline, done)
		return err
	}
	return nil
}
