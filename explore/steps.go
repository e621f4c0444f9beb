package explore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// action is a step under way. It runs beside the trial, which may have to heal a
// link or restart the operator before the step can end.
type action struct {
	step config.Step
	done chan struct{}
	err  error
}

func (a *action) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// begin starts the round's first step.
func (t *trial) begin(ctx context.Context, r round) *action {
	a := &action{step: r.steps[0], done: make(chan struct{})}
	t.Step(fmt.Sprintf("step %d: %.200s", r.number, a.step))
	t.began = t.position()
	t.actions.Go(func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(ctx, t.settle.Timeout)
		defer cancel()
		for giveUp := time.Now().Add(t.settle.Patience + 2*t.settle.Deadline); ; {
			if a.err = t.take(ctx, a.step); a.err == nil || !t.mayRepeat(a.step, a.err) || time.Now().After(giveUp) {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(t.settle.Quiet / 3):
			}
		}
	})
	return a
}

// mayRepeat reports whether a user would try the step again.
func (t *trial) mayRepeat(step config.Step, err error) bool {
	if step.Exec != nil {
		return step.Exec.Retry && t.faulted.Load()
	}
	// A webhook is down while the operator is, and a conversion webhook's cache
	// takes a moment to notice that it is back.
	return apierrors.IsInternalError(err) && t.config.HasWebhooks() || apierrors.IsTooManyRequests(err)
}

func (t *trial) take(ctx context.Context, step config.Step) error {
	if step.Exec == nil {
		return t.visit.Do(ctx, step, t.user)
	}
	cmd, err := t.command(ctx, step.Exec.Command)
	if err != nil {
		return err
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	call := t.Recorder.Begin(history.Call{Client: kubernetes.User, Server: t.replicas[0].Name(), Verb: "exec", Input: history.ValueOf(step.Exec.Command.Words)})
	result := history.Return{Outcome: history.OK}
	if err = child.Run(ctx, cmd); err != nil {
		tail := strings.TrimSpace(string(output.Bytes()[max(0, output.Len()-2000):]))
		err = fmt.Errorf("%w: %s", err, history.RedactText(tail))
		result = history.Return{Outcome: history.Unknown, Error: err.Error()}
	}
	t.Recorder.Return(call, result)
	return err
}

// command gives a step the run's variables as its environment, and a kubeconfig
// for the lab alone.
func (t *trial) command(ctx context.Context, command config.Command) (*exec.Cmd, error) {
	program, err := t.config.Program(command)
	if err != nil {
		return nil, err
	}
	home, variables := t.Home(kubernetes.User), maps.Clone(t.user)
	variables[config.Kubeconfig] = filepath.Join(home, "kubeconfig")
	if os.Mkdir(home, 0o700) == nil && t.visit != nil {
		kubeconfig, err := t.visit.LocalKubeconfig(ctx, kubernetes.User)
		if err = errors.Join(err, os.WriteFile(variables[config.Kubeconfig], kubeconfig, 0o600)); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(program)
	for _, word := range command.Words[1:] {
		cmd.Args = append(cmd.Args, variables.Expand(word))
	}
	cmd.Dir, cmd.Env = filepath.Dir(t.config.Path), []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// stepError is a step that could not be taken.
type stepError struct {
	step config.Step
	err  error
}

func (e stepError) Error() string { return e.step.Place.Errorf("%.200s: %w", e.step, e.err).Error() }
func (e stepError) Unwrap() error { return e.err }

// finish waits for the action to end.
func (t *trial) finish(ctx context.Context, a *action) error {
	if _, err := t.await(ctx, 2*t.settle.Timeout, a.ended); err != nil {
		return err
	}
	<-a.done
	t.monitor.stir()
	if a.err != nil {
		return stepError{a.step, a.err}
	}
	return nil
}

// waits runs the round's wait steps.
func (t *trial) waits(ctx context.Context, r round) error {
	for i, step := range r.steps {
		if step.Wait == nil {
			continue
		}
		t.Step(fmt.Sprintf("step %d: %.200s", r.number+i, step))
		condition, err := state.Compile(t.user.Expand(string(step.Wait.Until)))
		if err != nil {
			return err
		}
		var holds bool
		var doubt error
		timeout, seen := cmp.Or(step.Wait.Timeout, t.settle.Timeout), 0
		_, err = t.await(ctx, timeout, func() bool {
			if len(t.monitor.events) > seen {
				seen = len(t.monitor.events)
				holds, doubt = condition.Holds(t.monitor.run)
			}
			return holds
		})
		if err != nil {
			return err
		}
		if !holds {
			return stepError{step, errors.Join(fmt.Errorf("still not true after %s", timeout), doubt)}
		}
	}
	return nil
}
