package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// node is the first process of its namespaces. When it ends, the kernel ends all the
// others, and with them go the mounts, the networks and the files.
type node struct {
	runc string
	// self is this program's path.
	self  string
	setup nodeapi.Setup

	mu         sync.Mutex
	pods       map[string]*pod
	containers map[string]*container
	// links counts the veth pairs, to name them.
	links int
}

// serve returns when racelab closes the line, or dies.
func serve(runc string) error {
	if os.Getpid() != 1 {
		return errors.New("the node changes mounts and network rules, so it runs only in namespaces of its own")
	}
	line, err := nodeapi.Open(os.NewFile(3, "line"))
	if err != nil {
		return err
	}
	n := &node{runc: runc, pods: map[string]*pod{}, containers: map[string]*container{}}
	if n.self, err = os.Executable(); err != nil {
		return err
	}
	if err := mountOwnFiles(); err != nil {
		return err
	}
	for {
		end, err := nodeapi.ReceiveFile(line)
		if err != nil || end == nil {
			return nil
		}
		go n.answer(end)
	}
}

func mountOwnFiles() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("part from the machine's mounts: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	// Else runc would make cgroups wherever the user may, and those would outlive the node.
	if err := unix.MountSetattr(unix.AT_FDCWD, "/sys", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("make /sys read-only, which needs Linux 5.12: %w", err)
	}
	if err := unix.Mount("tmpfs", nodeapi.Scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return fmt.Errorf("mount %s: %w", nodeapi.Scratch, err)
	}
	return nil
}

// socket is a connection or a listener that can be passed on.
type socket interface {
	syscall.Conn
	io.Closer
}

func (n *node) answer(end *os.File) {
	line, err := nodeapi.Open(end)
	if err != nil {
		return
	}
	defer line.Close()
	request, file, err := nodeapi.Receive[nodeapi.Request](line)
	if err != nil {
		return
	}
	defer file.Close()
	ctx, cancel := untilClosed(line)
	defer cancel()
	var reply nodeapi.Reply
	var made socket
	switch {
	case request.Dial != nil:
		made, err = dial(ctx, *request.Dial)
	case request.Listen != nil:
		made, err = listen(*request.Listen)
	case request.Wait != "":
		reply.ExitCode, err = n.wait(ctx, request.Wait)
	case request.Exec != nil:
		reply.ExitCode, err = n.exec(ctx, *request.Exec, stdio{out: file, err: file})
	default:
		err = n.do(ctx, request, file)
	}
	if err != nil {
		reply.Error, made = err.Error(), nil
	} else if made != nil {
		defer made.Close()
	}
	_ = nodeapi.Send(line, reply, made) // The caller may have given up.
}

// do serves the requests that have nothing to return.
func (n *node) do(ctx context.Context, request nodeapi.Request, file *os.File) error {
	switch {
	case request.Setup != nil:
		n.setup = *request.Setup
		return setUpNetwork(n.setup)
	case request.Attach != nil:
		return attach(*request.Attach)
	case request.Rules != nil:
		return applyRules(*request.Rules)
	case request.AddPod != nil:
		return n.addPod(*request.AddPod)
	case request.RemovePod != "":
		return n.removePod(request.RemovePod)
	case request.Start != nil:
		return n.start(*request.Start, file)
	case request.Signal != nil:
		return n.signal(*request.Signal)
	case request.Stream != nil:
		return n.stream(ctx, *request.Stream, file)
	}
	return errors.New("the request is empty")
}

func untilClosed(line *net.UnixConn) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, line)
		cancel()
	}()
	return ctx, cancel
}
