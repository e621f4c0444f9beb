package toxics

import (
	"context"

	"github.com/racelab/racelab/history"
)

// Killable is a server or operator that can crash and come back on its data.
type Killable interface {
	Name() string
	Kill(ctx context.Context) error
	Start(ctx context.Context) error
}

// Stoppable is a server or operator that can be asked to end, and come back on its data.
type Stoppable interface {
	Name() string
	Stop(ctx context.Context) error
	Start(ctx context.Context) error
}

// Pausable is a server or operator that can be frozen.
type Pausable interface {
	Name() string
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}

// Kill kills the process. Healing restarts it.
func Kill(ctx context.Context, recorder *history.Recorder, p Killable) (*Fault, error) {
	what := history.Fault{Kind: "kill", Text: "kill " + p.Name(), Parts: []string{p.Name()}, Permit: permitCrash}
	return inject(recorder, what, func() error { return p.Kill(ctx) }, p.Start)
}

// Terminate sends the process SIGTERM, and waits until it has ended. Healing restarts it.
func Terminate(ctx context.Context, recorder *history.Recorder, p Stoppable) (*Fault, error) {
	what := history.Fault{Kind: "terminate", Text: "send SIGTERM to " + p.Name(), Parts: []string{p.Name()}, Permit: permitTerminate}
	return inject(recorder, what, func() error { return p.Stop(ctx) }, p.Start)
}

// Pause freezes the process. Healing lets it run on.
func Pause(ctx context.Context, recorder *history.Recorder, p Pausable) (*Fault, error) {
	what := history.Fault{Kind: "pause", Text: "pause " + p.Name(), Parts: []string{p.Name()}, Permit: permitPause}
	return inject(recorder, what, func() error { return p.Pause(ctx) }, p.Resume)
}
