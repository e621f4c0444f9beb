package explore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/toxics"
)

// inject takes round i's first step with the plan's fault. When it returns, the
// step has ended, and the fault has ended or ends by itself.
func (t *trial) inject(ctx context.Context, i int) error {
	t.faulted.Store(true)
	switch t.plan.Fault.Pattern {
	case config.StaleCache:
		return t.staleCache(ctx, i)
	case config.Coalesce:
		return t.coalesce(ctx, i)
	case config.TimeTravel:
		return t.timeTravel(ctx, i)
	case config.Partition:
		return t.partition(ctx, i)
	case config.Latency:
		return t.latency(ctx, i)
	case config.Failover:
		return t.failover(ctx, i)
	default:
		t.trap = t.trapWrite()
		return t.finish(ctx, t.begin(ctx, t.rounds[i]))
	}
}

// ofOperator narrows a match to the operator's work, and names it for readers.
func (t *trial) ofOperator(m toxics.Match, where func(history.Call) bool) toxics.Match {
	if len(t.replicas) == 1 {
		m.Client = t.replicas[0].Name()
	}
	m.Where = func(call history.Call) bool { return isWork(call) && (where == nil || where(call)) }
	return m
}

func (t *trial) trapWrite() *toxics.Trap {
	fault, from := t.plan.Fault, t.position()
	want := *fault.Write
	want.Occurrence = 0
	match := t.ofOperator(toxics.Match{Store: want.Store, Verb: want.Verb, Kind: want.Kind, Subresource: want.Subresource, Commits: true},
		func(call history.Call) (isTrigger bool) {
			stable := t.namer()
			if triggerOf(call, stable) != want {
				return false
			}
			t.Recorder.View(func(h *history.History) {
				earlier, _ := writesIn(h, from, 0, stable)
				earlier = slices.DeleteFunc(earlier, func(w write) bool { w.Occurrence = 0; return w.Trigger != want })
				isTrigger = len(earlier)+1 >= fault.Write.Occurrence && (fault.Pattern != config.FailedWrite || !looksFutile(h, call))
			})
			return isTrigger
		})
	if want.Store == history.Kubernetes && !strings.ContainsAny(want.Name, "*<") {
		match.Name = want.Name
	}
	match.Took = func(call int, result history.Return) (changed bool) {
		t.Recorder.View(func(h *history.History) { changed = changedSomething(h, call, result) })
		return changed
	}
	switch {
	case fault.Pattern == config.Crash:
		return t.Gate.KillAfter(match, t.leader())
	case fault.Pattern == config.LostReply:
		return t.Gate.LoseReply(match)
	case fault.Conflict:
		return t.Gate.Fail(match, toxics.Conflict)
	}
	return t.Gate.Fail(match, toxics.ServerError)
}

// namer knows every object that the history knows. The monitor may lag, and is
// not for the gate's goroutines.
func (t *trial) namer() namer {
	var events []*history.Event
	t.Recorder.View(func(h *history.History) { events = h.Events })
	return replay(t.setting, events).Namer(t.base.reference.Masks)
}

func (t *trial) leader() *replica {
	return t.replicas[max(0, slices.IndexFunc(t.replicas, func(r *replica) bool { return r.Name() == t.monitor.leader }))]
}

func (t *trial) staleCache(ctx context.Context, i int) error {
	held := watched{t.plan.Fault.Store, t.plan.Fault.Kind}
	hold := t.Gate.HoldEvents(t.ofOperator(toxics.Match{Store: held.store, Kind: held.kind}, func(call history.Call) bool { return watchedBy(call) == held }))
	step := t.begin(ctx, t.rounds[i])
	// The first event may come late: from a controller that batches, or during a wait step.
	t.monitor.stir()
	_, err := t.await(ctx, t.settle.Timeout, func() bool {
		return t.hasFired() || len(t.rounds[i].steps) == 1 && t.monitor.unchangedFor(t.settle.Deadline)
	})
	if err == nil {
		err = t.lull(ctx, step)
	}
	hold.Release()
	return cmp.Or(err, t.finish(ctx, step))
}

