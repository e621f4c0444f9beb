package compose

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
)

const (
	healthTimeout = 3 * time.Minute
	pollInterval  = 250 * time.Millisecond
)

// containers maps each service to its container.
type containers map[string]container.InspectResponse

// start starts the services, or all if none is named, and waits for their
// health, which docker-compose 1.29 cannot do.
func (s *Stack) start(ctx context.Context, services ...string) (containers, error) {
	if _, err := s.compose(ctx, append([]string{"up", "--detach"}, services...)...); err != nil {
		return nil, err
	}
	ids, err := output(ctx, nil, "docker", "ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project="+s.Project)
	if err != nil {
		return nil, err
	}
	var found containers
	var waiting []string
	// The docker commands get ctx, since the timeout must not cut one short.
	err = wait.PollUntilContextTimeout(ctx, pollInterval, healthTimeout, true, func(context.Context) (_ bool, err error) {
		if found, err = inspect(ctx, strings.Fields(ids)); err != nil {
			return false, err
		}
		waiting = nil
		for service, c := range found {
			switch {
			case len(services) > 0 && !slices.Contains(services, service):
			case !c.State.Running:
				return false, s.withLogs(ctx, fmt.Sprintf("exited with status %d", c.State.ExitCode), service)
			case c.State.Health != nil && c.State.Health.Status != container.Healthy:
				waiting = append(waiting, service)
			}
		}
		return len(waiting) == 0, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return nil, s.withLogs(ctx, "not healthy after "+healthTimeout.String(), waiting...)
	}
	return found, err
}

func inspect(ctx context.Context, ids []string) (containers, error) {
	said, err := output(ctx, nil, append([]string{"docker", "container", "inspect"}, ids...)...)
	if err != nil {
		return nil, err
	}
	var list []container.InspectResponse
	if err := json.Unmarshal([]byte(said), &list); err != nil {
		return nil, fmt.Errorf("read docker's description of the containers: %w", err)
	}
	found := containers{}
	for _, c := range list {
		found[c.Config.Labels["com.docker.compose.service"]] = c
	}
	return found, nil
}

func (s *Stack) withLogs(ctx context.Context, problem string, services ...string) error {
	slices.Sort(services)
	logs, err := s.compose(ctx, append([]string{"logs", "--no-color", "--tail", "15"}, services...)...)
	return errors.Join(fmt.Errorf("%s: %s\n%s", strings.Join(services, ", "), problem, history.RedactText(logs)), err)
}
