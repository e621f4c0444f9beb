package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/programlog"
	"github.com/racelab/racelab/internal/redact"
)

// makeUserHome makes the folder of the user's commands, with a kubeconfig for the lab alone.
func (s *Stage) makeUserHome(ctx context.Context) error {
	s.userHome.Do(func() {
		home := s.Home(traffic.User)
		if s.userHomeErr = errors.Join(os.Mkdir(home, 0o700), s.writeTLSFiles(s.user)); s.Cluster != nil {
			kubeconfig, err := s.Cluster.LocalKubeconfig(ctx, traffic.User)
			s.userHomeErr = errors.Join(s.userHomeErr, err, os.WriteFile(filepath.Join(home, "kubeconfig"), kubeconfig, 0o600))
		}
	})
	return s.userHomeErr
}

// exec runs a step's command with the run's variables as its environment. Its answer is its standard output.
func (s *Stage) exec(ctx context.Context, command plan.Command) (check.Answer, error) {
	home, variables := s.Home(traffic.User), s.kept.with(s.user, asItIs)
	variables[config.Kubeconfig] = filepath.Join(home, "kubeconfig")
	program, err := s.config.Program(command)
	if err = errors.Join(err, s.makeUserHome(ctx)); err != nil {
		return check.Answer{}, err
	}
	cmd := exec.Command(program)
	for _, word := range command.Words[1:] {
		cmd.Args = append(cmd.Args, variables.Expand(word))
	}
	cmd.Dir, cmd.Env = filepath.Dir(s.config.Path), []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	answer, complaints := programlog.New(s.Recorder.Secrets()), programlog.New(s.Recorder.Secrets())
	stdout, drainAnswer, err := answer.Pipe()
	if err != nil {
		return check.Answer{}, err
	}
	stderr, drainComplaints, err := complaints.Pipe()
	if err == nil {
		cmd.Stdout, cmd.Stderr = stdout, stderr
		err = s.Exec(ctx, cmd)
		drainComplaints()
	}
	if drainAnswer(); err != nil {
		said := redact.ByForm(answer.String() + complaints.String())
		return check.Answer{}, fmt.Errorf("%w: %s", err, strings.TrimSpace(said[max(0, len(said)-2000):]))
	}
	return check.Answer{Output: check.AnswerText([]byte(answer.String()))}, nil
}
