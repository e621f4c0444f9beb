package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

const leases = "leases.coordination.k8s.io"

// monitor follows a growing history, and tells whether the operator is at work.
type monitor struct {
	ignore []state.Rule
	run    *state.Run
	events []*history.Event

	// active is the last call or change, and changed the last change that counts.
	active, changed time.Time
	inFlight        map[int]bool
	// calledAt is the position of the operator's latest call, or 0.
	calledAt int
	// watches has the position of the latest watch of each kind.
	watches map[watched]int
	// elects tells that the operator uses a Lease. leader wrote it last, at ledAt.
	elects bool
	leader string
	ledAt  int
}

func newMonitor(setting state.Setting, ignore []state.Rule) *monitor {
	return &monitor{ignore: ignore, run: state.NewRun(setting), inFlight: map[int]bool{}, watches: map[watched]int{}}
}

// catchUp takes in the events since the last call, and returns them.
func (m *monitor) catchUp(recorder *history.Recorder) []*history.Event {
	known := len(m.events)
	recorder.View(func(h *history.History) { m.events = slices.Clip(h.Events) }) // Events never change.
	now := time.Now()
	for _, e := range m.events[known:] {
		switch {
		case e.Call != nil:
			m.takeCall(e, now)
		case e.Return != nil:
			if call := m.events[e.Return.Call].Call; call.Kind == leases && byOperator(*call) && e.Return.Committed {
				m.leader, m.ledAt = call.Client, e.Return.Call
			}
			if m.inFlight[e.Return.Call] {
				m.active = now
				delete(m.inFlight, e.Return.Call)
			}
		case e.Shown != nil && isWork(*m.events[e.Shown.Call].Call):
			m.active = now
		case e.Change != nil:
			if m.run.Touches(*e.Change, m.ignore) != "" {
				m.active, m.changed = now, now
			}
			m.run.Apply(*e.Change)
		}
	}
	return m.events[known:]
}

func (m *monitor) takeCall(e *history.Event, now time.Time) {
	call := *e.Call
	if byOperator(call) {
		m.calledAt = e.Seq
	}
	m.elects = m.elects || byOperator(call) && call.Kind == leases && !call.Prefix && (call.Commits || call.Verb == "get")
	if !isWork(call) || call.Store == history.Etcd && strings.Contains(call.Verb, "alive") {
		return
	}
	m.active, m.inFlight[e.Seq] = now, true
	if call.Verb == "watch" {
		m.watches[watchedBy(call)] = e.Seq
	}
}

// stir restarts both clocks, when the harness has given the operator cause to act.
func (m *monitor) stir() { m.active, m.changed = time.Now(), time.Now() }

// discount takes time off both clocks.
func (m *monitor) discount(lost time.Duration) {
	m.active, m.changed = m.active.Add(lost), m.changed.Add(lost)
}

func (m *monitor) quietFor(d time.Duration) bool {
	return len(m.inFlight) == 0 && time.Since(m.active) >= d
}

func (m *monitor) unchangedFor(d time.Duration) bool { return time.Since(m.changed) >= d }

// comeback is what an operator does before its silence means anything.
type comeback struct {
	// since is the position of the start, or of the fault.
	since   int
	watches []watched
	// leader asks for a write to the Lease, if the operator uses one.
	leader bool
	// call asks for any call at all.
	call bool
}

func (m *monitor) isBack(c comeback) bool {
	return (!c.call || m.calledAt >= c.since) && (!c.leader || !m.elects || m.ledAt >= c.since) &&
		!slices.ContainsFunc(c.watches, func(w watched) bool { return m.watches[w] < max(c.since, 1) })
}
