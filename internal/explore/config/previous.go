package config

import (
	"maps"
	"strings"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Previous is the release of an actor that users upgrade from.
type Previous struct {
	Place yamlfile.Place
	// Command is its program, with all arguments.
	Command plan.Command `yaml:"command"`
	// Image is an image instead.
	Image string `yaml:"image"`
	// Args are its arguments. An image gets the operator's by default.
	Args []Text `yaml:"args"`
	// Env is added to the operator's.
	Env map[string]Text `yaml:"env"`
}

// AsPrevious returns the actor as its previous release, or as it is if it has none.
func (o Actor) AsPrevious() Actor {
	p := o.Previous
	if p == nil {
		return o
	}
	env := map[string]Text{}
	maps.Copy(env, o.Env)
	maps.Copy(env, p.Env)
	// A command holds its own arguments.
	if p.Args != nil || p.Image == "" {
		o.Args = p.Args
	}
	o.Container, o.Covered = o.InContainer(), nil
	o.Command, o.Build, o.Image, o.Env, o.Previous = p.Command, "", p.Image, env, nil
	return o
}

func (o Actor) validatePrevious() error {
	p := o.Previous
	if p == nil {
		return nil
	}
	_, setsKubeconfig := p.Env["KUBECONFIG"]
	switch {
	case (len(p.Command.Words) == 0) == (p.Image == ""):
		return p.Place.Errorf("previous needs either a command, or an image")
	case p.Image != "" && !o.InContainer():
		return p.Place.Errorf("an image runs in a container, and so must the release that follows it; set container: true")
	case setsKubeconfig:
		return p.Place.Errorf("racelab sets KUBECONFIG itself")
	}
	return checkVariables(p.Command.Place, strings.Join(p.Command.Words, " "))
}

// OtherCommands returns those of the previous releases, and of the services.
func (c *Config) OtherCommands() []plan.Command {
	commands := c.podCommands()
	for _, actor := range c.Actors() {
		if actor.Previous != nil && actor.Previous.Image == "" {
			commands = append(commands, actor.Previous.Command)
		}
	}
	for _, service := range c.Services {
		commands = append(commands, service.Command)
	}
	return commands
}
