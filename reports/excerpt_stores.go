package reports

import (
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/history"
)

const (
	maxStaleReads = 3
	maxExpiries   = 3
	// maxStatements bounds those that are drawn of one transaction, beside its commit.
	maxStatements = 5
)

// addStaleReads adds the reads, up to the evidence, that a fault let see less than had been committed.
func (s *excerpt) addStaleReads() {
	s.stale = map[int]string{}
	var reads []int
	var revision int64
	lagsFrom, isBehind := -1, false
	for _, e := range s.h.Events[:s.last+1] {
		switch {
		case e.Change != nil && e.Change.Store == history.Etcd:
			revision = e.Change.Revision
		case e.Change != nil && e.Change.Store == history.Postgres:
			isBehind = lagsFrom >= 0
		case e.Fault != nil && e.Fault.Phase == history.Fired && s.h.Events[e.Fault.Plan].Fault.Kind == history.ReplicaLag:
			lagsFrom = e.Fault.Plan
		case e.Fault != nil && e.Fault.Phase == history.Ended && e.Fault.Plan == lagsFrom:
			lagsFrom, isBehind = -1, false
		case e.Call == nil || !e.Call.MayBeStale:
		case e.Call.Store == history.Postgres && e.Call.Verb == "select" && isBehind:
			s.stale[e.Seq], reads = "from a replica that lacks what has been committed since the lag began", append(reads, e.Seq)
		case e.Call.Store == history.Etcd:
			if read := s.h.Operation(e.Seq).Result; read.Outcome == history.OK && read.Revision < revision {
				s.stale[e.Seq], reads = fmt.Sprintf("when the cluster is at revision %d", revision), append(reads, e.Seq)
			}
		}
	}
	for _, seq := range reads[max(0, len(reads)-maxStaleReads):] {
		s.add(seq)
	}
}

// addExpiries adds the deletions of leased keys that no call asked for.
func (s *excerpt) addExpiries() {
	s.expiries = map[int]bool{}
	leased := map[string]bool{}
	var ends []int
	for e := range s.h.Changes(history.Etcd, "") {
		if e.Change.Deleted && leased[e.Change.Key] {
			if _, isAsked := writerOf(s.h, e); !isAsked {
				s.expiries[e.Seq], ends = true, append(ends, e.Seq)
			}
		}
		leased[e.Change.Key] = e.Change.Lease != 0
	}
	s.addNearest(ends, maxExpiries)
}

// addTransactions adds the last statements of each commit that has been picked, which says nothing by itself.
func (s *excerpt) addTransactions() {
	for _, seq := range slices.Sorted(maps.Keys(s.picks)) {
		if s.h.Events[seq].Call == nil {
			continue
		}
		statements := slices.DeleteFunc(s.h.Statements(s.h.Operation(seq)), func(op history.Operation) bool { return op.Verb == "begin" })
		for _, op := range statements[max(0, len(statements)-1-maxStatements):] {
			s.add(op.Began.Seq)
		}
	}
}

// caller names a call's lane: its session, if the excerpt has several of its client's.
func (s *excerpt) caller(call *history.Call) string {
	for _, other := range s.picks {
		if c := other.event.Call; c != nil && c.Client == call.Client && c.Session != 0 && call.Session != 0 && c.Session != call.Session {
			return fmt.Sprintf("%s, session %d", call.Client, call.Session)
		}
	}
	return call.Client
}
