package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/programlog"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/internal/store/pods"
)

const (
	// writePause lies between the end of one write and the next.
	writePause = 200 * time.Millisecond
	// exitRefused is EX_UNAVAILABLE, by which a write says that it has certainly stored nothing.
	exitRefused = 69
)

// dataValue matches a line with one. What else a read prints may be anything, and is not kept.
var dataValue = regexp.MustCompile(`(?m)^[ \t]*(v\d{6,})[ \t\r]*$`)

// dataClient runs the commands of the key data, one at a time.
type dataClient struct {
	stage     *Stage
	variables config.Variables
	turn      sync.Mutex
	cancel    context.CancelFunc
	writing   sync.WaitGroup
	// written counts the values so far, and acknowledged those of the latest step that were. Both are guarded by turn.
	written, acknowledged int
	// isInDoubt tells that a step's write has failed.
	isInDoubt atomic.Bool
}

// startData readies the commands. Real pods then get one value after another, until stop is called.
func (s *Stage) startData(ctx context.Context) error {
	if s.config.Data == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	home := s.Home("_data")
	s.data = &dataClient{stage: s, variables: maps.Clone(s.user), cancel: cancel}
	s.data.variables[config.Kubeconfig] = filepath.Join(home, "kubeconfig")
	if err := errors.Join(os.Mkdir(home, 0o700), s.makeUserHome(ctx)); err != nil {
		return err
	}
	if s.Cluster != nil {
		kubeconfig, err := s.Cluster.LocalKubeconfig(ctx, history.DataClient)
		if err := errors.Join(err, os.WriteFile(s.data.variables[config.Kubeconfig], kubeconfig, 0o600)); err != nil {
			return err
		}
	}
	if s.input.RealPods == nil {
		return nil
	}
	s.data.writing.Go(func() {
		for ctx.Err() == nil {
			_ = s.data.write(ctx) // The history has it.
			select {
			case <-ctx.Done():
			case <-time.After(writePause):
			}
		}
	})
	return nil
}

// stop does nothing if d is nil.
func (d *dataClient) stop() {
	if d != nil {
		d.cancel()
		d.writing.Wait()
	}
}

// writeUntil is the step data. It writes new values until so many have been acknowledged, or one fails.
func (d *dataClient) writeUntil(ctx context.Context, values int) error {
	for d.acknowledged < values {
		if err := d.write(ctx); err != nil {
			d.isInDoubt.Store(true)
			return err
		}
	}
	d.acknowledged = 0
	return nil
}

// server is what the commands call, in the history.
func (d *dataClient) server() string {
	if d.stage.input.RealPods != nil {
		return pods.Name
	}
	return d.stage.replicas[0].Name()
}

func (d *dataClient) write(ctx context.Context) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d.written++
	recorder, value := d.stage.Recorder, fmt.Sprintf("v%06d", d.written)
	call := recorder.Begin(history.Call{Client: history.DataClient, Server: d.server(), Verb: history.DataWrite, Input: history.ValueOf(value)})
	_, status, err := d.run(ctx, d.stage.config.Data.Write, value, d.stage.Times.Deadline)
	result := history.Return{Outcome: history.OK}
	if err != nil {
		result = history.Return{Outcome: history.Unknown, Error: err.Error()}
	} else {
		d.acknowledged++
	}
	if status == exitRefused {
		result.Outcome = history.Failed
	}
	recorder.Return(call, result)
	return err
}

func (d *dataClient) read(ctx context.Context) {
	recorder := d.stage.Recorder
	call := recorder.Begin(history.Call{Client: history.DataClient, Server: d.server(), Verb: history.DataRead})
	said, _, err := d.run(ctx, d.stage.config.Data.Read, "", 2*d.stage.Times.Deadline)
	if err != nil {
		recorder.Return(call, history.Return{Outcome: history.Failed, Error: err.Error()})
		return
	}
	values := []string{}
	for _, match := range dataValue.FindAllStringSubmatch(said, -1) {
		values = append(values, match[1])
	}
	recorder.Return(call, history.Return{Outcome: history.OK, Output: history.ValueOf(values)})
}

// run returns what a command has printed, and its exit status if it has one.
func (d *dataClient) run(ctx context.Context, command plan.Command, value string, limit time.Duration) (said string, status int, err error) {
	s, variables := d.stage, maps.Clone(d.variables)
	variables[config.Value] = value
	program, err := s.config.Program(command)
	if err != nil {
		return "", 0, err
	}
	cmd, home := exec.Command(program), s.Home("_data")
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
		return "", 0, err
	}
	cmd.Stdout = output
	process, err := backstage.Of(s.Site).Start(cmd)
	if err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s", limit))
		err = process.Wait(ctx)
		cancel()
		process.Close()
		status = process.Status()
	}
	drain()
	if said = log.String(); err != nil {
		complaint := strings.TrimSpace(redact.ByForm(said))
		err = fmt.Errorf("%w: %s", err, complaint[max(0, len(complaint)-300):])
	}
	return said, status, err
}

// readData reads, with no write meanwhile, until the values are right or the time is up.
func (s *Stage) readData(ctx context.Context) error {
	if s.data == nil || s.input.RealPods == nil && s.data.written == 0 {
		return nil
	}
	in, done, limit := s.input, make(chan struct{}), s.Times.Timeout/2
	if in.RealPods == nil {
		limit = s.Times.Deadline
	}
	s.actions.Go(func() {
		defer close(done)
		s.data.turn.Lock()
		defer s.data.turn.Unlock()
		for end := time.Now().Add(limit); ctx.Err() == nil; {
			if s.data.read(ctx); s.violation(ctx, check.KeepsData{}, in) == nil || time.Now().After(end) {
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(s.Times.Quiet):
			}
		}
	})
	_, err := s.Await(ctx, s.Times.Timeout+3*s.Times.Deadline, (&action{done: done}).ended)
	return err
}
