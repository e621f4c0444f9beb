// Package node starts the node program in namespaces of its own, and talks to it. That
// program runs containers with runc, and routes between them. All of it, files too, is
// gone as soon as its line to this process closes.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/child"
)

// Programs are the paths of those that a node needs.
type Programs struct{ Node, Runc string }

// GetPrograms downloads or builds them, unless the cache has them or the user names others.
func GetPrograms(ctx context.Context, cache *binaries.Cache) (p Programs, err error) {
	get := func(pin binaries.Pin) (string, error) {
		if named := binaries.SubstituteFor(pin.Name, binaries.Native()).Path; named != "" {
			return filepath.Abs(named)
		}
		return cache.Build(ctx, pin, binaries.Native())
	}
	if p.Runc, err = get(binaries.Runc); err != nil {
		return p, fmt.Errorf("%w\nTo build runc takes a C compiler. RACELAB_RUNC_BINARY names one that you have", err)
	}
	p.Node, err = get(binaries.LabNode)
	return p, err
}

// Node is the running program. It is safe for concurrent use.
type Node struct {
	cmd  *exec.Cmd
	line *net.UnixConn
	// life ends with the program, and has its last words as the cause.
	life  context.Context
	close sync.Once
}

// Start returns a node with no pods.
func Start(ctx context.Context, programs Programs, setup nodeapi.Setup) (*Node, error) {
	line, theirs, err := nodeapi.Pair()
	if err != nil {
		return nil, err
	}
	var output strings.Builder
	n := &Node{line: line, cmd: exec.Command(programs.Node, nodeapi.Serve, programs.Runc)}
	n.cmd.Dir, n.cmd.Env, n.cmd.ExtraFiles, n.cmd.Stderr, n.cmd.SysProcAttr = "/", []string{}, []*os.File{theirs}, &output, ownNamespaces()
	if err := errors.Join(child.Start(n.cmd, syscall.SIGKILL), theirs.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the node: %w", err), line.Close())
	}
	var end context.CancelCauseFunc
	n.life, end = context.WithCancelCause(context.Background())
	go func() {
		cause := n.cmd.Wait()
		if cause == nil {
			cause = errors.New("it was closed")
		}
		end(fmt.Errorf("the node of the pods has ended: %w\n%s", cause, strings.TrimSpace(output.String())))
	}()
	if err := n.Do(ctx, nodeapi.Request{Setup: &setup}); err != nil {
		n.Close()
		return nil, fmt.Errorf("set up the pods' network: %w", err)
	}
	return n, nil
}

// Close returns once every process of the node is gone.
func (n *Node) Close() {
	n.close.Do(func() { _ = n.line.Close() })
	<-n.life.Done()
}

// Err returns why the node has ended, or nil.
func (n *Node) Err() error { return context.Cause(n.life) }

// PID is the program's, by which others find its network.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Outside returns the path by which this process reaches one of the node's files.
func (n *Node) Outside(path string) string { return fmt.Sprintf("/proc/%d/root%s", n.PID(), path) }

// call closes the file, unless that is nil, as soon as the node has its copy.
func (n *Node) call(ctx context.Context, request nodeapi.Request, file *os.File) (reply nodeapi.Reply, made *os.File, err error) {
	var passed syscall.Conn
	if file != nil {
		passed = file
		defer file.Close()
	}
	conn, theirs, err := nodeapi.Pair()
	if err != nil {
		return reply, nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = errors.Join(nodeapi.SendFile(n.line, theirs), theirs.Close()); err == nil {
		err = nodeapi.Send(conn, request, passed)
		_ = file.Close() // That of a nil file does nothing.
	}
	if err == nil {
		reply, made, err = nodeapi.Receive[nodeapi.Reply](conn)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return reply, nil, context.Cause(ctx)
	case err != nil:
		return reply, nil, n.explain(ctx, err)
	case reply.Error != "":
		return reply, nil, errors.New(reply.Error)
	}
	return reply, made, nil
}

// explain is for a call with no answer. The program ends no call so, unless it is ending itself.
func (n *Node) explain(ctx context.Context, err error) error {
	n.close.Do(func() { _ = n.line.Close() })
	select {
	case <-n.life.Done():
		return n.Err()
	case <-ctx.Done():
		return err
	}
}

// Do makes a request that passes no file, and returns nothing.
func (n *Node) Do(ctx context.Context, request nodeapi.Request) error {
	_, _, err := n.call(ctx, request, nil)
	return err
}

// Run starts a container, whose processes write to the file. It closes the file.
func (n *Node) Run(ctx context.Context, c nodeapi.Container, output *os.File) error {
	_, _, err := n.call(ctx, nodeapi.Request{Start: &c}, output)
	return err
}

// Wait returns a container's exit code.
func (n *Node) Wait(ctx context.Context, container string) (int32, error) {
	reply, _, err := n.call(ctx, nodeapi.Request{Wait: container}, nil)
	return reply.ExitCode, err
}

// Exec runs a command in a container, discards its output, and returns its exit code.
func (n *Node) Exec(ctx context.Context, command nodeapi.Command) (int32, error) {
	reply, _, err := n.call(ctx, nodeapi.Request{Exec: &command}, nil)
	return reply.ExitCode, err
}

// Stream returns a connection on which the node serves one request of the kubelet's API, until ctx ends.
func (n *Node) Stream(ctx context.Context, stream nodeapi.Stream) (net.Conn, error) {
	conn, theirs, err := nodeapi.Pair()
	if err != nil {
		return nil, err
	}
	go func() {
		defer conn.Close()
		_, _, _ = n.call(ctx, nodeapi.Request{Stream: &stream}, theirs) // The connection then ends.
	}()
	return conn, nil
}

// Dial connects, from one of the node's addresses, to a pod, a Service or the node.
func (n *Node) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	return asSocket(ctx, n, nodeapi.Request{Dial: &nodeapi.Socket{Network: "tcp", Address: to, From: from}}, net.FileConn)
}

// Listen returns a TCP listener in the node's network.
func (n *Node) Listen(ctx context.Context, at netip.AddrPort) (net.Listener, error) {
	return asSocket(ctx, n, nodeapi.Request{Listen: &nodeapi.Socket{Network: "tcp", Address: at}}, net.FileListener)
}

// ListenUDP is the same for datagrams.
func (n *Node) ListenUDP(ctx context.Context, at netip.AddrPort) (net.PacketConn, error) {
	return asSocket(ctx, n, nodeapi.Request{Listen: &nodeapi.Socket{Network: "udp", Address: at}}, net.FilePacketConn)
}

func asSocket[S any](ctx context.Context, n *Node, request nodeapi.Request, convert func(*os.File) (S, error)) (socket S, err error) {
	_, file, err := n.call(ctx, request, nil)
	if err != nil {
		return socket, err
	}
	defer file.Close()
	return convert(file)
}
