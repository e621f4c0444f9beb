package settle_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/settle"
)

// These tests count in ticks.
var times = settle.Times{Quiet: 3, Patience: 15, Deadline: 50, Timeout: 300}

func still(ticks time.Duration) settle.Status { return settle.Status{Silent: ticks, Unchanged: ticks} }

func TestAStepWithAReference(t *testing.T) {
	for _, c := range []struct {
		name             string
		status           settle.Status
		ifRight, ifWrong settle.Phase
	}{
		{"not yet quiet", still(2), settle.Working, settle.Working},
		{"quiet", still(3), settle.Right, settle.Working},
		{"a call is under way", settle.Status{Silent: 14, Unchanged: 14, InFlight: 1}, settle.Working, settle.Working},
		{"it polls", settle.Status{Unchanged: 14}, settle.Working, settle.Working},
		{"it polls, and the stores decide", settle.Status{Unchanged: 15}, settle.Right, settle.Working},
		{"just within the deadline", still(49), settle.Right, settle.Waiting},
		{"at the deadline", still(50), settle.Right, settle.Wrong},
		{"it still tries at the deadline", settle.Status{Silent: 14, Unchanged: 99}, settle.Right, settle.Working},
		{"it has tried for two deadlines", settle.Status{Unchanged: 100}, settle.Right, settle.Wrong},
		{"it still works off its queue", settle.Status{Unchanged: 200, LastNewCall: 186}, settle.Right, settle.Working},
		{"it has gone through its queue", settle.Status{Unchanged: 200, LastNewCall: 185}, settle.Right, settle.Wrong},
		{"a call has hung for two deadlines", settle.Status{Silent: 100, Unchanged: 100, InFlight: 1}, settle.Right, settle.Working},
		{"a retry is due", settle.Status{Silent: 49, Unchanged: 60, Unretried: true, SinceFailure: 49}, settle.Waiting, settle.Waiting},
		{"the retry never came", settle.Status{Silent: 50, Unchanged: 60, Unretried: true, SinceFailure: 50}, settle.Right, settle.Wrong},
	} {
		g := NewWithT(t)
		g.Expect(times.Compared(c.status, times.Quiet, is(settle.IsRight))).To(Equal(c.ifRight), c.name)
		g.Expect(times.Compared(c.status, times.Quiet, is(settle.IsWrong))).To(Equal(c.ifWrong), c.name)
	}
}

func is(standing settle.Standing) func() settle.Standing {
	return func() settle.Standing { return standing }
}

func TestOnlyADefaultDeadlineIsStretched(t *testing.T) {
	lenient := times
	lenient.Lenient = true
	unretried := func(d time.Duration) settle.Status {
		return settle.Status{Silent: d, Unchanged: d, Unretried: true, SinceFailure: d}
	}
	for _, c := range []struct {
		name      string
		status    settle.Status
		standing  settle.Standing
		ifLenient settle.Phase
	}{
		{"a periodic pass may put a status right", still(314), settle.IsWrongInStatus, settle.Waiting},
		{"none did", still(315), settle.IsWrongInStatus, settle.Wrong},
		{"more than a status is wrong", still(50), settle.IsWrong, settle.Wrong},
		{"a retry may be slow", unretried(149), settle.IsWrong, settle.Waiting},
		{"it never came", unretried(150), settle.IsWrong, settle.Wrong},
	} {
		g := NewWithT(t)
		g.Expect(lenient.Compared(c.status, times.Quiet, is(c.standing))).To(Equal(c.ifLenient), c.name)
		g.Expect(times.Compared(c.status, times.Quiet, is(c.standing))).To(Equal(settle.Wrong), c.name)
	}
}

func TestABusyRunIsNotCompared(t *testing.T) {
	times.Compared(still(2), times.Quiet, func() settle.Standing {
		t.Error("the state was compared")
		return settle.IsRight
	})
}

func TestAStepWithoutAReference(t *testing.T) {
	for _, c := range []struct {
		name              string
		status            settle.Status
		finished, settles bool
	}{
		{"quiet is not enough", still(14), true, false},
		{"patience is", still(15), true, true},
		{"something is still due", still(49), false, false},
		{"it never came", still(50), false, true},
		{"a recent read", settle.Status{Silent: 5, Unchanged: 49}, true, false},
		{"an older read", settle.Status{Silent: 6, Unchanged: 15}, true, true},
		{"a call is under way", settle.Status{Silent: 49, Unchanged: 49, InFlight: 1}, true, false},
		{"it still works off its queue", settle.Status{Unchanged: 90, LastNewCall: 85}, true, false},
		{"it has polled for a deadline", settle.Status{Unchanged: 50}, true, true},
	} {
		NewWithT(t).Expect(times.Uncompared(c.status, func() bool { return c.finished })).To(Equal(c.settles), c.name)
	}
}

func TestPatientTimesWaitAWholeDeadline(t *testing.T) {
	g := NewWithT(t)
	g.Expect(times.Patient()).To(Equal(settle.Times{Quiet: 3, Patience: 50, Deadline: 50, Timeout: 300}))
	g.Expect(settle.Times{Patience: 70, Deadline: 50}.Patient().Patience).To(BeEquivalentTo(70))
}
