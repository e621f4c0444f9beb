package trial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/store/kubernetes"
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
	// Usage has the permissions that the runs needed.
	Usage access.Usage

	config   *config.Config
	host     *fixtures.Host
	clusters *kubernetes.Pool
	stores   []namedStore
	cache    *binaries.Cache
	// isolates tells that each run has a network of its own. If pods are on loopback
	// although the user did not ask for it, whyLoopback has the reason.
	isolates    bool
	whyLoopback error

	// lanes bounds the runs that are at work, and waiting those that only await a retry.
	lanes, waiting chan struct{}
	// serial tells that an actor has fixed ports on this machine. A run then
	// holds alone for writing; otherwise for reading.
	serial atomic.Bool
	alone  sync.RWMutex
}

// CheckInput finds what is missing before any server starts.
func CheckInput(c *config.Config, options Options) error {
	if options.Kubeconfig != "" && c.Cluster == nil {
		return errors.New("a kubeconfig was given, but the config does not use Kubernetes")
	}
	for _, actor := range c.Actors() {
		switch {
		case actor.InContainer() && options.Runtime == runner.Process:
			return actor.Place.Errorf("the %s runs in a container, which needs the docker runtime", actor.Name)
		case c.HasFixedPorts(actor) && actor.Replicas > 1 && !actor.InContainer():
			return actor.Place.Errorf("two replicas cannot share fixed ports; use ${PORT_1}, or set container: true")
		case actor.Image == "":
			if _, err := c.Program(actor.Command); err != nil {
				return err
			}
		}
	}
	for _, command := range c.OtherCommands() {
		if _, err := c.Program(command); err != nil {
			return err
		}
	}
	for _, workload := range c.Workloads {
		for _, step := range workload.Steps {
			for _, branch := range step.Branches() {
				if branch.Exec == nil {
					continue
				}
				if _, err := c.Program(branch.Exec.Command); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// NewRunner builds the servers. Call Close even if it fails.
func NewRunner(ctx context.Context, c *config.Config, options Options) (r *Runner, err error) {
	r = &Runner{config: c}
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
	for _, name := range c.Servers() {
		if options.Kubeconfig == "" || name == "etcd" && c.Etcd != nil {
			if err := r.host.Build(ctx, fixtures.Stock(name, "")); err != nil {
				return r, err
			}
		}
	}
	// Most of a run is waiting, so there are more lanes than cores.
	cores := runtime.GOMAXPROCS(0)
	r.lanes = make(chan struct{}, cmp.Or(options.Lanes, min(6*cores, 24)))
	if options.Lanes == 0 {
		r.waiting = make(chan struct{}, cap(r.lanes))
	}
	r.clusters = kubernetes.NewPool(r.host, c, options.LogDir, min(cap(r.lanes), 2*cores, 6))
	r.stores = storesOf(c, r.clusters)
	if options.Kubeconfig == "" {
		r.chooseAddresses()
	}
	r.serial.Store(!r.isolates && slices.ContainsFunc(c.Actors(), func(actor config.Actor) bool { return c.HasFixedPorts(actor) && !actor.InContainer() }))
	if slices.ContainsFunc(c.Services, config.Service.HasFixedPort) {
		r.serial.Store(true)
	}
	if options.Kubeconfig != "" {
		err = r.clusters.UseExisting(ctx, options.Kubeconfig)
	}
	return r, err
}

// chooseAddresses takes pods and Services off loopback if none of the user's
// programs needs to have a route out.
func (r *Runner) chooseAddresses() {
	if r.config.Cluster == nil || r.config.Cluster.Network == config.HostNetwork {
		return
	}
	if r.config.RunsOnHost() {
		r.whyLoopback = netns.Available()
		r.isolates = r.whyLoopback == nil
	}
	if r.whyLoopback == nil {
		r.clusters.UseUnroutedAddresses()
	}
}

// WhyLoopback returns what keeps pods and Services on loopback against the config's wish, or nil.
func (r *Runner) WhyLoopback() error { return r.whyLoopback }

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

// IsSerial reports whether runs take turns, because an actor has fixed ports.
func (r *Runner) IsSerial() bool { return r.serial.Load() }

// MakeSerial makes them, and reports whether they did not before.
func (r *Runner) MakeSerial() bool { return !r.serial.Swap(true) }

// Parallelism is how many runs can be at work at once.
func (r *Runner) Parallelism(exclusive bool) int {
	switch {
	case r.IsSerial():
		return 1
	case exclusive:
		return r.clusters.Exclusive()
	}
	return cap(r.lanes)
}

// lane is one run's share of the machine.
type lane struct {
	runner *Runner
	// in is the channel in which it has a place, or nil if it has the machine to itself.
	in     chan struct{}
	unlock func()
}

func (r *Runner) takeLane(ctx context.Context) (*lane, error) {
	if r.IsSerial() {
		r.alone.Lock()
		// Another racelab on this machine may want the same ports.
		unlock, err := r.cache.Lock(ctx, "fixed-ports")
		if err != nil {
			r.alone.Unlock()
			return nil, err
		}
		return &lane{runner: r, unlock: func() { unlock(); r.alone.Unlock() }}, nil
	}
	select {
	case r.lanes <- struct{}{}:
		r.alone.RLock()
		return &lane{r, r.lanes, r.alone.RUnlock}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// yield lets another run begin while this one only waits, if there is room.
func (l *lane) yield() bool {
	if l.in != l.runner.lanes {
		return false
	}
	select {
	case l.runner.waiting <- struct{}{}:
		<-l.in
		l.in = l.runner.waiting
		return true
	default:
		return false
	}
}

func (l *lane) leave() {
	if l.unlock(); l.in != nil {
		<-l.in
	}
}

// Stagger starts the steps of runs more than a second apart. In step, they would
// agree on a hash of the time, which then would not be learnt as varying.
type Stagger struct {
	mu   sync.Mutex
	free time.Time
}

func (s *Stagger) next() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := max(0, time.Until(s.free))
	s.free = time.Now().Add(wait + 1200*time.Millisecond)
	return wait
}
