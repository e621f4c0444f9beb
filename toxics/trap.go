package toxics

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
)

// Trap is an action that waits at a gate for its call.
type Trap struct {
	gate  *Gate
	match Match
	entry *entry // nil if the trap is no fault

	// before runs ahead of the request, and stops it with an error. after runs
	// ahead of the reply, and stops it with false.
	before func(context.Context) error
	after  func(context.Context) bool
	// needsEffect passes over calls that failed or committed nothing.
	needsEffect bool
	// lasting traps act on every call from the nth, until they are released.
	lasting bool
	// pastRevision is where a list is served from.
	pastRevision int64
	// failure is what the call is refused with, if anything.
	failure Failure
	// reverses turns the items of a list round.
	reverses bool

	fired, finished, released chan struct{}
	release                   sync.Once
	err                       error // of the action; valid once finished

	// Guarded by the gate's mutex.
	seen    int
	claimed bool
	call    int
}

// Notice returns a trap that only tells when its call comes and ends. It is no fault.
func (g *Gate) Notice(m Match) *Trap {
	t := g.newTrap(m)
	t.before = func(context.Context) error { return nil }
	return t.arm()
}

// Hold keeps the call from its server until Release. If the client gives up
// first, the call is dropped.
func (g *Gate) Hold(m Match) *Trap {
	t := g.newTrap(m).planned("hold", "hold "+m.String(), permitDelay)
	t.before = func(ctx context.Context) error { return g.await(ctx, t.released) }
	return t.arm()
}

// HoldReply lets the call take effect, and keeps its reply until Release.
func (g *Gate) HoldReply(m Match) *Trap {
	t := g.newTrap(m).planned("hold-reply", "hold the reply to "+m.String(), permitDelay)
	t.after = func(ctx context.Context) bool { return g.await(ctx, t.released) == nil }
	return t.arm()
}

// Delay holds every fitting call for the given time, until Release.
func (g *Gate) Delay(m Match, delay time.Duration) *Trap {
	t := g.newTrap(m).planned("delay", fmt.Sprintf("delay each of %s by %s", m, delay), permitDelay)
	t.lasting = true
	t.before = func(ctx context.Context) error {
		timed, cancel := context.WithTimeout(ctx, delay)
		defer cancel()
		_ = g.await(timed, t.released)
		return context.Cause(ctx)
	}
	return t.arm()
}

// Fail refuses the call, which has no effect. It passes over a call that the
// real server would never refuse in that way; see the values of [Failure].
func (g *Gate) Fail(m Match, failure Failure) *Trap {
	return g.failing(m, failure, m.String()).arm()
}

// FailEach is Fail for every fitting call, until Release. The fault fires with the first.
func (g *Gate) FailEach(m Match, failure Failure) *Trap {
	t := g.failing(m, failure, "each of "+m.String())
	t.lasting = true
	return t.arm()
}

func (g *Gate) failing(m Match, failure Failure, calls string) *Trap {
	t := g.newTrap(m).planned("fail", fmt.Sprintf("refuse %s with a %s", calls, failure), failure.permit())
	t.failure = failure
	t.before = func(context.Context) error { return refusal{failure} }
	return t
}

// LoseReply lets the call commit, and gives its client an error. If the call
// does not commit, the trap waits for the next one.
func (g *Gate) LoseReply(m Match) *Trap {
	t := g.newTrap(m).planned("lost-reply", "lose the reply to "+m.String(), permitUnknown)
	t.needsEffect = true
	t.after = func(context.Context) bool { return false }
	return t.arm()
}

// KillAfter lets the call commit, and kills the victim before the reply is
// sent. If the call does not commit, the trap waits for the next one. Once Done
// returns, the victim is dead, and may be started again.
func (g *Gate) KillAfter(m Match, victim Killable) *Trap {
	return g.killAfter(m, victim.Name(), func(string) Killable { return victim })
}

// KillCallerAfter is KillAfter for the process that has made the call, which processOf finds by its client's name.
func (g *Gate) KillCallerAfter(m Match, processOf func(client string) Killable) *Trap {
	return g.killAfter(m, cmp.Or(m.Client, "the caller"), processOf)
}

func (g *Gate) killAfter(m Match, victim string, processOf func(client string) Killable) *Trap {
	t := g.newTrap(m).planned("crash", fmt.Sprintf("kill %s once %s commits", victim, m), permitCrash)
	t.needsEffect = true
	t.after = func(context.Context) bool {
		op, err := t.Reached(g.life)
		if err == nil {
			err = processOf(op.Client).Kill(g.life)
		}
		t.err = err
		return false
	}
	return t.arm()
}

