package config

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// HasWebhooks reports whether the manifests declare any webhook.
func (c *Config) HasWebhooks() bool {
	return slices.ContainsFunc(c.Manifests, manifests.Object.HasWebhooks)
}

// Listener is where an actor serves webhooks.
type Listener struct {
	Actor string
	Port  Text
}

// WebhookListener returns where a call to a Service ends. The zero Service stands for a webhook's URL.
func (c *Config) WebhookListener(service kubewire.Service) Listener {
	if listener, ok := c.serverOf(service); ok {
		return listener
	}
	actors := c.Actors()
	server := actors[slices.IndexFunc(actors, func(actor Actor) bool { return actor.Name == c.WebhookServer() })]
	return Listener{server.Name, server.WebhookPort}
}

// WebhookServer names the actor that serves the webhooks which no Service leads to a pod.
func (c *Config) WebhookServer() string {
	if at := slices.IndexFunc(c.Programs, func(program Actor) bool { return program.namesWebhookPort }); at >= 0 {
		return c.Programs[at].Name
	}
	return traffic.Operator
}

// serverOf finds the actor whose pod a Service selects.
func (c *Config) serverOf(service kubewire.Service) (Listener, bool) {
	for _, actor := range c.Actors() {
		port, isSelected := actor.Services[service]
		if isSelected && actor.namesWebhookPort {
			return Listener{actor.Name, actor.WebhookPort}, true
		} else if isSelected {
			return Listener{actor.Name, Text(fmt.Sprint(port))}, true
		}
	}
	return Listener{}, false
}

// WebhookPorts returns those on which the API server calls the actor.
func (c *Config) WebhookPorts(actor Actor) []Text {
	var ports []Text
	for _, o := range c.Manifests {
		services := o.WebhookServices()
		if o.HasWebhooks() && services == nil {
			services = []kubewire.Service{{}}
		}
		for _, service := range services {
			if listener := c.WebhookListener(service); listener.Actor == actor.Name && !slices.Contains(ports, listener.Port) {
				ports = append(ports, listener.Port)
			}
		}
	}
	return ports
}

// ServesWebhooks reports whether the API server calls the actor.
func (c *Config) ServesWebhooks(actor Actor) bool { return len(c.WebhookPorts(actor)) > 0 }

// WritesOwnCA reports whether an actor that runs as in its pod has been given the right to edit the webhooks.
func (c *Config) WritesOwnCA() bool {
	return c.HasWebhooks() && slices.ContainsFunc(c.Actors(), func(actor Actor) bool {
		return actor.Pod != nil && c.Accounts[actor.Name].EditsWebhooks()
	})
}

// callServicesInRun is for a pod in the run's namespace: a certificate of its own making names its Service there.
func (c *Config) callServicesInRun() {
	for _, actor := range c.Actors() {
		if actor.Pod == nil || actor.Pod.Namespace != manifests.RunNamespace || !c.Accounts[actor.Name].EditsWebhooks() {
			continue
		}
		for i, o := range c.Manifests {
			if o.HasWebhooks() && !o.IsCRD() {
				c.Manifests[i] = o.WithServicesInRun(actor.Services)
			}
		}
	}
}
