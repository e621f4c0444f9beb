package config

import (
	"context"
	"io"
	"strings"

	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/shorten"
)

// Build compiles each actor's main package, unless it has done so, and makes the binary that actor's command.
func (c *Config) Build(ctx context.Context, progress io.Writer) error {
	for _, actor := range c.editableActors() {
		if !actor.IsUnbuilt() {
			continue
		}
		cache, err := binaries.OpenCache(progress)
		if err != nil {
			return err
		}
		binary, err := c.build(ctx, cache, actor)
		if err != nil {
			return actor.Place.Errorf("%w", err)
		}
		actor.Command.Place, actor.Command.Words = actor.Place, []string{binary}
	}
	return nil
}

// build gives the operator counters if it can. An error is that of the plain build, which the user can repeat.
func (c *Config) build(ctx context.Context, cache *binaries.Cache, actor *Actor) (string, error) {
	platform := binaries.Native()
	if actor.InContainer() {
		platform.OS = "linux"
	}
	if actor != &c.Operator {
		return cache.BuildMain(ctx, string(actor.Build), platform)
	}
	program, uncovered := reach.Build(ctx, cache, string(actor.Build), platform)
	if uncovered == nil {
		actor.Covered = program
		return program.Binary, nil
	}
	reason := strings.Join(strings.Fields(uncovered.Error()), " ")
	c.Notes = append(c.Notes, "the operator does not build with -cover, so its error paths are not counted: "+shorten.Text(reason, 300))
	return cache.BuildMain(ctx, string(actor.Build), platform)
}

// IsUnbuilt reports whether the actor has no command until [Config.Build] is called.
func (o Actor) IsUnbuilt() bool { return o.Build != "" && len(o.Command.Words) == 0 }

func (c *Config) editableActors() []*Actor {
	actors := []*Actor{&c.Operator}
	for i := range c.Programs {
		actors = append(actors, &c.Programs[i])
	}
	return actors
}
