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

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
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
	log, err := os.CreateTemp(home, ".output-")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := s.Exec(ctx, cmd); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w: %s", err, history.RedactText(strings.TrimSpace(string(output[max(0, len(output)-2000):]))))
	}
	return nil
}
