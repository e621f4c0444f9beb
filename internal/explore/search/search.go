// Package search makes the runs that the judge asks for, until it asks for none or the
// budget is spent. It knows nothing of servers, and decides nothing about a verdict.
package search

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
)

// Runner makes runs. It is safe for concurrent use.
type Runner interface {
	// Run makes one in a folder. On its own goroutine, it may call waiting when the run does little but wait.
	Run(ctx context.Context, r ledger.Request, dir string, waiting func()) ledger.Record
	// Parallelism is how many runs of a sort can be at work at once.
	Parallelism(exclusive bool) int
}

// Options configure a search.
type Options struct {
	// Budget bounds all but the runs without a fault. Zero is no limit.
	Budget   time.Duration
	Progress io.Writer
	// Confirmed, if set, is called for each finding and level as soon as it is confirmed,
	// and what it returns goes to Progress.
	Confirmed func(judge.Finding) string
}

// search is one call of Run. One goroutine uses it, and the runs talk to that through events.
type search struct {
	ledger   *ledger.Ledger
	runner   Runner
	options  Options
	progress progress
	began    time.Time

	// running has the runs under way by their keys, and working counts those among them
	// that hold a lane, by whether they are exclusive.
	running map[string]bool
	working map[bool]int
	events  chan event
}

// event is a run that has begun to wait, or has ended.
type event struct {
	request   ledger.Request
	freesLane bool
	hasEnded  bool
	err       error
}

// Run returns the last report, even if ctx ends half-way. An error is the ledger's.
func Run(ctx context.Context, j *judge.Judge, runs *ledger.Ledger, runner Runner, options Options) (judge.Report, error) {
	s := &search{
		ledger: runs, runner: runner, options: options, began: time.Now(), progress: progress{out: options.Progress, confirmed: options.Confirmed},
		running: map[string]bool{}, working: map[bool]int{}, events: make(chan event),
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	budgeted := ctx
	if options.Budget > 0 {
		var cancel context.CancelFunc
		budgeted, cancel = context.WithTimeoutCause(ctx, options.Budget, ledger.ErrCut)
		defer cancel()
	}
	var failure error
	for {
		unload := runs.Unloader()
		report, lacks, err := j.Judge()
		unload()
		s.progress.tell(report, len(lacks) == 0)
		if failure = cmp.Or(failure, err); failure != nil || len(lacks) == 0 {
			stop(ledger.ErrCut) // What is still under way is no longer wanted.
		}
		for _, r := range lacks {
			s.start(ctx, budgeted, r)
		}
		if len(s.running) == 0 {
			return report, failure
		}
		failure = errors.Join(failure, s.await())
	}
}

// start begins a run, unless it is under way, or it is not its turn, or there is no time for it.
func (s *search) start(always, budgeted context.Context, r *ledger.Request) {
	ctx, holdsLane := budgeted, r.Turn == ledger.InTurn
	if r.Turn == ledger.Always {
		ctx = always
	}
	switch {
	case s.running[r.Key], ctx.Err() != nil:
		return
	case holdsLane && (s.working[r.Exclusive] >= s.runner.Parallelism(r.Exclusive) || !s.hasTimeFor(r)):
		return
	case holdsLane:
		s.working[r.Exclusive]++
	}
	request, dir := *r, s.ledger.DirFor(*r)
	s.running[r.Key] = true
	go func() {
		waiting := func() {
			if holdsLane {
				holdsLane = false
				s.events <- event{request: request, freesLane: true}
			}
		}
		err := s.ledger.Add(ctx, request, dir, s.runner.Run(ctx, request, dir, waiting))
		s.events <- event{request: request, freesLane: holdsLane, hasEnded: true, err: err}
	}()
}

// hasTimeFor reports whether the budget leaves enough for a plan and its replays, or a
// third of the budget if that is less.
func (s *search) hasTimeFor(r *ledger.Request) bool {
	budget := s.options.Budget
	return budget == 0 || time.Since(s.began)+min(3*r.Pace.Deadline+r.Pace.Patience, budget/3) < budget
}

// await takes in the next event, and any others that have come meanwhile.
func (s *search) await() error {
	err := s.note(<-s.events)
	for {
		select {
		case e := <-s.events:
			err = errors.Join(err, s.note(e))
		default:
			return err
		}
	}
}

func (s *search) note(e event) error {
	if e.freesLane {
		s.working[e.request.Exclusive]--
	}
	if e.hasEnded {
		delete(s.running, e.request.Key)
	}
	return e.err
}