// coalesce keeps the operator in the dark for two steps. It then lists the kinds
// that the steps wrote, and only after that hears what the cluster did about them.
func (t *trial) coalesce(ctx context.Context, i int) error {
	if i+1 == len(t.rounds) || len(t.rounds[i].steps) > 1 {
		return inapplicableError{errors.New("only two steps that follow each other, and are no waits, can be coalesced")}
	}
	written, err := t.watchesOfSteps(t.rounds[i].steps[0], t.rounds[i+1].steps[0])
	if err != nil {
		return err
	}
	isWritten := func(call history.Call) bool { return slices.Contains(written, watchedBy(call)) }
	first := t.Gate.HoldEvents(t.ofOperator(toxics.Match{}, isWritten))
	releaseRest := t.Gate.DeferEvents(t.ofOperator(toxics.Match{}, func(call history.Call) bool { return !isWritten(call) }))
	defer releaseRest()
	for n, r := range t.rounds[i : i+2] {
		if n == 1 && undoes(r, t.rounds[i]) && t.isHeldByFinalizer(t.rounds[i]) {
			return inapplicableError{errors.New("a finalizer holds the deleted object, so it cannot be made again before the operator has seen its deletion")}
		}
		step := t.begin(ctx, r)
		if err := cmp.Or(t.lull(ctx, step), t.finish(ctx, step)); err != nil {
			if _, refused := errors.AsType[stepError](err); refused {
				return inapplicableError{errors.Join(errors.New("the steps cannot be taken while the operator sees nothing"), err)}
			}
			return err
		}
	}
	t.expectWatches(written)
	first.Coalesce()
	if err := t.awaitComeback(ctx); err != nil {
		return err
	}
	// The client has asked again. The answer is in its cache once it is quiet.
	_, err = t.await(ctx, t.settle.Patience, func() bool { return t.monitor.quietFor(t.settle.Quiet / 3) })
	t.monitor.stir()
	return err
}

// watchesOfSteps returns the operator's watches on what the steps write. If that
// is not known, as for exec, it returns them all.
func (t *trial) watchesOfSteps(steps ...config.Step) ([]watched, error) {
	var written []watched
	for _, step := range steps {
		for _, target := range step.Targets() {
			resource, err := t.visit.Resource(target)
			if err != nil {
				return nil, err
			}
			if w := (watched{history.Kubernetes, resource}); t.monitor.watches[w] > 0 {
				written = withOnce(written, w)
			}
		}
	}
	if len(written) == 0 {
		return slices.Collect(maps.Keys(t.monitor.watches)), nil
	}
	return written, nil
}

func (t *trial) isHeldByFinalizer(deleting round) (held bool) {
	for _, e := range t.monitor.events[t.began:] {
		if e.Change != nil && isChangeOf(*e.Change, deleting.steps[0].Delete) {
			held = !e.Change.Deleted
		}
	}
	return held
}

