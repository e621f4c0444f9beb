package trial

import (
	"cmp"
	"errors"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/runtime/warden"
)

const noMounts = `this machine allows no mount namespace (%w), so the %s cannot find its pod's files at their paths. Do one of these:
  - Give it container: true, which needs Docker.
  - On Linux, allow user namespaces. On Ubuntu: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`

// CheckInput finds what is missing before any server starts.
func CheckInput(c *config.Config, options Options) error {
	if options.Kubeconfig != "" && c.Cluster == nil {
		return errors.New("a kubeconfig was given, but the config does not use Kubernetes")
	}
	if options.Kubeconfig != "" && c.Cluster.APIServers > 1 {
		return errors.New("apiServers is for a control plane of racelab's own; remove that key, or --kubeconfig")
	}
	for _, actor := range c.Actors() {
		switch {
		case actor.InContainer() && options.Runtime == runner.Process:
			return actor.Place.Errorf("the %s runs in a container, which needs the docker runtime", actor.Name)
		case actor.Pod != nil && !actor.InContainer() && warden.ViewsAvailable() != nil:
			return actor.Deployment.Place.Errorf(noMounts, warden.ViewsAvailable(), actor.Name)
		case c.HasFixedPorts(actor) && actor.Replicas > 1 && !actor.InContainer() && (c.Network == config.HostNetwork || netns.Available() != nil):
			return actor.Place.Errorf("two replicas cannot share fixed ports on this machine's network; use ${PORT_1}, or set container: true")
		case actor.Image == "" && !actor.IsUnbuilt():
			if _, err := c.Program(actor.Command); err != nil {
				return err
			}
		}
	}
	if err := checkCommands(c); err != nil {
		return err
	}
	_, err := chooseNetwork(c, thisMachine)
	return cmp.Or(checkRealPods(c, options, node.Available), err)
}

// checkCommands finds a program that is missing, other than an actor's.
func checkCommands(c *config.Config) error {
	for _, command := range c.OtherCommands() {
		if _, err := c.Program(command); err != nil {
			return err
		}
	}
	for _, workload := range c.Workloads {
		for _, step := range workload.Steps {
			for _, branch := range step.Branches() {
				if branch.Exec == nil {
					continue
				}
				if _, err := c.Program(branch.Exec.Command); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
