package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/terminal"
)

// Options configure a [Runner].
type Options struct {
	Runtime, Kubeconfig string
	// Lanes is how many runs go on at once. Zero suits the machine.
	Lanes int
	// LogDir keeps the control planes' logs.
	LogDir   string
	Progress io.Writer
}

// Runner holds the servers that the runs of one exploration share. It is safe for concurrent use.
type Runner struct {
	config   *config.Config
	host     *fixtures.Host
	clusters *kubernetes.Pool
	stores   []namedStore
	cache    *binaries.Cache
	network  network
	progress io.Writer
	starts   *starts
	// unreadCounters tells the user of the first run that has such.
	unreadCounters sync.Once
	// supplies is nil unless pods are real.
	supplies *realpods.Supplies

	// lanes bounds the runs that are at work, and waiting those that await a retry, or are urgent.
	lanes, waiting chan struct{}
	// serial tells that an actor has fixed ports on this machine. A run then
	// holds alone for writing; otherwise for reading.
	serial atomic.Bool
	alone  sync.RWMutex
}

// NewRunner builds the servers. Call Close even if it fails.
func NewRunner(ctx context.Context, c *config.Config, options Options) (r *Runner, err error) {
	r = &Runner{config: c, progress: options.Progress, starts: newStarts()}
	if r.network, err = chooseNetwork(c, thisMachine); err != nil {
		return r, err
	}
	if err := c.Build(ctx, options.Progress); err != nil {
		return r, err
	}
	for _, note := range c.Notes {
		r.say("%s", note)
	}
	if r.cache, err = binaries.OpenCache(nil); err != nil {
		return r, err
	}
	choice := cmp.Or(options.Runtime, os.Getenv("RACELAB_RUNTIME"))
	if c.InContainer() {
		choice = runner.Docker
	}
	if r.host, err = fixtures.NewHost(ctx, fixtures.HostOptions{Runtime: choice, Progress: options.Progress}); err != nil {
		return r, err
	}
	var servers []fixtures.Program
	for _, name := range c.Servers() {
		if options.Kubeconfig == "" || name == "etcd" && c.Etcd != nil {
			servers = append(servers, fixtures.Stock(name, ""))
		}
	}
	if err := backstage.Of(r.host).Build(ctx, servers...); err != nil {
		return r, err
	}
	// Most of a run is waiting, so there are more lanes than cores.
	cores := runtime.GOMAXPROCS(0)
	r.lanes = make(chan struct{}, cmp.Or(options.Lanes, min(6*cores, 24)))
	if options.Lanes == 0 && c.HasRealPods() { // Those keep a core busy for most of a run.
		r.lanes = make(chan struct{}, min((3*cores+1)/2, 6))
	} else if options.Lanes == 0 {
		r.waiting = make(chan struct{}, cap(r.lanes))
	}
	r.clusters = kubernetes.NewPool(r.host, c, options.LogDir, min(cap(r.lanes), 2*cores, 6))
	if err := r.supplyRealPods(ctx); err != nil {
		return r, err
	}
	r.stores = storesOf(c, r.clusters)
	if options.Kubeconfig == "" && !r.network.hasRouteOut() {
		r.clusters.UseUnroutedAddresses()
	}
	r.serial.Store(r.network != ownNetwork && slices.ContainsFunc(c.Actors(), func(actor config.Actor) bool { return c.HasFixedPorts(actor) && !actor.InContainer() }))
	if slices.ContainsFunc(c.Services, config.Service.HasFixedPort) {
		r.serial.Store(true)
	}
	if options.Kubeconfig != "" {
		err = r.clusters.UseExisting(ctx, options.Kubeconfig)
	}
	return r, err
}

func (r *Runner) say(format string, args ...any) {
	if r.progress != nil {
		fmt.Fprintln(r.progress, terminal.Printable(fmt.Sprintf(format, args...)))
	}
}

// Context returns a context that also ends, with [Runner.Err] as its cause, when one of the harness's servers dies.
func (r *Runner) Context(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(backstage.Of(r.host).Intact(), func() { cancel(r.Err()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Err names the first of the harness's servers that has died, or is nil.
func (r *Runner) Err() error { return context.Cause(backstage.Of(r.host).Intact()) }

// Close ends the servers.
func (r *Runner) Close(ctx context.Context) (err error) {
	if r.clusters != nil {
		err = r.clusters.Close(ctx)
	}
	if r.host != nil {
		err = errors.Join(err, r.host.Close(ctx))
	}
	return err
}

// Runtime returns "docker" or "process".
func (r *Runner) Runtime() string { return r.host.Runtime() }

// Subject tells readers what is under test.
func (r *Runner) Subject() string {
	operator := r.config.Operator
	return "the operator " + cmp.Or(operator.Image, filepath.Base(slices.Concat(operator.Command.Words, []string{""})[0]))
}
