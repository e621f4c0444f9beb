package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/scaffold/requests"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/shorten"
)

// mostMends bounds the changes that a proof makes to the programs and their stores.
const mostMends = 6

// proveService runs the workload until all that is left of it works. If a run shows that a guess was wrong, it tries the other.
func (d *Draft) proveService(ctx context.Context, timeout time.Duration, progress io.Writer) error {
	s := d.service
	for mends := 0; ; mends++ {
		var last serviceRun
		var say func(string)
		err := d.inLab(ctx, s.render(), progress, func(ctx context.Context, l lab) error {
			say = l.say
			if mends == 0 {
				say("starting the service, with no route out, to try its requests")
			}
			last = l.siftRequests(ctx, timeout)
			return nil
		})
		if err != nil {
			return err
		}
		change := ""
		if mends < mostMends { // A change that is not tried must not be written.
			change = s.mend(last)
		}
		if change != "" {
			say("trying again " + change)
			if err := errors.Join(s.writeSchema(), d.rewrite(s.render())); err != nil {
				return err
			}
			continue
		}
		for _, r := range last.refused {
			say("left out " + r.String())
		}
		if !last.isProof() {
			return errors.New(s.explainRun(last))
		}
		say(fmt.Sprintf("the service called its store, and %d of %d requests work", len(last.works), len(s.requests)))
		s.requests, s.leftOut = last.works, last.refused
		return d.rewrite(s.render())
	}
}

// serviceRun is what the runs of one config showed.
type serviceRun struct {
	works   []requests.Request
	refused []answer
	// failure tells why the last run did not come to its end.
	failure string
	// isDeaf tells that the time was up before the first step.
	isDeaf, hasCalled bool
	// log is the programs' output, and storeErrors are what the stores told them.
	log         string
	storeErrors []string
}

func (r serviceRun) isProof() bool { return r.failure == "" && r.hasCalled && !r.lacksTable() }

// lacksTable reports whether a request has failed for want of one. A program may also ask for a table to learn that it must make it.
func (r serviceRun) lacksTable() bool {
	return missingTable.MatchString(r.evidence()) && slices.ContainsFunc(r.refused, answer.isFailure) &&
		!slices.ContainsFunc(r.works, func(r requests.Request) bool { return !r.IsRead() })
}

// attempt is a request that is still on trial.
type attempt struct {
	requests.Request
	// delays counts how often it was put after the others that make something.
	delays int
}

// siftRequests runs the steps again with what their answers have taught, or without those that were refused,
// since a later one may have relied on them.
func (l lab) siftRequests(ctx context.Context, timeout time.Duration) (run serviceRun) {
	var left []attempt
	for _, r := range l.draft.service.requests {
		r.Header = r.Header.Clone()
		left = append(left, attempt{Request: r})
	}
	for n := 0; ; n++ {
		dir, known := filepath.Join(l.dir, strconv.Itoa(n)), len(run.storeErrors)
		steps, err := l.stepsOf(left)
		if err != nil {
			return serviceRun{failure: err.Error()}
		}
		answers := run.read(l.runSteps(ctx, steps, dir, timeout))
		run.log += logsOf(l.config, dir)
		answers = answers[:min(len(answers), len(left))]
		if ctx.Err() == nil && link(left, answers) {
			continue
		}
		first := slices.IndexFunc(answers, answer.isRefusal)
		if first < 0 || ctx.Err() != nil {
			break
		}
		if !strings.Contains(strings.Join(run.storeErrors[known:], " "), "foreign key") || !delay(left, first) {
			left = run.withoutRefused(left, answers)
		}
	}
	for _, a := range left {
		run.works = append(run.works, a.Request)
	}
	return run
}

func (r *serviceRun) withoutRefused(attempts []attempt, answers []answer) (kept []attempt) {
	for i, a := range attempts {
		switch {
		case i < len(answers) && answers[i].isRefusal():
			answers[i].Request = a.Request
			r.refused = append(r.refused, answers[i])
		case a.Lacks(requestsOf(kept)):
			r.refused = append(r.refused, answer{Request: a.Request, status: http.StatusFailedDependency, detail: "it needs the answer to one that was left out"})
		default:
			kept = append(kept, a)
		}
	}
	return kept
}