// DoAfter lets the call commit, and runs do before the reply is sent. It is no fault itself.
func (g *Gate) DoAfter(m Match, do func()) *Trap {
	t := g.newTrap(m)
	t.needsEffect = true
	t.after = func(context.Context) bool {
		do()
		return true
	}
	return t.arm()
}

// ListFromPast serves a Kubernetes list as of an earlier revision. It fits only
// lists that accept old data, by asking for resourceVersion=0.
func (g *Gate) ListFromPast(m Match, revision int64) *Trap {
	m.Store, m.Verb = history.Kubernetes, "list"
	t := g.newTrap(m).planned("time-travel", fmt.Sprintf("serve %s as of revision %d", m, revision), permitPast)
	t.pastRevision = revision
	t.before = func(context.Context) error { return nil }
	return t.arm()
}

// ReverseLists reverses the items of each fitting Kubernetes list, and the initial
// events of each fitting watch with sendInitialEvents, until Release. A list in
// pages is reversed page by page. The fault fires with the first that has two
// items or more.
func (g *Gate) ReverseLists(m Match) *Trap {
	m.Store, m.Verb = history.Kubernetes, "list"
	t := g.newTrap(m).planned("reverse-list", "reverse the items of each of "+m.String(), permitOrder)
	t.match.Verb = ""
	t.lasting, t.reverses = true, true
	return t.arm()
}

func (g *Gate) newTrap(m Match) *Trap {
	return &Trap{gate: g, match: m, fired: make(chan struct{}), finished: make(chan struct{}), released: make(chan struct{})}
}

func (t *Trap) planned(kind, text, permit string) *Trap {
	t.entry = plan(t.gate.recorder, history.Fault{Kind: kind, Text: text, Parts: t.match.parts(), Permit: permit})
	return t
}

func (t *Trap) arm() *Trap {
	enlist(t.gate, &t.gate.traps, t)
	return t
}

// claim reports whether the trap acts on the call. The gate's mutex is held.
func (t *Trap) claim(call history.Call) bool {
	if t.claimed || !t.canActOn(call) || !t.gate.fits(t.match, call) {
		return false
	}
	t.seen++
	if t.seen < t.match.Nth {
		return false
	}
	t.claimed = !t.lasting
	return true
}

// canActOn reports whether a real server could do to the call what the trap does.
func (t *Trap) canActOn(call history.Call) bool {
	switch {
	case t.pastRevision != 0:
		return call.MayBeStale
	case t.reverses:
		return call.Verb == "list" || call.Verb == "watch"
	}
	return t.failure.canMeet(call)
}

func (t *Trap) isReleased() bool {
	select {
	case <-t.released:
		return true
	default:
		return false
	}
}

func (t *Trap) fire(call int) {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if t.call != 0 || call == 0 {
		return
	}
	t.call = call
	if t.entry != nil {
		t.entry.fire(call)
	}
	close(t.fired)
}

// finish is told that a claimed call has ended.
func (t *Trap) finish(call int) {
	t.gate.mu.Lock()
	fired := call != 0 && t.call == call
	t.claimed = t.claimed && fired
	t.gate.mu.Unlock()
	if !fired {
		return
	}
	if !t.lasting {
		t.Release()
	}
	close(t.finished)
}

// Reached waits until the trap has its call, and returns that call.
func (t *Trap) Reached(ctx context.Context) (history.Operation, error) {
	return t.operation(ctx, t.fired)
}

// Done waits until the trap's call has ended, and returns it with its result.
func (t *Trap) Done(ctx context.Context) (history.Operation, error) {
	op, err := t.operation(ctx, t.finished)
	if err != nil {
		return op, err
	}
	return op, t.err
}

func (t *Trap) operation(ctx context.Context, event <-chan struct{}) (op history.Operation, err error) {
	if err := t.gate.await(ctx, event); err != nil {
		return op, fmt.Errorf("wait for %s: %w", t.match, err)
	}
	t.gate.recorder.View(func(h *history.History) { op = h.Operation(t.call) })
	return op, nil
}

// Release lets a held call or reply go on, and disarms the trap.
func (t *Trap) Release() {
	t.release.Do(func() {
		delist(t.gate, &t.gate.traps, t)
		if t.entry != nil {
			t.entry.end()
		}
		close(t.released)
	})
}
