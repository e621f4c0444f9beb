package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/programlog"
	"github.com/racelab/racelab/internal/redact"
)

// exec runs a step's command with the run's variables as its environment, and a
// kubeconfig for the lab alone.
func (s *Stage) exec(ctx context.Context, command plan.Command) error {
	home, variables := s.Home(traffic.User), maps.Clone(s.user)
	variables[config.Kubeconfig] = filepath.Join(home, "kubeconfig")
	s.userHome.Do(func() {
		if s.userHomeErr = os.Mkdir(home, 0o700); s.Cluster != nil {
			kubeconfig, err := s.Cluster.LocalKubeconfig(ctx, traffic.User)
			s.userHomeErr = errors.Join(s.userHomeErr, err, os.WriteFile(variables[config.Kubeconfig], kubeconfig, 0o600))
		}
	})
	program, err := s.config.Program(command)
	if err = errors.Join(err, s.userHomeErr); err != nil {
		return err
	}
	cmd := exec.Command(program)
	for _, word := range command.Words[1:] {
		cmd.Args = append(cmd.Args, variables.Expand(word))
	}
	cmd.Dir, cmd.Env = filepath.Dir(s.config.Path), []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	log := programlog.New(s.Recorder.Secrets())
	output, drain, err := log.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = output, output
	err = s.Exec(ctx, cmd)
	drain()
	if err != nil {
		said := redact.ByForm(log.String())
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(said[max(0, len(said)-2000):]))
	}
	return nil
}
