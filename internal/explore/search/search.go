// Package search makes the runs that the judge asks for, until it asks for none or the
// budget is spent. It knows nothing of servers, and decides nothing about a verdict.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
)

// Runner makes runs. It is safe for concurrent use.
type Runner interface {
	// Run makes one in a folder.
	Run(ctx context.Context, r ledger.Request, dir string, signs ledger.Signs) ledger.Record
	// Parallelism is how many runs of a sort can be at work at once.
	Parallelism(exclusive bool) int
	// IsExclusive tells which sort a run is likely to be.
	IsExclusive(*ledger.Request) bool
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
	// starting has the first references, until their programs are up.
	starting map[string]bool
	events   chan event
	// doubts have come since the judge was last asked.
	doubts []doubt
	pace   pace
}

// doubt is a plan's run whose state is wrong in a round, so far.
type doubt struct {
	request ledger.Request
	round   int
}

// event is a run that has begun to wait, has come into doubt, or has ended.
type event struct {
	key       string
	exclusive bool
	freesLane bool
	doubt     *doubt
	hasEnded  bool
	// seconds is how long it took, if it is a plan's.
	seconds float64
	err     error
}

// Run returns the last report, even if ctx ends half-way. The time that it has left is at this search's pace. An error is the ledger's.
func Run(ctx context.Context, j *judge.Judge, runs *ledger.Ledger, runner Runner, options Options) (judge.Report, error) {
	s := &search{
		ledger: runs, runner: runner, options: options, began: time.Now(), progress: progress{out: options.Progress, confirmed: options.Confirmed},
		running: map[string]bool{}, working: map[bool]int{}, starting: map[string]bool{}, events: make(chan event),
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
		for _, d := range s.doubts {
			lacks = append(j.Foresee(d.request, d.round), lacks...)
		}
		s.doubts = nil
		for _, r := range lacks {
			s.start(ctx, budgeted, r)
		}
		if len(s.running) == 0 {
			report.Left.Seconds /= s.pace.atOnce(runner.Parallelism(false))
			return report, failure
		}
		failure = errors.Join(failure, s.await())
	}
}

// start begins a run, unless it is under way, or it is not its turn, or there is no time for it.
// An urgent run waits for no lane, but holds one, so that no new plan takes the machine from it.
func (s *search) start(always, budgeted context.Context, r *ledger.Request) {
	ctx := always
	if r.Turn.IsBudgeted() {
		ctx = budgeted
	}
	if s.running[r.Key] || ctx.Err() != nil {
		return
	}
	exclusive := s.runner.IsExclusive(r)
	switch {
	case r.Turn.IsUrgent():
	case s.working[exclusive] >= s.runner.Parallelism(exclusive), r.Turn == ledger.Meanwhile && len(s.starting) > 0, r.Turn == ledger.InTurn && !r.IsNeeded && !s.hasTimeFor(r):
		return
	}
	request, dir := *r, s.ledger.DirFor(*r)
	s.running[r.Key] = true
	s.working[exclusive]++
	if r.Turn == ledger.Always && r.Why == ledger.Reference && r.AtHome {
		s.starting[r.Key] = true
	}
	if r.Why == ledger.Fault {
		s.pace.begin()
		s.progress.sayOnce(fmt.Sprintf("plans begin after %.1fs", s.pace.began.Sub(s.began).Seconds()))
	}
	go func() { s.events <- s.perform(ctx, request, dir, exclusive) }()
}

// perform makes a run and stores it. It sends the events on the way, and returns the last.
func (s *search) perform(ctx context.Context, request ledger.Request, dir string, exclusive bool) event {
	waits := false
	signs := ledger.Signs{Waits: func() {
		if !waits {
			waits = true
			s.events <- event{key: request.Key, exclusive: exclusive, freesLane: !exclusive}
		}
	}}
	if request.Why == ledger.Fault && !exclusive { // A control plane is too dear to take on a guess.
		signs.Doubts = func(round int) { s.events <- event{key: request.Key, doubt: &doubt{request, round}} }
	}
	record := s.runner.Run(ctx, request, dir, signs)
	end := event{key: request.Key, exclusive: exclusive, freesLane: exclusive || !waits, hasEnded: true, err: s.ledger.Add(ctx, request, dir, record)}
	if request.Why == ledger.Fault {
		end.seconds = record.Seconds
	}
	return end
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
		s.working[e.exclusive]--
	}
	if e.doubt != nil {
		s.doubts = append(s.doubts, *e.doubt)
	}
	delete(s.starting, e.key)
	s.pace.add(e.seconds)
	if e.hasEnded {
		delete(s.running, e.key)
	}
	return e.err
}
