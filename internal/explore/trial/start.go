package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/racelab/racelab/internal/explore/check"
)

// starts ends all runs once the actors have failed to start, unless they have ever started.
// Each further run would only wait as long for the same.
type starts struct {
	// doomed ends with the first failure as its cause.
	doomed context.Context
	doom   context.CancelCauseFunc

	mu        sync.Mutex
	succeeded bool
	probes    map[string]probeRecord
	slow      sync.Once
}

func newStarts() *starts {
	s := &starts{probes: map[string]probeRecord{}}
	s.doomed, s.doom = context.WithCancelCause(context.Background())
	return s
}

func (s *starts) succeed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.succeeded = true
}

func (s *starts) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.succeeded {
		s.doom(errors.New(err.Error())) // Only the run that has met it blames the actors.
	}
}

// neverReadyError is an actor that runs, but does not get as far as the first step.
type neverReadyError struct{ error }

func (e neverReadyError) Unwrap() error { return e.error }

// noteStart is told why a run has ended.
func (s *Stage) noteStart(ctx context.Context, why error) {
	exit, exited := errors.AsType[StartError](why)
	_, isNeverReady := errors.AsType[neverReadyError](why)
	// A taken port is tried again with the ports to itself. A missing permission is a finding, which further runs confirm.
	if (isNeverReady || exited && !exit.PortIsTaken()) && len(s.attempt.Faults) == 0 && !s.Shows(context.WithoutCancel(ctx), check.Authorized{}) {
		s.lane.runner.starts.fail(s.withoutSecrets(why))
	}
}

// slowStart is how long a start goes on before the user hears of it.
const slowStart = 10 * time.Second

// awaitStart is [Stage.Await] for a replica's start. If that is slow, it tells once what is lacking.
func (s *Stage) awaitStart(ctx context.Context, r *Replica, limit time.Duration, lacks func() error) (lacking, err error) {
	done := func() bool {
		lacking = lacks()
		return lacking == nil
	}
	if held, err := s.Await(ctx, min(limit, slowStart), done); held || err != nil || limit <= slowStart {
		return lacking, err
	}
	if runner := s.lane.runner; s.attempt.Base == nil {
		runner.starts.slow.Do(func() {
			lines := strings.Split(r.LogTail(), "\n")
			runner.say("%s", s.withoutSecrets(fmt.Errorf("waiting up to %s for %s to start: %w; its last output:\n%s", limit, r.Name(), lacking, strings.Join(lines[max(0, len(lines)-3):], "\n"))))
		})
	}
	_, err = s.Await(ctx, limit-slowStart, done)
	return lacking, err
}
