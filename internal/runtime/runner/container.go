package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

func (r *dockerRuntime) Start(ctx context.Context, spec Spec) (Instance, error) {
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return nil, errors.New("the runtime is closed")
	}
	r.creating.Add(1)
	r.mu.Unlock()
	defer r.creating.Done()

	request, err := r.request(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	ctx, cancel := settled(ctx)
	defer cancel()
	created, err := createContainer(ctx, request, false)
	if err != nil {
		return nil, fmt.Errorf("create the container of %s: %w", spec.Name, err)
	}
	c := &containerInstance{
		engine: r.engine, id: created.GetContainerID(), host: r.hubIP,
		killSignal: cmp.Or(spec.KillSignal, syscall.SIGKILL), ending: ending{done: make(chan struct{})},
	}
	if spec.OwnNetwork {
		c.host = request.Name
	}
	if err := c.start(context.WithoutCancel(ctx), spec.Log); err != nil {
		return nil, errors.Join(fmt.Errorf("start the container of %s: %w", spec.Name, err), r.engine.removeContainer(ctx, c.id))
	}
	return c, nil
}

func createContainer(ctx context.Context, request testcontainers.ContainerRequest, start bool) (testcontainers.Container, error) {
	quiet := log.New(io.Discard, "", 0)
	return testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{ContainerRequest: request, Started: start, Logger: quiet})
}

func (r *dockerRuntime) request(ctx context.Context, spec Spec) (testcontainers.ContainerRequest, error) {
	name := notInImageName.ReplaceAllString(strings.ToLower(spec.Name), "-")
	request := testcontainers.ContainerRequest{
		Name:  fmt.Sprintf("racelab-%.40s-%s", name, strings.ToLower(rand.Text()[:8])),
		Image: spec.Image, Cmd: spec.Args, Labels: r.labels(),
	}
	mounts := []mount.Mount{{Type: mount.TypeBind, Source: spec.Dir, Target: spec.Dir}}
	for _, m := range spec.Mounts {
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: m.From, Target: m.To, ReadOnly: true})
	}
	switch {
	case spec.Image == "":
		image, packed := r.images.Load(spec.Binary)
		if !packed {
			var err error
			if image, err = r.engine.pack(ctx, r.cache, spec); err != nil {
				return request, err
			}
			r.images.Store(spec.Binary, image)
		}
		request.Image, request.Entrypoint = fmt.Sprint(image), []string{pathInImage(spec)}
	case spec.Binary != "":
		request.Entrypoint = []string{spec.Binary}
	}

	// The container runs as the user, so that its files can be removed.
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 && spec.Unprivileged {
		uid, gid = Nobody, Nobody
	}
	request.ConfigModifier = func(config *container.Config) {
		config.Env, config.User = spec.Env, fmt.Sprintf("%d:%d", uid, gid)
		if spec.Image == "" {
			config.WorkingDir = spec.Dir
		}
	}
	request.HostConfigModifier = func(host *container.HostConfig) {
		host.NetworkMode = container.NetworkMode("container:" + r.hubID)
		if spec.OwnNetwork {
			r.onOwnNetwork(host)
		}
		host.Mounts, host.LogConfig.Type = mounts, "none"
	}
	return request, nil
}

type containerInstance struct {
	ending
	engine     *engine
	id, host   string
	killSignal syscall.Signal
	paused     atomic.Bool
}

// start attaches first, so that no line of output is lost. The container is
// removed as soon as it ends.
func (c *containerInstance) start(ctx context.Context, logFile *os.File) error {
	output, err := c.engine.ContainerAttach(ctx, c.id, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	if _, err := c.engine.ContainerStart(ctx, c.id, client.ContainerStartOptions{}); err != nil {
		output.Close()
		return err
	}
	go func() {
		_, _ = stdcopy.StdCopy(logFile, logFile, output.Reader)
		output.Close()
		exit := c.engine.ContainerWait(ctx, c.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
		select {
		case result := <-exit.Result:
			c.status = int(result.StatusCode)
		case err := <-exit.Error:
			fmt.Fprintln(logFile, "racelab lost track of the container:", err)
			c.status = -1
		}
		close(c.done)
		_ = c.engine.removeContainer(ctx, c.id) // Close tries again, and reports.
	}()
	return nil
}

func (c *containerInstance) end(ctx context.Context, signal syscall.Signal) error {
	if c.ended() {
		return nil
	}
	_, err := c.engine.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: strconv.Itoa(int(signal))})
	if err != nil && !errdefs.IsConflict(err) && !errdefs.IsNotFound(err) {
		return err
	}
	_ = c.Resume(ctx) // It fails if the signal has thawed or ended the container.
	return c.wait(ctx)
}

func (c *containerInstance) Stop(ctx context.Context) error { return c.end(ctx, syscall.SIGTERM) }
func (c *containerInstance) Kill(ctx context.Context) error { return c.end(ctx, c.killSignal) }
func (c *containerInstance) Host() string                   { return c.host }

func (c *containerInstance) Pause(ctx context.Context) error {
	c.paused.Store(true)
	_, err := c.engine.ContainerPause(ctx, c.id, client.ContainerPauseOptions{})
	return err
}

func (c *containerInstance) Resume(ctx context.Context) error {
	if !c.paused.Swap(false) {
		return nil
	}
	_, err := c.engine.ContainerUnpause(ctx, c.id, client.ContainerUnpauseOptions{})
	return err
}
