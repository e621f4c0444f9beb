package locate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/toxics"
)

// Location is what a program showed at one moment.
type Location struct {
	Stack
	// Reached tells that the moment came, and IsGo that the program then printed stacks.
	Reached, IsGo bool
	// Log has its last lines until then, without secrets.
	Log []string
}

const (
	logLines = 8
	// The program's other calls get so long to end, and must then pause for calm.
	othersLimit, calm = 2 * time.Second, 60 * time.Millisecond
	// quitLimit bounds the wait for a program that catches SIGQUIT.
	quitLimit = 5 * time.Second
)

var errSeen = errors.New("the call has been located")

// Call makes a run that ends at the call. run must arm the hold ahead of the plan's
// own faults, and keep its logs in dir.
func Call(call cause.Call, dir string, run func(hold trial.Fault)) Location {
	h := &hold{call: call, dir: dir}
	run(h)
	h.looking.Wait()
	return h.seen
}

// hold implements [trial.Fault].
type hold struct {
	call    cause.Call
	dir     string
	looking sync.WaitGroup
	seen    Location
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
	replicas := s.Replicas(h.call.Actor)
	replica := replicas[slices.IndexFunc(replicas, func(r *trial.Replica) bool { return r.Name() == op.Client })]
	replica.KeptDown.Store(true)
	_ = wait.PollUntilContextTimeout(ctx, calm, othersLimit, false, isAlone(s, op)) // If others still wait, the stacks show it.

	before := readLog(h.dir, op.Client)
	quitting, cancel := context.WithTimeout(ctx, quitLimit)
	defer cancel()
	var isHeld bool
	s.Recorder.View(func(all *history.History) {
		isHeld, h.seen.Log = all.Operation(op.Began.Seq).Ended == nil, lastLines(all, before)
	})
	// A client that has given up waits somewhere else by now.
	if !isHeld {
		return
	}
	slow := replica.Quit(quitting) != nil
	if slow && ctx.Err() != nil {
		return
	}
	h.seen.Reached = true
	h.seen.Stack, h.seen.IsGo = Waiting(strings.TrimPrefix(readLog(h.dir, op.Client), before), op.Store)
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

// End reads the log of a process that panicked or exited, in the folder of its run.
func End(h *history.History, dir, process string) Location {
	log := readLog(dir, process)
	return Location{Stack: Panicking(log), Reached: true, Log: lastLines(h, log)}
}

func readLog(dir, process string) string {
	data, _ := os.ReadFile(filepath.Join(dir, process+".log")) // Without it, nothing is located.
	return string(data)
}

func lastLines(h *history.History, log string) []string {
	if log = strings.TrimSpace(log[max(0, len(log)-64<<10):]); log == "" {
		return nil
	}
	lines := strings.Split(h.LogRedactor()(history.RedactText(strings.ToValidUTF8(log, "\ufffd"))), "\n")
	lines = lines[max(0, len(lines)-logLines):]
	for i, line := range lines {
		lines[i] = shorten.Text(line, 300)
	}
	return lines
}
