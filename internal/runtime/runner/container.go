package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	created, err := r.engine.ContainerCreate(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("create the container of %s: %w", spec.Name, err)
	}
	c := &containerInstance{
		engine: r.engine, id: created.ID, host: r.hubIP,
		stopSignal: cmp.Or(spec.StopSignal, syscall.SIGTERM),
		ending:     ending{done: make(chan struct{})},
	}
	if spec.OwnNetwork {
		c.host = request.Name
	}
	if spec.keepsImageUser() {
		c.sharedDir = spec.Dir
	}
	if err := c.start(context.WithoutCancel(ctx), spec.Log); err != nil {
		return nil, errors.Join(fmt.Errorf("start the container of %s: %w", spec.Name, err), r.engine.removeContainer(ctx, c.id))
	}
	return c, nil
}

func (r *dockerRuntime) request(ctx context.Context, spec Spec) (client.ContainerCreateOptions, error) {
	config := &container.Config{Image: spec.Image, Cmd: spec.Args, Env: spec.environment(), Labels: r.labels()}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode("container:" + r.hubID), LogConfig: container.LogConfig{Type: "none"},
		Mounts: []mount.Mount{{Type: mount.TypeBind, Source: spec.Dir, Target: spec.Dir}},
	}
	for _, m := range spec.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.From, Target: m.To, ReadOnly: !m.Writable})
	}
	if r.imagesAreSlow && spec.Image == "" && !spec.Unprivileged { // Nobody may be unable to read the host's file.
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: spec.Binary, Target: pathInImage(spec), ReadOnly: true})
	}
	if spec.OwnNetwork {
		r.onOwnNetwork(host)
	}
	name := notInImageName.ReplaceAllString(strings.ToLower(spec.Name), "-")
	request := client.ContainerCreateOptions{
		Name: fmt.Sprintf("racelab-%.40s-%s", name, strings.ToLower(rand.Text()[:8])), Config: config, HostConfig: host,
	}
	if err := r.chooseImage(ctx, spec, config); err != nil {
		return request, err
	}

	uid, gid := os.Geteuid(), os.Getegid()
	if spec.keepsImageUser() {
		host.GroupAdd = []string{strconv.Itoa(gid)}
		return request, shareWithGroup(spec.Dir)
	}
	if uid == 0 && spec.Unprivileged {
		uid, gid = Nobody, Nobody
	}
	config.User = fmt.Sprintf("%d:%d", uid, gid) // so that its files can be read and removed
	return request, nil
}

func (r *dockerRuntime) chooseImage(ctx context.Context, spec Spec, config *container.Config) error {
	if spec.Image != "" {
		if spec.Binary != "" {
			config.Entrypoint = []string{spec.Binary}
		}
		return r.engine.pullIfMissing(ctx, spec.Image)
	}
	image, packed := r.images.Load(spec.Binary)
	if !packed {
		var err error
		if image, err = r.engine.pack(ctx, r.cache, spec); err != nil {
			return err
		}
		r.images.Store(spec.Binary, image)
	}
	config.Image, config.Entrypoint, config.WorkingDir = fmt.Sprint(image), []string{pathInImage(spec)}, spec.Dir
	return nil
}

type containerInstance struct {
	ending
	engine     *engine
	id, host   string
	stopSignal syscall.Signal
	paused     atomic.Bool
	// sharedDir is the folder that it writes as another user, if any.
	sharedDir string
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
		if err := c.unlockFolders(ctx); err != nil {
			fmt.Fprintln(logFile, "racelab may be unable to remove the container's files:", err)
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

func (c *containerInstance) Stop(ctx context.Context) error { return c.end(ctx, c.stopSignal) }
func (c *containerInstance) Kill(ctx context.Context) error { return c.end(ctx, syscall.SIGKILL) }
func (c *containerInstance) Quit(ctx context.Context) error { return c.end(ctx, syscall.SIGQUIT) }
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