func requestsOf(attempts []attempt) (all []*requests.Request) {
	for i := range attempts {
		all = append(all, &attempts[i].Request)
	}
	return all
}

// link reports whether the answers have taught anything. The login then comes before the first request that needs it.
func link(attempts []attempt, answers []answer) bool {
	var told []requests.Answer
	for _, a := range answers {
		told = append(told, requests.Answer{Status: a.status, Body: a.body})
	}
	if !requests.Link(requestsOf(attempts), told) {
		return false
	}
	var ordered, waiting []attempt
	for _, a := range attempts {
		waiting = append(waiting, a)
		for at := 0; at < len(waiting); at++ {
			if !waiting[at].Lacks(requestsOf(ordered)) {
				ordered, waiting, at = append(ordered, waiting[at]), slices.Delete(waiting, at, at+1), -1
			}
		}
	}
	copy(attempts, append(ordered, waiting...))
	return true
}

// delay puts a POST after the others, one of which may make what it refers to. It reports whether it has.
func delay(attempts []attempt, at int) bool {
	const mostDelays = 2
	for i := len(attempts) - 1; i > at; i-- {
		if a := attempts[at]; attempts[i].Method == http.MethodPost && a.Method == http.MethodPost && a.delays < mostDelays {
			a.delays++
			copy(attempts[at:i], attempts[at+1:])
			attempts[i] = a
			return true
		}
	}
	return false
}

// stepsOf reads the requests as they would be written.
func (l lab) stepsOf(attempts []attempt) (steps []plan.Step, err error) {
	if len(attempts) == 0 {
		return []plan.Step{{Wait: &plan.Wait{Until: "true"}}}, nil
	}
	var out page
	for _, a := range attempts {
		out.request(a.Request, l.draft.service.portFor(a.Request))
	}
	documents, err := yamlfile.Parse(l.config.Place.File, out.Bytes())
	if err == nil {
		err = documents[0].Decode(&steps)
	}
	return steps, err
}

// runSteps cuts a run whose programs are not ready within timeout. Starting the stores does not count.
func (l lab) runSteps(ctx context.Context, steps []plan.Step, dir string, timeout time.Duration) ledger.Record {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		// The runner does not tell when the programs start, but their logs do.
		hasStarted := func(context.Context) (bool, error) { return hasLog(l.config, dir), nil }
		if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, hasStarted) != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(timeout + time.Duration(len(steps))*l.config.Settle.Quiet):
			cancel(ledger.ErrCut)
		}
	}()
	p := plan.Plan{Workload: l.config.Workloads[0].Name, Steps: steps}
	// Explore moves the sequences on in some runs, so a request must not guess the id that an earlier one got.
	return l.runner.Run(ctx, ledger.Request{Why: ledger.Reference, ID: p.Workload, Plan: p, Pace: l.config.Settle, Skew: 1}, dir, ledger.Signs{})
}

func hasLog(c *config.Config, dir string) bool {
	return slices.ContainsFunc(c.Actors(), func(actor config.Actor) bool {
		_, err := os.Stat(filepath.Join(dir, actor.Name+".log"))
		return err == nil
	})
}

// read takes in a run, and returns how each request that was sent was answered.
func (r *serviceRun) read(record ledger.Record) (answers []answer) {
	r.failure, r.hasCalled = record.Reason, false
	if record.History == nil {
		return nil
	}
	for op := range record.History.Operations() {
		switch {
		case traffic.IsRequest(*op.Call):
			got, _ := history.Decode[check.Answer](op.Result.Output)
			detail := cmp.Or(op.Result.Error, fmt.Sprint(got.Status, " ", got.Body.String()))
			answers = append(answers, answer{status: got.Status, body: got.Body, detail: shorten.Text(strings.Join(strings.Fields(detail), " "), 200)})
		case op.Store != "" && record.Input.Actors.Of(op.Client) != "":
			r.hasCalled = r.hasCalled || record.Input.Actors.Of(op.Client) == traffic.Operator
			if op.Result.Error != "" {
				r.storeErrors = append(r.storeErrors, op.Result.Error)
			}
		}
	}
	r.isDeaf = record.Ended == ledger.Cut && len(record.Input.Settled) == 0
	if record.Ended == ledger.Cut {
		r.failure = "the time was up before the workload had come to rest; raise --timeout if this machine is slow"
	}
	return answers
}
