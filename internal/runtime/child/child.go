// Package child starts racelab's own tools, so that they do not outlive this process.
// A user's program, which may start others, goes to package warden.
package child

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

// starter runs functions on one thread that never ends. Linux sends the
// parent-death signal when the thread that forked exits, not the process.
var starter = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// Start starts cmd in a process group of its own, so that a terminal's Ctrl-C
// reaches the harness alone. On Linux, cmd gets onDeath if this process dies.
func Start(cmd *exec.Cmd, onDeath syscall.Signal) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	signalOnDeath(cmd.SysProcAttr, onDeath)
	started := make(chan error)
	starter() <- func() { started <- cmd.Start() }
	return <-started
}

// Signal signals the process group of a started cmd. An empty group is no error.
func Signal(cmd *exec.Cmd, signal syscall.Signal) error {
	if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// Run runs cmd to its end, and kills its process group if ctx ends first.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if err := Start(cmd, syscall.SIGKILL); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = Signal(cmd, syscall.SIGKILL) })()
	err := cmd.Wait()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
