// Package compose brings docker-compose.yml up and down. It builds the images,
// writes the credentials and data that the file mounts, and waits for health.
package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// Options name a stack.
type Options struct {
	// Checkout holds docker-compose.yml and the operators' source.
	Checkout string
	// Dir keeps the stack's credentials and data until Down.
	Dir     string
	Project string
	// Variables set those of docker-compose.yml, as NAME=value.
	Variables []string
	Progress  io.Writer
}

// Stack is one Compose project.
type Stack struct {
	Options
	command []string
}

// servers start before the operators, which need their CRDs.
var servers = []string{"toxiproxy", "router", "m0", "m1", "m2", "postgres", "apiserver"}

// Open finds Docker and Compose. It starts nothing.
func Open(ctx context.Context, options Options) (*Stack, error) {
	if _, err := runner.EngineVersion(ctx); err != nil {
		return nil, fmt.Errorf("no Docker engine answers: %w", err)
	}
	s := &Stack{Options: options}
	var err error
	if s.Checkout, err = filepath.Abs(s.Checkout); err != nil {
		return nil, err
	}
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return nil, err
	}
	s.command, err = Find(ctx)
	return s, err
}

// Find returns the command that runs Compose.
func Find(ctx context.Context) ([]string, error) {
	if _, err := output(ctx, nil, "docker", "compose", "version"); err == nil {
		return []string{"docker", "compose"}, nil
	}
	_, dockerErr := exec.LookPath("docker")
	_, composeErr := exec.LookPath("docker-compose")
	if err := errors.Join(dockerErr, composeErr); err != nil {
		return nil, fmt.Errorf("install the docker command with its compose plugin, or with docker-compose 1.29: %w", err)
	}
	return []string{"docker-compose"}, nil
}

// Up starts the stack and waits until all is healthy. A stack that is already
// up keeps its data. A first start that fails leaves nothing behind.
func (s *Stack) Up(ctx context.Context) (Endpoints, error) {
	fresh := !s.initialised()
	endpoints, err := s.up(ctx)
	if err != nil && fresh {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
		defer cancel()
		err = errors.Join(err, s.Down(cleanup))
	}
	return endpoints, err
}

func (s *Stack) up(ctx context.Context) (Endpoints, error) {
	secrets, err := s.prepare(ctx)
	if err != nil {
		return Endpoints{}, err
	}
	fmt.Fprintln(s.Progress, "starting the servers")
	containers, err := s.start(ctx, servers...)
	if err != nil {
		return Endpoints{}, err
	}
	endpoints, err := s.publish(containers, secrets)
	if err != nil {
		return Endpoints{}, err
	}
	if err := s.installCRDs(ctx, secrets.Kubernetes.Config(endpoints.APIServer)); err != nil {
		return Endpoints{}, err
	}
	fmt.Fprintln(s.Progress, "starting the operators")
	_, err = s.start(ctx)
	return endpoints, err
}

// Down removes the stack's containers, networks and data. Images stay.
func (s *Stack) Down(ctx context.Context) error {
	if _, err := s.compose(ctx, "down", "--volumes", "--remove-orphans", "--timeout", "0"); err != nil {
		return err
	}
	return os.RemoveAll(s.Dir)
}

func (s *Stack) compose(ctx context.Context, args ...string) (string, error) {
	flags := []string{"--project-name", s.Project, "--file", filepath.Join(s.Checkout, "docker-compose.yml")}
	return output(ctx, s.Variables, slices.Concat(s.command, flags, args)...)
}

func output(ctx context.Context, env []string, command ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &stdout, &stderr
	if err := child.Run(ctx, cmd); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}
