package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/perform"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/terminal"
)

// DefaultTimeout leaves time to end the runs and the servers within a minute.
const DefaultTimeout = 45 * time.Second

// overtime is how many timeouts the runs get in all, if they have shown neither success nor a cause in the first.
const overtime = 4

// Prove builds the programs, and runs the workloads once, as explore would. After timeout it ends at the first answer. A sample
// that does not work makes way for the next, and the file keeps those that do. If none does, the file stays
// as it is, and the error names the cause.
func (d *Draft) Prove(ctx context.Context, timeout time.Duration, progress io.Writer) error {
	ctx = logr.NewContext(ctx, logr.Discard()) // client-go would print the errors that it also returns.
	if d.service != nil {
		return d.proveService(ctx, timeout, progress)
	}
	return d.inLab(ctx, d.project.render(d.candidates), progress, func(ctx context.Context, l lab) error { return l.siftSamples(ctx, timeout) })
}

// inLab builds the programs of a config, and has its servers for as long as use takes.
func (d *Draft) inLab(ctx context.Context, text []byte, progress io.Writer, use func(context.Context, lab) error) (err error) {
	c, err := config.Parse(ctx, d.path, text, d.project.helm)
	if err != nil {
		return err
	}
	options := trial.Options{Lanes: mostWorkloads, Progress: progress}
	if err := trial.CheckInput(c, options); err != nil {
		return err
	}
	scratch, err := rundir.Create()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	options.LogDir = filepath.Join(scratch.Path, "servers")
	servers, err := trial.NewRunner(ctx, c, options)
	defer func() { err = errors.Join(err, servers.Close(ctx)) }()
	if err != nil {
		return err
	}
	working, stop := servers.Context(ctx)
	defer stop()
	say := func(text string) { fmt.Fprintln(progress, terminal.Printable(text)) }
	err = use(working, lab{d, c, perform.New(c, servers, nil), scratch.Path, say})
	if ctx.Err() != nil || servers.Err() != nil {
		return errors.Join(context.Cause(ctx), servers.Err())
	}
	return err
}

func (l lab) siftSamples(ctx context.Context, timeout time.Duration) error {
	working, cancel := context.WithTimeoutCause(ctx, overtime*timeout, ledger.ErrCut)
	defer cancel()
	inTime, release := context.WithTimeout(working, timeout)
	defer release()

	d := l.draft
	l.say("starting the operator, with no route out, to try its samples")
	s := sieve{trier: l, candidates: d.candidates, due: inTime.Done(), say: l.say}
	s.isAlone = kubernetes.NeedsExclusive(l.config, nil)
	s.sift(working)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.needsPods():
		return d.proposeRealPods(*s.withoutPods)
	case len(s.works) == 0:
		return errors.New(d.project.explain(s.failure))
	}
	l.say("the operator acted on " + samplesOf(s.works))
	return d.keep(s.works)
}

func samplesOf(workloads []*workload) string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.main.String())
	}
	return strings.Join(names, ", ")
}

// lab runs a draft's candidates, which are its config's workloads.
type lab struct {
	draft  *Draft
	config *config.Config
	runner *perform.Runner
	dir    string
	say    func(string)
}

func (l lab) try(ctx context.Context, w *workload, why ledger.Purpose) outcome {
	at := slices.Index(l.draft.candidates, w)
	p := plan.Plan{Workload: l.config.Workloads[at].Name, Steps: l.config.Workloads[at].Steps}
	if w.isPlain {
		p.Steps = slices.DeleteFunc(slices.Clone(p.Steps), func(step plan.Step) bool { return step.Patch != nil })
	}
	dir := l.dirOf(w)
	// An operator may come to what it lacks only on a timer, which explore would wait for.
	linger := ledger.Linger{Round: plan.LastWish(plan.Rounds(p.Steps)), For: l.config.Settle.Deadline}
	record := l.runner.Run(ctx, ledger.Request{Why: why, ID: p.Workload, Plan: p, Pace: l.config.Settle, Linger: linger}, dir, ledger.Signs{})
	o := outcomeOf(w, plan.Rounds(p.Steps), record)
	o.log = logsOf(l.config, dir)
	o.mayExec = mayExec(l.config)
	o.suspectWithoutPods()
	o.cause = l.draft.project.causeOf(o)
	return o
}

func (l lab) showsCause(w *workload) bool {
	return l.draft.project.causeInLog(logsOf(l.config, l.dirOf(w))) != cause{}
}

func (l lab) dirOf(w *workload) string {
	return filepath.Join(l.dir, strconv.Itoa(slices.Index(l.draft.candidates, w)))
}
