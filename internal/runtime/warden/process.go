package warden

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"
)

// Process is a started program. What it leaves running when it ends lives on until Close.
type Process struct {
	pid    int
	pool   *Pool
	done   chan struct{}
	status syscall.WaitStatus

	mu sync.Mutex
	// warden is nil once nothing of the program is left.
	warden *handle
	// closing tells that the warden has been told to end, and so can serve no other program.
	closing bool
}

func (p *Process) await() {
	defer close(p.done)
	end, _, err := receive[ending](p.warden.line)
	if err != nil { // Somebody has killed the warden.
		_ = p.Signal(syscall.SIGKILL)
		end = ending{Status: syscall.WaitStatus(syscall.SIGKILL), HasLeftovers: true}
	}
	p.status = end.Status
	p.mu.Lock()
	defer p.mu.Unlock()
	if !end.HasLeftovers && !p.closing {
		p.pool.keep(p.warden)
		p.pool.forget(p)
		p.warden = nil
	}
}

// PID returns the program's id, which is also its group's.
func (p *Process) PID() int { return p.pid }

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Status is the exit status, or 128 plus the signal. It is valid after Done.
func (p *Process) Status() int {
	if p.status.Signaled() {
		return 128 + int(p.status.Signal())
	}
	return p.status.ExitStatus()
}

// Wait returns nil if the program ends with status 0. If ctx ends first, it closes the process.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
	case <-ctx.Done():
		p.Close()
		return context.Cause(ctx)
	}
	switch {
	case p.status.Signaled():
		return fmt.Errorf("signal: %s", p.status.Signal())
	case p.Status() != 0:
		return fmt.Errorf("exit status %d", p.Status())
	}
	return nil
}

// Signal signals the program's process group. It is no error if the program has ended.
func (p *Process) Signal(signal syscall.Signal) error {
	if p.ended() {
		return nil // Its id may be another's by now.
	}
	err := syscall.Kill(-p.pid, signal)
	if errors.Is(err, syscall.ESRCH) {
		return nil
	}
	return err
}

// Pause stops the group, and waits for the signal to take hold. Until then, other threads still run.
func (p *Process) Pause(ctx context.Context) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for !p.ended() && isRunning(p.pid) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

// Close kills the program and all that descends from it, and waits until they are gone.
func (p *Process) Close() {
	p.mu.Lock()
	if p.warden != nil {
		p.closing = true
		_ = p.warden.line.CloseWrite() // The program's status is still to be read.
	}
	p.mu.Unlock()
	<-p.done
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warden != nil {
		p.warden.dismiss()
		p.pool.forget(p)
		p.warden = nil
	}
}
