package realpods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// run is one life of a container.
type run struct {
	sandbox  *sandbox
	spec     *corev1.Container
	restarts int32
	id       string
	output   *output
	// life ends with the container.
	life context.Context
	end  context.CancelFunc
	// stopping and killing are closed to ask for each.
	stopping, killing chan struct{}
	stop, kill        func()

	// The lock of the pods guards these.
	state    kubelet.State
	deadline time.Time
	// hasProcess is set under the sandbox's lock too.
	hasProcess bool
}

func newRun(s *sandbox, c kubelet.Container) *run {
	r := &run{
		sandbox: s, spec: c.Spec.DeepCopy(), restarts: c.Restarts, id: fmt.Sprintf("%s-%s-%d", s.uid, c.Spec.Name, c.Restarts),
		output: newOutput(), stopping: make(chan struct{}), killing: make(chan struct{}),
	}
	r.life, r.end = context.WithCancel(s.life)
	r.stop, r.kill = sync.OnceFunc(func() { close(r.stopping) }), sync.OnceFunc(func() { close(r.killing) })
	return r
}

func (r *run) node() *node.Node    { return r.sandbox.pods.node }
func (r *run) messageFile() string { return r.sandbox.dir("message-" + r.id) }

// report does nothing once the container has exited.
func (r *run) report(state kubelet.State) {
	p := r.sandbox.pods
	p.mu.Lock()
	isNews := r.state != state && r.state.Stage != kubelet.Exited
	if isNews {
		r.state = state
	}
	p.mu.Unlock()
	if isNews {
		p.options.Wake(r.sandbox.name)
	}
}

// stopBy keeps the earliest of its deadlines. The caller holds the lock of the pods.
func (r *run) stopBy(deadline time.Time) {
	if deadline.IsZero() {
		r.kill()
		return
	}
	if r.deadline.IsZero() || deadline.Before(r.deadline) {
		r.deadline = deadline
		timer := time.AfterFunc(time.Until(deadline), r.kill)
		context.AfterFunc(r.life, func() { timer.Stop() })
	}
	r.stop()
}

func (r *run) live() {
	defer r.end()
	p := r.sandbox.pods
	image, err := p.options.Image(r.life, r.spec.Image, !p.pullsNothing.Load())
	if _, isMissing := errors.AsType[ImageError](err); isMissing {
		p.fail(err)
	}
	if err == nil {
		err = r.start(image)
	}
	if err != nil {
		r.output.end()
		if r.life.Err() == nil {
			r.report(kubelet.State{Stage: kubelet.Exited, ExitCode: 128, Reason: "StartError", Message: err.Error()})
		}
		return
	}
	p.running.Go(r.attend)
	p.running.Go(func() { r.obey(stopSignal(image.StopSignal)) })
	code, err := r.node().Wait(r.life, r.id)
	if err == nil {
		r.report(kubelet.State{Stage: kubelet.Exited, ExitCode: code, Message: r.lastWords(code)})
	}
}

func (r *run) start(image node.Image) error {
	const retryDelay = 100 * time.Millisecond
	<-r.sandbox.earlier
	for {
		if err := r.tryStart(image); !errors.Is(err, errNotYet) || !r.sleep(retryDelay) {
			return err
		}
	}
}

func (r *run) tryStart(image node.Image) error {
	s, p := r.sandbox, r.sandbox.pods
	s.working.Lock()
	defer s.working.Unlock()
	if err := r.life.Err(); err != nil {
		return err
	}
	if err := s.setUp(); err != nil {
		p.fail(fmt.Errorf("set up the pod %s: %w", s.name.Name, err))
		return err
	}
	c, err := r.describe(image)
	if err != nil {
		return err
	}
	log, err := p.logOf(Client(s.name.Name) + "." + r.spec.Name)
	if err != nil {
		p.fail(err)
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	p.running.Go(func() {
		defer reader.Close()
		defer r.output.end()
		_, _ = io.Copy(io.MultiWriter(log, r.output), reader) // Neither fails.
	})
	if err = r.node().Run(p.life, c, writer); err != nil {
		fmt.Fprintln(log, "the container could not start:", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r.hasProcess = err == nil
	return err
}

func stopSignal(name string) syscall.Signal {
	number, _ := strconv.Atoi(name)
	return cmp.Or(syscall.Signal(number), unix.SignalNum("SIG"+strings.TrimPrefix(name, "SIG")), syscall.SIGTERM)
}

// signal fails only if the node has, and [Pods.Err] then says so.
func (r *run) signal(signal syscall.Signal, all bool) {
	_ = r.node().Do(r.life, nodeapi.Request{Signal: &nodeapi.Signal{Container: r.id, Signal: signal, All: all}})
}

// obey ends the container when it is asked to: by its hook and its signal, or at once.
func (r *run) obey(stop syscall.Signal) {
	r.sandbox.pods.running.Go(func() {
		select {
		case <-r.life.Done():
		case <-r.stopping:
			if hooks := r.spec.Lifecycle; hooks != nil && hooks.PreStop != nil {
				_ = r.callHook(r.life, hooks.PreStop) // A failure does not keep the container.
			}
			r.signal(stop, false)
		}
	})
	select {
	case <-r.life.Done():
	case <-r.killing:
		r.signal(syscall.SIGKILL, false)
	}
}

// lastWords returns the termination message.
func (r *run) lastWords(code int32) string {
	const mostOfFile, mostOfLog, mostLines = 4096, 2048, 80
	text, _ := os.ReadFile(r.sandbox.outside(r.messageFile())) // The pod may be gone.
	if len(text) > 0 || code == 0 || r.spec.TerminationMessagePolicy != corev1.TerminationMessageFallbackToLogsOnError {
		return string(text[:min(len(text), mostOfFile)])
	}
	var tail strings.Builder
	r.output.copyTo(r.life, &tail, logOptions{tail: mostLines, follows: true})
	return tail.String()[max(0, tail.Len()-mostOfLog):]
}
