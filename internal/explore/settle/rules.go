// Package settle decides when a step has run its course. It is pure: a [Tracker]
// turns events and the times at which they came into a [Status], and the rules on
// [Times] read nothing else.
package settle

import "time"

// Times are the waits by which a step counts as finished.
type Times struct {
	// Quiet is the silence that ends a step (300ms). It must outlast a pause within a reconcile.
	Quiet time.Duration `yaml:"quiet"`
	// Patience is how long a run without a fault waits for a further change (1.5s).
	Patience time.Duration `yaml:"patience"`
	// Deadline is how long a wrong state has to heal, and a failed call to be retried (5s).
	Deadline time.Duration `yaml:"deadline"`
	// Timeout bounds a step, and a program's start (30s, or 2m with real pods).
	Timeout time.Duration `yaml:"timeout"`

	// Lenient tells that Deadline is only a default. A state then has longer to heal if a
	// retry is still to come, or if a periodic pass may put it right.
	Lenient bool `yaml:"-"`
}

// Patient returns the times for a program that acts on a timer.
func (t Times) Patient() Times {
	t.Patience = max(t.Patience, t.Deadline)
	return t
}

// Longest bounds the wait for a wrong state to heal.
func (t Times) Longest() time.Duration { return t.Timeout + t.Patience }

// WithDeadline returns the times for a program that is slower to heal.
func (t Times) WithDeadline(deadline time.Duration) Times {
	t.Deadline, t.Timeout = deadline, max(t.Timeout, 3*deadline)
	return t
}

// Status is how a run stands at one moment.
type Status struct {
	// Silent is the time since the last call, reply, watch event or change.
	Silent time.Duration
	// Unchanged is the time since the last change that no rule ignores, or the last retry's reply.
	Unchanged time.Duration
	// LastNewCall is how far into that time an actor last made a call that it had not made in it.
	LastNewCall time.Duration
	// InFlight counts the calls that await their reply, but for those that a fault holds.
	InFlight int
	// Unretried tells that a call that a fault failed has not been answered since.
	// SinceFailure is the time since the last such failed, or was made again.
	Unretried    bool
	SinceFailure time.Duration
	// LeaseLeft is how long an etcd lease may yet last that nobody has renewed since the last fault.
	LeaseLeft time.Duration
}

// QuietFor reports whether nothing has happened, or been under way, for so long.
func (s Status) QuietFor(d time.Duration) bool { return s.InFlight == 0 && s.Silent >= d }

// Stalled is the time since the last change or new call. An actor that works off a
// queue of objects keeps making new calls. One that polls only repeats its own.
func (s Status) Stalled() time.Duration { return s.Unchanged - s.LastNewCall }

// Idle reports whether the actors have done all that they can. One that polls is
// never quiet; then the stores alone decide.
func (t Times) Idle(s Status, quiet time.Duration) bool {
	return s.QuietFor(quiet) || s.Unchanged >= t.Patience
}

// Uncompared is the rule for a step that has no reference, and so must be patient.
// finished tells whether nothing that is known to be due is still missing.
func (t Times) Uncompared(s Status, finished func() bool) bool {
	pause := min(t.Patience, 2*t.Quiet)
	return s.Unchanged >= t.Patient().Patience && s.Stalled() >= pause || s.Unchanged >= t.Patience && s.QuietFor(pause) && finished()
}

// LongestLease bounds the leases that a run waits out.
func (t Times) LongestLease() time.Duration { return 2 * t.Timeout }

// AwaitsLease reports whether the end of a lease is still to come, and may let the actors go on.
func (t Times) AwaitsLease(s Status) bool { return s.LeaseLeft > 0 && s.LeaseLeft <= t.LongestLease() }

// Standing is how a state compares with the right ones.
type Standing int

// The standings.
const (
	IsRight Standing = iota
	IsWrong
	// IsWrongInStatus means that nothing else differs.
	IsWrongInStatus
)

// Phase is how far a step with a reference has come.
type Phase int

// The phases.
const (
	// Working means that the actors are busy.
	Working Phase = iota
	// Waiting means that they are idle, but a wrong state may yet heal, or a retry damage a right one.
	Waiting
	// Right and Wrong are final.
	Right
	Wrong
)

// Compared is the rule for a step that has a reference. It calls compare only once the actors are idle.
func (t Times) Compared(s Status, quiet time.Duration, compare func() Standing) Phase {
	if !t.Idle(s, quiet) {
		return Working
	}
	standing, retryIsDue := compare(), s.Unretried && s.SinceFailure < t.Deadline
	switch {
	case standing == IsRight && !retryIsDue:
		return Right
	case standing == IsRight, t.AwaitsLease(s),
		t.Lenient && standing == IsWrongInStatus && s.Unchanged < t.Longest(),
		t.Lenient && s.Unretried && s.SinceFailure < 3*t.Deadline:
		return Waiting
	case !retryIsDue && s.QuietFor(t.Patience) && s.Unchanged >= t.Deadline,
		s.InFlight == 0 && s.Unchanged >= 2*t.Deadline && s.Stalled() >= t.Patience:
		return Wrong
	case s.QuietFor(t.Patience):
		return Waiting
	}
	return Working
}
