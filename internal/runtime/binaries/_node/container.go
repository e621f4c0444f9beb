package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

const runcState = nodeapi.Scratch + "/runc"

type container struct {
	nodeapi.Container
	user    account
	process *os.Process
	// ended is closed once exitCode is set.
	ended    chan struct{}
	exitCode int32
}

// stdio has a program's files. Any may be nil.
type stdio struct{ in, out, err *os.File }

func (c *container) bundle() string { return filepath.Join(nodeapi.Scratch, "containers", c.ID) }

func (n *node) container(id string) (*container, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.containers[id] == nil {
		return nil, errors.New("the container is not running")
	}
	return n.containers[id], nil
}

func (n *node) start(wanted nodeapi.Container, output *os.File) error {
	p, err := n.pod(wanted.Pod)
	if err != nil {
		return err
	}
	c := &container{Container: wanted, ended: make(chan struct{})}
	if c.user, err = accountOf(wanted); err != nil {
		return err
	}
	if err = c.writeBundle(p, n.self); err == nil {
		c.process, err = n.launch(stdio{out: output, err: output}, "run", "--no-new-keyring", "--bundle", c.bundle(), c.ID)
	}
	if err != nil {
		c.clearAway()
		return err
	}
	n.mu.Lock()
	n.containers[c.ID] = c
	n.mu.Unlock()
	go func() {
		c.exitCode = exitCodeOf(c.process)
		close(c.ended)
		c.clearAway()
	}()
	return nil
}

// writeBundle lays a writable layer over the image, and describes the container to runc.
func (c *container) writeBundle(p *pod, self string) error {
	upper, work, root := filepath.Join(c.bundle(), "upper"), filepath.Join(c.bundle(), "work"), filepath.Join(c.bundle(), "root")
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o755), os.Mkdir(root, 0o755)); err != nil {
		return err
	}
	// A comma or a colon in the image's path would end the option.
	lower := filepath.Join(c.bundle(), "lower")
	if err := os.Symlink(c.Root, lower); err != nil {
		return err
	}
	if err := unix.Mount("overlay", root, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", lower, upper, work)); err != nil {
		return fmt.Errorf("mount an overlay on the image: %w", err)
	}
	spec, err := c.spec(root, fmt.Sprintf("/proc/1/fd/%d", int(p.network)), self)
	if err != nil {
		return err
	}
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.bundle(), "config.json"), data, 0o600)
}

// clearAway frees memory. What it leaves goes with the node.
func (c *container) clearAway() {
	_ = unix.Unmount(filepath.Join(c.bundle(), "root"), unix.MNT_DETACH)
	_ = os.RemoveAll(c.bundle())
	_ = os.RemoveAll(filepath.Join(runcState, c.ID))
}

// launch has runc start a process and leave. The kernel then makes that a child of the node.
func (n *node) launch(files stdio, verb string, args ...string) (*os.Process, error) {
	dir, err := os.MkdirTemp(nodeapi.Scratch, "launch-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	log, pidFile := filepath.Join(dir, "log"), filepath.Join(dir, "pid")
	cmd := exec.Command(n.runc, "--root", runcState, "--rootless=true", "--log", log, "--log-format=json", verb, "--detach", "--pid-file", pidFile)
	cmd.Args, cmd.Env = append(cmd.Args, args...), []string{"GOMAXPROCS=1"}
	if files.in != nil {
		cmd.Stdin = files.in
	}
	if files.out != nil {
		cmd.Stdout = files.out
	}
	if files.err != nil {
		cmd.Stderr = files.err
	}
	if err := cmd.Run(); err != nil {
		return nil, errors.New(cmp.Or(lastError(log), "runc: "+err.Error()))
	}
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}

func lastError(runcLog string) (message string) {
	text, _ := os.ReadFile(runcLog)
	for line := range strings.Lines(string(text)) {
		var entry struct{ Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Level == "error" {
			message = entry.Msg
		}
	}
	return message
}

func exitCodeOf(process *os.Process) int32 {
	state, err := process.Wait()
	if err != nil {
		return exitCannotRun
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return shellStatus(status)
}

func shellStatus(status syscall.WaitStatus) int32 {
	if status.Signaled() {
		return 128 + int32(status.Signal())
	}
	return int32(status.ExitStatus())
}

func (n *node) wait(ctx context.Context, id string) (int32, error) {
	c, err := n.container(id)
	if err != nil {
		return 0, err
	}
	select {
	case <-c.ended:
		return c.exitCode, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (n *node) exec(ctx context.Context, command nodeapi.Command, files stdio) (int32, error) {
	c, err := n.container(command.Container)
	if err != nil {
		return 0, err
	}
	process, err := n.launch(files, "exec", append([]string{c.ID}, c.user.command(command.Args)...)...)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	return exitCodeOf(process), nil
}

// signal does nothing to a container that has ended.
func (n *node) signal(wanted nodeapi.Signal) error {
	c, err := n.container(wanted.Container)
	if err != nil {
		return nil
	}
	if !wanted.All {
		_ = c.process.Signal(wanted.Signal)
		return nil
	}
	own, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", c.process.Pid))
	if err != nil {
		return nil
	}
	// There is no cgroup to freeze, and a process may fork before its turn.
	for signalled, more := map[int]bool{}, true; more; {
		more = false
		links, _ := filepath.Glob("/proc/[0-9]*/ns/pid") // The pattern is valid.
		for _, link := range links {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			if namespace, _ := os.Readlink(link); namespace == own && !signalled[pid] {
				signalled[pid], more = true, true
				_ = syscall.Kill(pid, wanted.Signal)
			}
		}
	}
	return nil
}
