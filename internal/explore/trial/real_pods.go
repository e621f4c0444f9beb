package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store/pods"
)

const noNode = `real pods need Linux with user namespaces, and this machine allows none (%w). Do one of these:
  - Allow them. On Ubuntu: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
  - Remove cluster.pods, and pass --kubeconfig for a cluster that has nodes`

// checkRealPods is a part of [CheckInput]. available tells why the machine allows no node, or returns nil.
func checkRealPods(c *config.Config, options Options, available func() error) error {
	switch {
	case !c.HasRealPods():
		return nil
	case options.Kubeconfig != "":
		return c.Place.Errorf("an existing cluster runs its own pods; remove cluster.pods, or --kubeconfig")
	case available() != nil:
		return c.Place.Errorf(noNode, available())
	}
	return nil
}

// supplyRealPods gets the node's programs, and the images that the config names.
func (r *Runner) supplyRealPods(ctx context.Context) error {
	c := r.config
	if !c.HasRealPods() {
		return nil
	}
	sources := map[string]node.Source{}
	for name, image := range c.Cluster.Images {
		source := node.Source{File: image.File}
		if len(image.Command.Words) > 0 {
			program, err := c.Program(image.Command)
			if err != nil {
				return err
			}
			source.Command = append([]string{program}, image.Command.Words[1:]...)
		} else if image.File == "" {
			source.Reference = image.From
		}
		sources[name] = source
	}
	cache, err := binaries.OpenCache(r.progress)
	if err != nil {
		return err
	}
	if r.supplies, err = realpods.NewSupplies(ctx, cache, sources); err != nil {
		return err
	}
	for _, name := range c.ImageNames() {
		if _, err := r.supplies.Image(ctx, name, true); err != nil {
			missing, _ := errors.AsType[realpods.ImageError](err)
			return c.Cluster.Images[name].Place.Errorf("the image %s: %w", name, errors.Join(missing.Err, context.Cause(ctx)))
		}
	}
	r.clusters.UseRealPods(r.supplies)
	return nil
}

// PodNotes name what real pods have asked for in vain.
func (r *Runner) PodNotes() []string {
	if r.supplies == nil || len(r.supplies.Unheeded()) == 0 {
		return nil
	}
	return []string{"these fields of the pods' specs have no effect here: " + strings.Join(r.supplies.Unheeded(), ", ")}
}

// RealPods returns nil unless racelab starts the containers.
func (s *Stage) RealPods() *realpods.Pods {
	if s.Cluster == nil {
		return nil
	}
	return s.Cluster.RealPods()
}

// joinPods lets the steps and the actors reach real pods, the actors through the gate.
func (s *Stage) joinPods(ctx context.Context) error {
	running, site := s.RealPods(), backstage.Of(s.Site)
	calls, isOpen := s.sessions[pods.Name].(*pods.Session)
	if !isOpen {
		return nil
	}
	if !s.attempt.HasOwnSteps() { // An edit may name any stranger's image.
		running.PullNothing()
	}
	if _, err := running.Join(ctx, site.NetworkOf(""), s.Cluster.Namespace, s.Home("_resolver")); err != nil {
		return err
	}
	for _, r := range s.replicas {
		namespace := s.Cluster.Namespace
		if r.pod != nil {
			namespace = r.pod.Home
		}
		address, err := running.Join(ctx, site.NetworkOf(r.Name()), namespace, s.Home("_resolver-"+r.Name()))
		if err == nil {
			err = calls.Carry(ctx, running, r.Name(), address)
		}
		if err != nil {
			return fmt.Errorf("give %s a way to the pods: %w", r.Name(), err)
		}
	}
	return nil
}

// excuseMissingImage skips steps that racelab has made up, if they ask for an image that does not exist.
func (s *Stage) excuseMissingImage(err error) error {
	if missing, is := errors.AsType[realpods.ImageError](err); is && !s.attempt.HasOwnSteps() {
		return Inapplicable("the steps ask for the image %s, which is not there", missing.Name)
	}
	return err
}
