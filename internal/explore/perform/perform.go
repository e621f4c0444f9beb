// Package perform makes the runs that the judge asks for, on real servers. It binds a
// plan's faults to their patterns, and finds out what a run needs to have to itself.
package perform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/terminal"
)

// Runner is the runner of a search. It is safe for concurrent use.
type Runner struct {
	*trial.Runner
	config   *config.Config
	progress io.Writer
	// staggers has one for the references of each list of steps, and acquaintances one for each workload.
	staggers, acquaintances sync.Map
	// wasNotAlone tells that a workload has turned out to need a control plane to itself.
	wasNotAlone atomic.Bool
}

// New tells progress, unless it is nil, what about the servers will slow or weaken the search.
func New(c *config.Config, servers *trial.Runner, progress io.Writer) *Runner {
	r := &Runner{Runner: servers, config: c, progress: progress}
	if at := slices.IndexFunc(c.Services, config.Service.HasFixedPort); at >= 0 {
		r.say("the service %s has a fixed port, so plans run one at a time; to run them side by side, give it ${PORT_1}", c.Services[at].Name)
	} else if servers.IsSerial() {
		r.saySerial("the operator has fixed ports")
	}
	if len(c.LeftOut) > 0 {
		list := fmt.Sprintf("%q", c.LeftOut)
		r.say("left out of the manifests: %s", list[1:len(list)-1])
	}
	return r
}

func (r *Runner) say(format string, args ...any) {
	if r.progress != nil {
		fmt.Fprintln(r.progress, terminal.Printable(fmt.Sprintf(format, args...)))
	}
}

func (r *Runner) saySerial(reason string) {
	r.say("%s, so plans run one at a time; to run them side by side, give it ${PORT_1} and so on, or set container: true", reason)
}

// Run makes a run in dir. If it turns out to need a port or a control plane to itself,
// it begins again with that.
func (r *Runner) Run(ctx context.Context, request ledger.Request, dir string, signs ledger.Signs) ledger.Record {
	bound := pattern.Bind(request.Plan)
	a := trial.Attempt{Request: request, Dir: dir, Faults: bound.Faults, Oracle: bound.Oracle, Needs: bound.Needs, Story: pattern.Story(request.Plan), Signs: signs}
	a.Exclusive = a.Exclusive || a.Needs.Fails == history.Kubernetes || kubernetes.NeedsExclusive(r.config, a.Plan.Steps)
	if a.Why == ledger.Reference {
		stagger, _ := r.staggers.LoadOrStore(fmt.Sprint(a.Plan.Workload, plan.Key(a.Plan.Steps), a.Order), &trial.Stagger{})
		a.Stagger, _ = stagger.(*trial.Stagger)
	}
	r.meetSecrets(ctx, a)
	switch a.Why {
	case ledger.Locate:
		return r.locate(ctx, a)
	case ledger.Screen:
		return r.screen(ctx, a)
	}
	return r.try(ctx, a)
}

// IsExclusive reports whether a run is likely to take a control plane to itself.
func (r *Runner) IsExclusive(request *ledger.Request) bool {
	isLearning := request.AtHome && request.Why.HasNoFault()
	return request.Exclusive || isLearning && (r.wasNotAlone.Load() || kubernetes.NeedsExclusive(r.config, request.Plan.Steps))
}

// try makes an attempt until it has all that it needs to itself.
func (r *Runner) try(ctx context.Context, a trial.Attempt) ledger.Record {
	for {
		wasSerial := r.IsSerial()
		record, err := r.Runner.Run(ctx, a)
		exit, exited := errors.AsType[trial.StartError](err)
		switch {
		case exited && exit.PortIsTaken() && !wasSerial && r.config.Operator.Replicas == 1:
			if r.MakeSerial() {
				r.saySerial("the operator listens on a fixed port")
			}
		case errors.Is(err, kubernetes.ErrNotAlone) && !a.Exclusive:
			a.Exclusive = true
			if a.AtHome && a.Why.HasNoFault() {
				r.wasNotAlone.Store(true)
			}
		default:
			return record
		}
	}
}
