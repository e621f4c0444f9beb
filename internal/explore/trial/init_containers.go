package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/pod"
)

// runInits runs the init containers that are the actor's own program, each to its end. They are
// no actors: each has a client's name of its own, so no fault falls on them.
func (p *ownPod) runInits(ctx context.Context) error {
	for i, template := range p.Inits() {
		name := fmt.Sprint(p.replica.Name(), ".init-", i+1)
		err := p.runInit(ctx, name, template)
		exit, exited := errors.AsType[*fixtures.ExitError](err)
		switch {
		case !exited:
			return err
		case exit.Status != 0:
			return StartError{history.Process{Name: "init container " + template.Container.Name, Status: exit.Status, Log: exit.Log}}
		}
	}
	return nil
}

// runInit returns how the container has exited, or why it has not.
func (p *ownPod) runInit(ctx context.Context, name string, template *pod.Template) error {
	s, actor := p.stage, p.release
	// The config's arguments are for the main container.
	actor.Pod, actor.Args, actor.Replicas, actor.Files, actor.ReadyPort = template, nil, 1, nil, ""
	actor.Command.Words = actor.Command.Words[:min(1, len(actor.Command.Words))]
	r := &Replica{actor: actor, variables: maps.Clone(p.replica.variables)}
	r.variables[config.Replica] = name
	s.inits = append(s.inits, name)
	if err := s.setApart(r); err != nil {
		return err
	}
	if err := s.install(ctx, r); err != nil {
		return err
	}
	r.pod.Name, r.pod.UID, r.pod.folders = p.Name, p.UID, p.folders
	if err := r.Start(ctx); err != nil {
		return err
	}
	ended, err := s.Await(ctx, s.Times.Timeout, func() bool { return !r.Running() })
	if err != nil {
		return err
	} else if !ended {
		return neverReadyError{fmt.Errorf("the init container %s did not end within %s (settle.timeout); its last output:\n%s", template.Container.Name, s.Times.Timeout, r.LogTail())}
	}
	return r.Wait(ctx)
}

func (s *Stage) isInit(name string) bool { return slices.Contains(s.inits, name) }