// timeTravel restarts the operator on an API server whose cache of one kind
// stopped at the delete, and catches up only later.
func (t *trial) timeTravel(ctx context.Context, i int) error {
	step := t.begin(ctx, t.rounds[i])
	if err := cmp.Or(t.finish(ctx, step), t.waits(ctx, t.rounds[i]), t.settlePlan(ctx, i, t.settle.Quiet)); err != nil {
		return err
	}
	fault := t.plan.Fault
	back := slices.IndexFunc(t.rounds[1:], func(r round) bool { return r.number == fault.Back }) + 1
	if back == 0 {
		return inapplicableError{errors.New("the step to go back to is no delete")}
	}
	since := t.monitor.events[t.settled[back-1].Events:]
	at := slices.IndexFunc(since, func(e *history.Event) bool {
		return e.Change != nil && isChangeOf(*e.Change, t.rounds[back].steps[0].Delete)
	})
	if at < 0 {
		return inapplicableError{errors.New("the step to go back to deleted nothing")}
	}
	var restarts []*toxics.Fault
	for _, operator := range t.replicas {
		killed, err := toxics.Kill(ctx, t.Recorder, operator)
		if err != nil {
			return err
		}
		restarts = append(restarts, killed)
	}
	ofKind := t.ofOperator(toxics.Match{Kind: fault.Kind}, nil)
	t.trap = t.Gate.ListFromPast(ofKind, since[at].Change.Revision)
	defer t.Gate.DeferEvents(ofKind)()
	t.expectStart()
	for _, killed := range restarts {
		if err := killed.Heal(ctx); err != nil && !isExit(err) {
			return err
		}
	}
	err := cmp.Or(t.awaitComeback(ctx), t.lull(ctx, step), t.lull(ctx, step))
	t.monitor.stir()
	return err
}

func (t *trial) link() toxics.Paths {
	return toxics.Split(t.names(), []string{t.server(t.plan.Fault.Store)})
}

// partition lasts a fixed time, since a cut link shows the gate nothing.
func (t *trial) partition(ctx context.Context, i int) error {
	cut, err := t.Network.Cut(ctx, t.link())
	if err != nil {
		return err
	}
	step := t.begin(ctx, t.rounds[i])
	if _, err := t.await(ctx, t.settle.Patience, func() bool { return false }); err != nil {
		return err
	}
	t.expectWatches(slices.DeleteFunc(slices.Collect(maps.Keys(t.monitor.watches)), func(w watched) bool { return w.store != t.plan.Fault.Store }))
	return cmp.Or(cut.Heal(ctx), t.finish(ctx, step))
}

// latency is short enough that a call on its way does not look like silence.
func (t *trial) latency(ctx context.Context, i int) error {
	slow, err := t.Network.Slow(ctx, t.link(), max(t.settle.Quiet/4, tick), 0)
	if err != nil {
		return err
	}
	if err := t.finish(ctx, t.begin(ctx, t.rounds[i])); err != nil {
		return err
	}
	if _, err := t.await(ctx, t.settle.Deadline, func() bool { return t.monitor.quietFor(t.settle.Quiet) }); err != nil {
		return err
	}
	defer t.monitor.stir()
	return slow.Heal(ctx)
}

func (t *trial) failover(ctx context.Context, i int) error {
	if len(t.replicas) < 2 {
		return inapplicableError{errors.New("failover needs operator.replicas: 2")}
	}
	old := t.leader()
	old.held.Store(true)
	defer old.held.Store(false)
	var fault *toxics.Fault
	var err error
	if t.plan.Fault.Pause {
		fault, err = toxics.Pause(ctx, t.Recorder, old)
	} else {
		fault, err = toxics.Kill(ctx, t.Recorder, old)
	}
	if err != nil {
		return err
	}
	step := t.begin(ctx, t.rounds[i])
	if _, err := t.await(ctx, t.settle.Timeout, func() bool { return !t.monitor.elects || t.monitor.leader != old.Name() }); err != nil {
		return err
	}
	// The successor has done its part once the state is right, or will not be.
	t.monitor.stir()
	if err := t.settlePlan(ctx, i, 2*t.settle.Quiet); err != nil {
		return err
	}
	if err := fault.Heal(ctx); err != nil && !isExit(err) {
		return err
	}
	return t.finish(ctx, step)
}

// hasFired reports whether every planned fault has.
func (t *trial) hasFired() (fired bool) {
	t.Recorder.View(func(h *history.History) {
		spans := h.Faults()
		fired = len(spans) > 0 && !slices.ContainsFunc(spans, func(span history.FaultSpan) bool { return span.Fired == nil })
	})
	return fired
}
