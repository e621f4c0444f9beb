// Package warden starts programs so that nothing of them outlives this process.
//
// A program's parent is a warden: this executable, started again, with a line to
// the harness. When that line closes, however the harness has ended, the warden
// kills the program and all that descends from it, in whatever session.
//
//	harness <- line -> warden -> program -> helpers
//
// It needs no privilege, and only a [View] needs a namespace.
package warden

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// Pool keeps idle wardens for further programs, since a new one costs as much as a
// program's start. The zero value works, and it is safe for concurrent use.
type Pool struct {
	// Spawn, if set, has [Spawn] called in another process, such as one in a
	// namespace. The warden must still be a child of this one.
	Spawn func(line *os.File) (*os.Process, error)

	mu     sync.Mutex
	closed bool
	idle   []*handle
	busy   map[*Process]bool
}

// Start is like cmd.Start, with the program in a process group of its own. Of cmd, it
// reads the path, arguments, environment, folder and credential, and Stdout, which must
// be a file and takes both outputs. kill is the signal that ends the program at once.
func (p *Pool) Start(cmd *exec.Cmd, kill syscall.Signal) (*Process, error) {
	return p.StartIn(nil, cmd, kill)
}

// StartIn is Start for a program that sees the view, unless that is nil. It needs Linux.
func (p *Pool) StartIn(view *View, cmd *exec.Cmd, kill syscall.Signal) (*Process, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	output, isFile := cmd.Stdout.(*os.File)
	if !isFile {
		return nil, errors.New("a program's output must be a file")
	}
	wanted := order{Path: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Env: cmd.Environ(), Kill: kill, View: view}
	if cmd.SysProcAttr != nil {
		wanted.User = cmd.SysProcAttr.Credential
	}
	w, err := p.take()
	if err != nil {
		return nil, err
	}
	pid, err := w.start(wanted, output)
	if err != nil {
		w.dismiss()
		return nil, err
	}
	started := &Process{pid: pid, pool: p, warden: w, done: make(chan struct{})}
	admitted := p.admit(started)
	go started.await()
	if !admitted {
		started.Close()
		return nil, errClosed
	}
	return started, nil
}

var errClosed = errors.New("the run has ended")

func (p *Pool) takeIdle() (taken *handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		taken, p.idle = p.idle[0], p.idle[1:]
	}
	return taken
}

func (p *Pool) take() (*handle, error) {
	if idle := p.takeIdle(); idle != nil {
		return idle, nil
	}
	spawn := p.Spawn
	if spawn == nil {
		spawn = func(line *os.File) (*os.Process, error) { return Spawn(line, syscall.SysProcAttr{}) }
	}
	ours, theirs, err := newLine()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	process, err := spawn(theirs)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a warden: %w", err), ours.Close())
	}
	return &handle{line: ours, process: process}, nil
}

func (p *Pool) admit(started *Process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy == nil {
		p.busy = map[*Process]bool{}
	}
	p.busy[started] = true
	return !p.closed
}

// keep takes back a warden with no descendants.
func (p *Pool) keep(w *handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		w.dismiss()
	} else {
		p.idle = append(p.idle, w)
	}
}

func (p *Pool) forget(ended *Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, ended)
}

// Clear closes each of the pool's processes.
func (p *Pool) Clear() {
	p.mu.Lock()
	busy := slices.Collect(maps.Keys(p.busy))
	p.mu.Unlock()
	for _, process := range busy {
		process.Close()
	}
}

// DismissIdle makes the next program get a new warden.
func (p *Pool) DismissIdle() {
	for idle := p.takeIdle(); idle != nil; idle = p.takeIdle() {
		idle.dismiss()
	}
}

// Close closes each process too, and ends the wardens. No program starts after it.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	p.Clear()
	for _, w := range idle {
		w.dismiss()
	}
}

// handle is the harness's side of one warden.
type handle struct {
	line    line
	process *os.Process
}

func (w *handle) start(wanted order, output *os.File) (pid int, err error) {
	var answer receipt
	if err = send(w.line, wanted, output); err == nil {
		answer, _, err = receive[receipt](w.line)
	}
	if err != nil {
		return 0, fmt.Errorf("its warden gave no answer: %w", err)
	}
	if answer.Error != "" {
		return 0, errors.New(answer.Error)
	}
	return answer.PID, nil
}

// dismiss returns once the warden has killed its descendants, and is gone.
func (w *handle) dismiss() {
	_ = w.line.Close()
	_, _ = w.process.Wait()
}
