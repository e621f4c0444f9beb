package settle_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
)

const operator = exploretest.Operator

func tick(n time.Duration) time.Time { return time.Unix(0, int64(n)) }

// tracked is a run that has a cache, all of which its tracker saw at tick 0.
type tracked struct {
	*exploretest.Script
	tracker *settle.Tracker
}

func track() tracked {
	s := exploretest.New(1)
	s.Put(exploretest.User, "Cache demo", "")
	r := tracked{s, settle.NewTracker(s.Input().Actors, s.Input().Setting, []state.Rule{{Path: "data.beat"}})}
	r.Put(operator, "ConfigMap demo", "data: {beat: 1}")
	r.observe(0)
	return r
}

func (r tracked) observe(now time.Duration) *settle.Tracker {
	r.tracker.Observe(r.History().Events, tick(now))
	return r.tracker
}

func TestWhatSetsTheClocksBack(t *testing.T) {
	nothing, activity, change := still(10), settle.Status{Silent: 1, Unchanged: 10}, still(1)
	newCall := settle.Status{Silent: 1, Unchanged: 10, LastNewCall: 9}
	for _, c := range []struct {
		name string
		do   func(r tracked)
		want settle.Status
	}{
		{"a read", func(r tracked) { r.Call(r.About(operator, "get", "Cache demo"), "") }, newCall},
		{"the user's read", func(r tracked) { r.Call(r.About(exploretest.User, "get", "Cache demo"), "") }, nothing},
		{"a write", func(r tracked) { r.Put(operator, "Service demo", "") }, change},
		{"a write by Kubernetes", func(r tracked) { r.Put(exploretest.Cluster, "Pod demo", "") }, change},
		{"a write of what is there", func(r tracked) { r.Put(operator, "Cache demo", "") }, newCall},
		{"a write to an ignored field", func(r tracked) { r.Put(operator, "ConfigMap demo", "data: {beat: 2}") }, newCall},
		{"a watch event", func(r tracked) { r.Put(exploretest.Cluster, "Cache demo", "data: {beat: 2}") }, activity},
		{"a lease", func(r tracked) { r.Put(operator, "Lease lock", "") }, nothing},
		{"an Event", func(r tracked) { r.Put(operator, "Event made", "") }, nothing},
		{"a row of a table event", func(r tracked) { r.Row(operator, "event/1", "a: 1") }, change},
		{"a call under way", func(r tracked) { r.Begin(r.About(operator, "get", "Cache demo")) }, settle.Status{Silent: 1, Unchanged: 10, LastNewCall: 9, InFlight: 1}},
		{"a call that a fault holds", func(r tracked) { r.Fault("hold", r.Begin(r.About(operator, "get", "Cache demo"))) }, newCall},
	} {
		r := track()
		c.do(r)
		NewWithT(t).Expect(r.observe(9).Status(tick(10))).To(Equal(c.want), c.name)
	}
}

func TestAQueueOfObjectsIsNoPoll(t *testing.T) {
	g, r := NewWithT(t), track()
	stalledAfterReading := func(name string, now time.Duration) time.Duration {
		r.Call(r.About(operator, "get", name), "")
		return r.observe(now).Status(tick(now)).Stalled()
	}
	g.Expect(stalledAfterReading("Cache a", 10)).To(BeZero())
	g.Expect(stalledAfterReading("Cache b", 20)).To(BeZero())
	g.Expect(stalledAfterReading("Cache a", 30)).To(BeEquivalentTo(10))
	g.Expect(stalledAfterReading("Cache b", 40)).To(BeEquivalentTo(20))
	r.Put(exploretest.User, "Cache b", "")
	r.observe(41)
	g.Expect(stalledAfterReading("Cache a", 50)).To(BeZero(), "a change may have filled the queue again")
}

func TestWhichFailuresAwaitARetry(t *testing.T) {
	for failure, awaits := range map[string]bool{
		"": false, "404 not found": false, "409 already exists": false,
		"500 internal error": true, "429 too many requests": true, "connection reset by peer": true,
		"40001 could not serialize access": true, "40P01 deadlock detected": true,
	} {
		// Under another fault, only what looks like a failure counts. What a fault itself answers always does.
		for kind, want := range map[string]bool{"hold": awaits, "fail": failure != ""} {
			r := track()
			call := r.Begin(r.About(operator, "create", "Service demo"))
			r.Fault(kind, call)
			r.Finish(call, failure)
			NewWithT(t).Expect(r.observe(1).Status(tick(2)).Unretried).To(Equal(want), kind+": "+failure)
		}
	}
}

