package config

import (
	"context"
	"io"

	"github.com/racelab/racelab/internal/runtime/binaries"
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
		platform := binaries.Native()
		if actor.InContainer() {
			platform.OS = "linux"
		}
		binary, err := cache.BuildMain(ctx, string(actor.Build), platform)
		if err != nil {
			return actor.Place.Errorf("%w", err)
		}
		actor.Command.Place, actor.Command.Words = actor.Place, []string{binary}
	}
	return nil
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
