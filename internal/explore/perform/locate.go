package perform

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/locate"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/toxics"
)

const (
	// The program's other calls get so long to end, and must then pause for calm.
	othersLimit, calm = 2 * time.Second, 60 * time.Millisecond
	// quitLimit bounds the wait for a program that catches SIGQUIT.
	quitLimit = 5 * time.Second
)

var errSeen = errors.New("the call has been located")

// locate makes a run that ends at the request's call, and keeps only what the program showed there.
func (r *Runner) locate(ctx context.Context, a trial.Attempt) ledger.Record {
	h := &hold{call: *a.Call}
	a.Faults = append([]trial.Fault{h}, a.Faults...)
	record := ledger.Record{Ended: ledger.Finished, Seconds: r.try(ctx, a).Seconds}
	h.looking.Wait()
	if err := ledger.Discard(a.Dir); err != nil {
		record.Ended, record.Reason = ledger.Failed, err.Error()
	}
	if record.Located = h.seen; !h.seen.Reached && ctx.Err() != nil {
		record.Ended = ledger.Cut
	}
	return record
}

// hold implements [trial.Fault].
type hold struct {
	call    cause.Call
	looking sync.WaitGroup
	seen    locate.Location
}

func (h *hold) String() string { return "The " + h.call.String() + " is held, to find its line" }

func (h *hold) Spec() plan.Fault {
	return plan.Fault{Actor: h.call.Actor, Step: h.call.Step, Call: &h.call.Trigger}
}

func (h *hold) Arm(ctx context.Context, s *trial.Stage) (trial.Armed, error) {
	match := s.Before(h.Spec())
	isCall := match.Where
	match.Where = func(call history.Call) bool {
		fired := 0
		s.Recorder.View(func(all *history.History) { fired = cause.FiredBefore(all, len(all.Events)) })
		return fired >= h.call.Fired && isCall(call)
	}
	trap := s.Gate.Hold(match)
	h.looking.Go(func() { h.look(ctx, s, trap) })
	return trial.Armed{}, nil
}

func (h *hold) look(ctx context.Context, s *trial.Stage, trap *toxics.Trap) {
	op, err := trap.Reached(ctx)
	if err != nil {
		return
	}
	defer s.Cancel(errSeen)
	replica := s.ReplicaOf(op.Client)
	replica.KeptDown.Store(true)
	_ = wait.PollUntilContextTimeout(ctx, calm, othersLimit, false, isAlone(s, op)) // If others still wait, the stacks show it.

	before := replica.Log()
	quitting, cancel := context.WithTimeout(ctx, quitLimit)
	defer cancel()
	var isHeld bool
	s.Recorder.View(func(all *history.History) { isHeld = all.Operation(op.Began.Seq).Ended == nil })
	h.seen.Log = locate.LastLines(before)
	// A client that has given up waits somewhere else by now.
	if !isHeld {
		return
	}
	slow := replica.Quit(quitting) != nil
	if slow && ctx.Err() != nil {
		return
	}
	h.seen.Reached = true
	h.seen.Stack, h.seen.IsGo = locate.Waiting(strings.TrimPrefix(replica.Log(), before), op.Store)
	h.seen.InDoubt = h.seen.InDoubt || slow && !h.seen.IsGo // On a busy machine, it may not have begun to print.
}

// isAlone returns a condition that holds once the held call is its client's only
// one to that store, and none has begun since it was last asked.
func isAlone(s *trial.Stage, held history.Operation) wait.ConditionWithContextFunc {
	latest := held.Began.Seq
	return func(context.Context) (alone bool, _ error) {
		alone = true
		s.Recorder.View(func(h *history.History) {
			for op := range h.Operations() {
				if op.Client == held.Client && op.Store == held.Store && op.Began != held.Began {
					alone = alone && op.Began.Seq <= latest && (op.Ended != nil || op.Verb == "watch")
					latest = max(latest, op.Began.Seq)
				}
			}
		})
		return alone, nil
	}
}