func TestWhatEndsTheWaitForARetry(t *testing.T) {
	for _, c := range []struct {
		name string
		do   func(r tracked)
		ends bool
	}{
		{"the same write", func(r tracked) { r.Put(operator, "Service demo", "") }, true},
		{"a restart", func(r tracked) { r.Process(operator, history.Started) }, true},
		{"a read of the object", func(r tracked) { r.Call(r.About(operator, "get", "Service demo"), "") }, false},
		{"a write to another", func(r tracked) { r.Put(operator, "Service peers", "") }, false},
		{"another program's write", func(r tracked) { r.Put(exploretest.Collector, "Service demo", "") }, false},
		{"another program's restart", func(r tracked) { r.Process(exploretest.Collector, history.Started) }, false},
	} {
		r := track()
		call := r.Begin(r.About(operator, "create", "Service demo"))
		r.Heal(r.Fault("lose-reply", call))
		r.Add(history.Event{Return: &history.Return{Call: call, Outcome: history.OK, Committed: true, Lost: true}})
		r.observe(1)
		c.do(r)
		NewWithT(t).Expect(r.observe(2).Status(tick(3)).Unretried).To(Equal(!c.ends), c.name)
	}
}

// The stores have been still for longer than the patience by then, as if the actor polled.
func TestALateRetryKeepsTheStepOpenUntilItHasRunItsCourse(t *testing.T) {
	g, r := NewWithT(t), track()
	times := settle.Times{Quiet: 2, Patience: 6, Deadline: 20}
	phaseAt := func(now time.Duration) settle.Phase {
		return times.Compared(r.observe(now).Status(tick(now)), times.Quiet, func() settle.Standing { return settle.IsRight })
	}
	failed := r.Begin(r.About(operator, "create", "Service demo"))
	r.Heal(r.Fault("fail", failed))
	r.Finish(failed, "500 internal error")
	r.observe(1)
	g.Expect(phaseAt(10)).To(Equal(settle.Waiting))
	retry := r.Begin(r.About(operator, "create", "Service demo"))
	g.Expect(phaseAt(19)).To(Equal(settle.Waiting))
	g.Expect(phaseAt(25)).To(Equal(settle.Waiting))
	r.Finish(retry, "")
	g.Expect(phaseAt(26)).To(Equal(settle.Working))
	g.Expect(phaseAt(28)).To(Equal(settle.Right))
}

func TestOnlyAFaultsFailureAwaitsARetry(t *testing.T) {
	g, r := NewWithT(t), track()
	r.Heal(r.Fault("partition", 0))
	r.Call(r.About(operator, "create", "Service demo"), "500 internal error")
	g.Expect(r.observe(1).Status(tick(2)).Unretried).To(BeFalse())
	r.Fault("partition", 0)
	r.Call(r.About(operator, "create", "Service demo"), "500 internal error")
	g.Expect(r.observe(3).Status(tick(10))).To(Equal(settle.Status{Silent: 7, Unchanged: 10, LastNewCall: 1, Unretried: true, SinceFailure: 7}))

	r.tracker.Discount(4)
	g.Expect(r.tracker.Status(tick(10))).To(Equal(settle.Status{Silent: 3, Unchanged: 6, LastNewCall: 1, Unretried: true, SinceFailure: 3}))
	r.tracker.Restart(tick(9))
	g.Expect(r.tracker.Status(tick(10))).To(Equal(settle.Status{Silent: 1, Unchanged: 1, Unretried: true, SinceFailure: 3}))
}

func TestARecoveryNeedsEachWatchAndTheLease(t *testing.T) {
	g, r := NewWithT(t), track()
	r.Watch(operator, "Pod")
	r.Put(operator, "Lease lock", "holder: first")
	recovery := settle.Recovery{Actor: operator, Since: r.Position(), Watches: r.observe(1).Watches(operator), Leads: true, Calls: true}
	g.Expect(recovery.Watches).To(HaveLen(2))
	for i, next := range []func(){
		func() { r.Watch("operator-2", "Cache") },
		func() { r.Watch(exploretest.Collector, "Pod") },
		func() { r.Watch("operator-2", "Pod") },
		func() { r.Call(r.About("operator-2", "update", "Lease lock"), "409 conflict") },
		func() { r.Put("operator-2", "Lease lock", "holder: second") },
	} {
		g.Expect(r.observe(2).HasRecovered(recovery)).To(BeFalse(), "before move %d", i+1)
		g.Expect(r.tracker.HasRecovered(settle.Recovery{Actor: operator, Since: recovery.Since, Watches: recovery.Watches})).To(Equal(i > 2))
		next()
	}
	g.Expect(r.observe(3).HasRecovered(recovery)).To(BeTrue())
	leader, elects := r.tracker.Leader(operator)
	g.Expect([]any{leader, elects}).To(Equal([]any{"operator-2", true}))
}
