package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/rundir"
)

// ownerLabel marks our containers and networks with their run's folder.
const ownerLabel = "racelab.owner"

// engine is a connection to Docker. testcontainers finds it and pulls images, but
// creates nothing: that would pull its reaper, which can only be switched off for
// the whole process, the user's own tests included. Sweep does the reaper's work.
type engine struct {
	*client.Client
	version  string
	platform binaries.Platform
}

// By default, testcontainers describes the engine and each container on standard error.
var silenceTestcontainers = sync.OnceFunc(func() { log.SetDefault(log.NewNoopLogger()) })

func connect(ctx context.Context) (e *engine, err error) {
	silenceTestcontainers()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// testcontainers would pass over a dead DOCKER_HOST and use another engine.
	if os.Getenv("DOCKER_HOST") != "" {
		if err := pingNamedEngine(ctx); err != nil {
			return nil, err
		}
	}
	// testcontainers panics when it finds no engine.
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, err
	}
	version, err := docker.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return nil, errors.Join(err, docker.Close())
	}
	return &engine{docker.Client, version.Version, binaries.Platform{OS: "linux", Arch: version.Arch}}, nil
}

func pingNamedEngine(ctx context.Context) error {
	named, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	defer named.Close()
	_, err = named.Ping(ctx, client.PingOptions{})
	return err
}

// EngineVersion returns the version of the Docker engine that answers.
func EngineVersion(ctx context.Context) (string, error) {
	e, err := connect(ctx)
	if err != nil {
		return "", err
	}
	return e.version, e.Close()
}

// ImageID returns that of an image, which it pulls if the engine lacks it.
func ImageID(ctx context.Context, image string) (string, error) {
	e, err := connect(ctx)
	if err != nil {
		return "", err
	}
	defer e.Close()
	if err := e.pullIfMissing(ctx, image); err != nil {
		return "", err
	}
	inspected, err := e.ImageInspect(ctx, image)
	return inspected.ID, err
}

// PlatformOf returns what the runtime that Choose named needs binaries built for.
func PlatformOf(ctx context.Context, name string) (binaries.Platform, error) {
	if name != Docker {
		return binaries.Native(), nil
	}
	e, err := connect(ctx)
	if err != nil {
		return binaries.Platform{}, err
	}
	return e.platform, e.Close()
}

// Sweep removes what dead runs left, and nothing of a live run. It returns a
// line for each thing removed. With no engine it removes folders alone.
func Sweep(ctx context.Context) ([]string, error) {
	var removed []string
	var err error
	if e, connectErr := connect(ctx); connectErr == nil {
		defer e.Close()
		removed, err = e.remove(ctx, rundir.Dead)
	}
	folders, folderErr := rundir.Sweep()
	for _, folder := range folders {
		removed = append(removed, "folder "+folder)
	}
	return removed, errors.Join(err, folderErr)
}

// pullIfMissing pulls with the user's credentials.
func (e *engine) pullIfMissing(ctx context.Context, image string) error {
	if _, err := e.ImageInspect(ctx, image); !errdefs.IsNotFound(err) {
		return err
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return err
	}
	defer provider.Close()
	if err := provider.PullImage(ctx, image); err != nil {
		return fmt.Errorf("pull %s: %w", image, err)
	}
	return nil
}

// remove deletes the containers and networks of the chosen owners.
func (e *engine) remove(ctx context.Context, chosen func(owner string) bool) ([]string, error) {
	ours := make(client.Filters).Add("label", ownerLabel)
	containers, err := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, c := range containers.Items {
		if chosen(c.Labels[ownerLabel]) {
			err = errors.Join(err, e.removeContainer(ctx, c.ID))
			removed = append(removed, "container "+c.ID[:12]+" of "+c.Image)
		}
	}
	networks, listErr := e.NetworkList(ctx, client.NetworkListOptions{Filters: ours})
	for _, n := range networks.Items {
		if !chosen(n.Labels[ownerLabel]) {
			continue
		}
		if _, removeErr := e.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{}); !errdefs.IsNotFound(removeErr) {
			err = errors.Join(err, removeErr)
			removed = append(removed, "network "+n.Name)
		}
	}
	return removed, errors.Join(err, listErr)
}

// removeContainer returns once the container is gone, whoever removes it.
func (e *engine) removeContainer(ctx context.Context, id string) error {
	for {
		_, err := e.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) {
			return nil
		}
		if !errdefs.IsConflict(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
