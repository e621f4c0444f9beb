package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// explorer is one call of Run or Replay.
type explorer struct {
	config   *config.Config
	options  Options
	progress *progress
	host     *fixtures.Host
	clusters *kubernetes.Pool
	// out keeps what the user reads. scratch is for the runs that only confirm.
	out     string
	scratch *rundir.Dir
	dirs    atomic.Int64
	began   time.Time

	lanes chan struct{}
	// serial tells that the operator has fixed ports on this machine. A run then
	// holds alone for writing; otherwise for reading.
	serial atomic.Bool
	alone  sync.RWMutex
	cache  *binaries.Cache
}

// conduct opens the servers, lets work explore, and writes the reports, even if
// ctx ends half-way.
func conduct(ctx context.Context, c *config.Config, options Options, work func(*explorer) []survey) (_ Result, err error) {
	x := &explorer{config: c, options: options, progress: newProgress(options.Progress)}
	if err := x.checkInput(); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, x.close(ctx)) }()
	if err := x.open(ctx); err != nil {
		return Result{}, err
	}
	result, err := x.report(work(x))
	return result, errors.Join(err, context.Cause(ctx))
}

// checkInput finds what is missing before any server starts.
func (x *explorer) checkInput() error {
	o, operator := x.options, x.config.Operator
	switch {
	case o.Shards < 0 || o.Shards > 0 && (o.Shard < 1 || o.Shard > o.Shards):
		return fmt.Errorf("there is no shard %d of %d; they count from 1", o.Shard, o.Shards)
	case o.Lanes < 0 || o.Budget < 0:
		return errors.New("neither the lanes nor the budget can be negative")
	case operator.InContainer() && o.Runtime == runner.Process:
		return operator.Place.Errorf("the operator runs in a container, which needs the docker runtime")
	case o.Kubeconfig != "" && x.config.Cluster == nil:
		return errors.New("a kubeconfig was given, but the config does not use Kubernetes")
	case hasFixedPorts(x.config) && operator.Replicas > 1 && !operator.InContainer():
		return operator.Place.Errorf("two replicas cannot share fixed ports; use ${PORT_1}, or set container: true")
	}
	commands := []config.Command{operator.Command}
	if operator.Image != "" {
		commands = nil
	}
	for _, workload := range x.config.Workloads {
		for _, step := range workload.Steps {
			if step.Exec != nil {
				commands = append(commands, step.Exec.Command)
			}
		}
	}
	for _, command := range commands {
		if _, err := x.config.Program(command); err != nil {
			return err
		}
	}
	return nil
}

func hasFixedPorts(c *config.Config) bool {
	isNumber := func(port config.Text) bool { return port != "" && !strings.HasPrefix(string(port), "$") }
	return c.Operator.FixedPorts || isNumber(c.Operator.ReadyPort) || c.HasWebhooks() && isNumber(c.Operator.WebhookPort)
}

func hostOptions(c *config.Config, options Options) fixtures.HostOptions {
	choice := cmp.Or(options.Runtime, os.Getenv("RACELAB_RUNTIME"))
	if c.Operator.InContainer() {
		choice = runner.Docker
	}
	return fixtures.HostOptions{Runtime: choice, Progress: options.Progress}
}

func stockPrograms(c *config.Config, options Options) []fixtures.Program {
	var programs []fixtures.Program
	for _, name := range c.Servers() {
		if options.Kubeconfig == "" || name == "etcd" && c.Etcd != nil {
			programs = append(programs, fixtures.Stock(name, ""))
		}
	}
	return programs
}

func (x *explorer) open(ctx context.Context) (err error) {
	if x.scratch, err = rundir.Create(); err != nil {
		return err
	}
	x.out = cmp.Or(x.options.Out, filepath.Join(x.scratch.Path, "out"))
	if err := os.MkdirAll(x.out, 0o750); err != nil {
		return err
	}
	if x.cache, err = binaries.OpenCache(nil); err != nil {
		return err
	}
	if x.host, err = fixtures.NewHost(ctx, hostOptions(x.config, x.options)); err != nil {
		return err
	}
	// Builds must not eat the budget.
	if err := x.host.Build(ctx, stockPrograms(x.config, x.options)...); err != nil {
		return err
	}
	// Most of a run is waiting, so there are more lanes than cores.
	cores := runtime.GOMAXPROCS(0)
	x.lanes = make(chan struct{}, cmp.Or(x.options.Lanes, min(6*cores, 24)))
	x.clusters = kubernetes.NewPool(x.host, x.config, filepath.Join(x.out, "_logs"), min(cap(x.lanes), 2*cores, 6))
	if x.config.Operator.FixedPorts = hasFixedPorts(x.config); x.config.Operator.FixedPorts && !x.config.Operator.InContainer() {
		x.goSerial("the operator has fixed ports")
	}
	if len(x.config.LeftOut) > 0 {
		x.progress.say("left out of the manifests: %s", strings.Trim(fmt.Sprintf("%q", x.config.LeftOut), "[]"))
	}
	if x.options.Kubeconfig != "" {
		err = x.clusters.UseExisting(ctx, x.options.Kubeconfig)
	}
	x.began = time.Now()
	return err
}

func (x *explorer) close(ctx context.Context) error {
	var errs []error
	if x.clusters != nil {
		errs = append(errs, x.clusters.Close(ctx))
	}
	if x.host != nil {
		errs = append(errs, x.host.Close(ctx))
	}
	if x.scratch != nil {
		errs = append(errs, x.scratch.Remove())
	}
	return errors.Join(errs...)
}

func (x *explorer) goSerial(reason string) {
	if !x.serial.Swap(true) {
		x.progress.say("%s, so plans run one at a time; to run them side by side, give it ${PORT_1} and so on, "+
			"or set container: true and fixedPorts: true", reason)
	}
}

func (x *explorer) takeLane(ctx context.Context) (leave func(), err error) {
	if x.serial.Load() {
		x.alone.Lock()
		// Another racelab on this machine may want the same ports.
		unlock, err := x.cache.Lock(ctx, "fixed-ports")
		if err != nil {
			x.alone.Unlock()
			return nil, err
		}
		return func() { unlock(); x.alone.Unlock() }, nil
	}
	select {
	case x.lanes <- struct{}{}:
		x.alone.RLock()
		return func() { x.alone.RUnlock(); <-x.lanes }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (x *explorer) overBudget() bool {
	return x.options.Budget > 0 && time.Since(x.began) > x.options.Budget
}

func (x *explorer) scratchDir() string {
	return filepath.Join(x.scratch.Path, strconv.FormatInt(x.dirs.Add(1), 10))
}

func (x *explorer) subject() string {
	operator := x.config.Operator
	return "the operator " + cmp.Or(operator.Image, filepath.Base(slices.Concat(operator.Command.Words, []string{""})[0]))
}
