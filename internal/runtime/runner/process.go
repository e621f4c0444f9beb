package runner

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/warden"
)

type processRuntime struct {
	ports   ports
	wardens warden.Pool

	mu       sync.Mutex
	closed   bool
	children []*process
}

func (*processRuntime) Name() string                { return Process }
func (*processRuntime) Platform() binaries.Platform { return binaries.Native() }

func (r *processRuntime) Reserve() (string, func(), error) { return r.ports.reserve() }

func (*processRuntime) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (*processRuntime) Listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
}

func (r *processRuntime) Start(_ context.Context, spec Spec) (Instance, error) {
	if spec.Image != "" {
		return nil, fmt.Errorf("%s is the image %s, which needs the docker runtime", spec.Name, spec.Image)
	}
	cmd := exec.Command(spec.Binary, spec.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(spec.DirInRoot, spec.WorkDir, spec.Dir), spec.Log, spec.Log
	cmd.Env = spec.environment()
	if spec.Unprivileged && os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: Nobody, Gid: Nobody}}
	}
	p := &process{path: cmd.Path, killSignal: cmp.Or(spec.KillSignal, syscall.SIGKILL), ending: ending{done: make(chan struct{})}}
	p.stopSignal = cmp.Or(spec.StopSignal, syscall.SIGTERM)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errors.New("the runtime is closed")
	}
	start := r.wardens.StartIn
	if spec.Network != nil {
		start = spec.Network.StartIn
	}
	var err error
	if p.program, err = start(spec.view(), cmd, p.killSignal); err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	go p.reap()
	r.children = append(slices.DeleteFunc(r.children, (*process).ended), p)
	return p, nil
}

func (s Spec) view() *warden.View {
	if s.Root == "" {
		return nil
	}
	view := &warden.View{Root: s.Root, Keep: []string{s.Dir, cmp.Or(s.WorkDir, s.Dir), s.Binary}}
	for _, m := range s.Mounts {
		view.Mounts = append(view.Mounts, warden.Mount{From: m.From, To: m.To, ReadOnly: !m.Writable})
	}
	return view
}

func (r *processRuntime) Close(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	var err error
	for _, p := range r.children {
		err = errors.Join(err, p.Kill(ctx))
	}
	r.wardens.Close()
	return errors.Join(err, r.ports.close())
}

type process struct {
	ending
	program                *warden.Process
	path                   string
	killSignal, stopSignal syscall.Signal
}

func (p *process) reap() {
	<-p.program.Done()
	p.program.Close() // As in a container, what the program started ends with it.
	p.status = p.program.Status()
	close(p.done)
}

func (p *process) end(ctx context.Context, signal syscall.Signal) error {
	if err := errors.Join(p.program.Signal(signal), p.program.Signal(syscall.SIGCONT)); err != nil && !p.ended() {
		return err
	}
	return p.wait(ctx)
}

func (p *process) Stop(ctx context.Context) error  { return p.end(ctx, p.stopSignal) }
func (p *process) Kill(ctx context.Context) error  { return p.end(ctx, p.killSignal) }
func (p *process) Pause(ctx context.Context) error { return p.program.Pause(ctx) }
func (p *process) Resume(context.Context) error    { return p.program.Signal(syscall.SIGCONT) }
func (p *process) Host() string                    { return loopback }

// Quit kills a program that is not in Go, since that might leave a core file in the user's folder.
func (p *process) Quit(ctx context.Context) error {
	// The first is what a script has become by exec, where the system tells.
	for _, path := range []string{fmt.Sprintf("/proc/%d/exe", p.program.PID()), p.path} {
		if _, err := buildinfo.ReadFile(path); err == nil {
			return p.end(ctx, syscall.SIGQUIT)
		}
	}
	return p.Kill(ctx)
}
