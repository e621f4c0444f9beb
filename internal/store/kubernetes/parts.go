package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/toxics"
)

// secondName is that of the API server which faults strike. The first serves the cluster itself, and the observer.
const secondName = "apiserver-2"

// startSecond also has it fill its cache of each custom kind, which it would otherwise do at the first request, from the present.
func (p *controlPlane) startSecond(ctx context.Context, c *config.Config) (err error) {
	if p.second, err = backstage.Of(p.kubernetes).AddGatedAPIServer(ctx, secondName); err != nil {
		return err
	}
	if err := p.second.Start(ctx); err != nil {
		return err
	}
	return p.fillSecondCache(ctx, c)
}

func (p *controlPlane) fillSecondCache(ctx context.Context, c *config.Config) error {
	second, err := p.through(p.kubernetes.Through(p.second).Admin())
	if err != nil {
		return err
	}
	for _, o := range c.Manifests {
		kind, isCRD := o.Stored()
		if !isCRD {
			continue
		}
		plural, _, _ := unstructured.NestedString(o.Object, "spec", "names", "plural")
		objects := second.dynamic.Resource(kind.GroupVersion().WithResource(plural))
		// A watch is refused until the cache is ready, where a list may go past it.
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, resetTimeout, true, func(ctx context.Context) (bool, error) {
			events, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
			if err == nil {
				events.Stop()
			}
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s to serve %s: %w", secondName, plural, err)
		}
	}
	return nil
}

// MoveToSecond sends the clients' further calls to the second API server.
func (s *Session) MoveToSecond(clients []string) {
	for _, client := range clients {
		s.Move(client, s.plane.second)
	}
}

// HoldSecond keeps the second API server's cache as it is, by holding the events that etcd sends it.
func (s *Session) HoldSecond() {
	s.hold = s.plane.site.Gate.HoldEvents(toxics.Match{Client: secondName, Store: history.Etcd})
}

// MoveToLagging lets the held cache get as far as a revision, and sends the clients there. Healing lets it catch up.
func (s *Session) MoveToLagging(clients []string, revision int64) (*toxics.Fault, error) {
	return s.strike(toxics.APIServerLags, "send "+strings.Join(clients, " and ")+" to an API server whose cache lags", clients, func() error {
		s.hold.ReleaseThrough(revision)
		s.MoveToSecond(clients)
		return nil
	}, func(context.Context) error {
		s.hold.Release()
		return nil
	})
}

// KillSecond kills the second API server under the clients. Healing starts it, and sends them there again once it is ready.
func (s *Session) KillSecond(ctx context.Context, clients []string) (*toxics.Fault, error) {
	return s.strike(toxics.Restarted, "restart the API server of "+strings.Join(clients, " and "), clients, func() error {
		for _, client := range clients {
			s.site.Gate.MoveClient(client, secondName, "")
		}
		return s.plane.second.Kill(ctx)
	}, func(ctx context.Context) error {
		if err := s.plane.second.Start(ctx); err != nil {
			return err
		}
		defer s.MoveToSecond(clients)
		return s.plane.fillSecondCache(ctx, s.pool.config)
	})
}

// LoseQuorum pauses two of etcd's three members. Healing returns once the API servers can write again.
func (s *Session) LoseQuorum(ctx context.Context) (*toxics.Fault, error) {
	cluster := s.Etcd()
	away := cluster.Members()[1:]
	s.dirty.Store(true) // The cluster's controllers would go on backing off in the next run.
	return s.strike(toxics.QuorumLost, "pause two of the three etcd members under the API servers", nil,
		func() error { return errors.Join(away[0].Pause(ctx), away[1].Pause(ctx)) },
		func(ctx context.Context) error {
			if err := errors.Join(away[0].Resume(ctx), away[1].Resume(ctx), cluster.Members()[0].CatchUp(ctx)); err != nil {
				return err
			}
			return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, resetTimeout, true, func(ctx context.Context) (bool, error) {
				return s.Sync(ctx) == nil, s.Err()
			})
		})
}

func (s *Session) strike(fate toxics.StoreFate, text string, parts []string, do func() error, undo func(context.Context) error) (*toxics.Fault, error) {
	fault, err := toxics.FailStore(s.site.Recorder, fate, text, parts, do, undo)
	if err != nil {
		s.dirty.Store(true)
		return nil, err
	}
	s.repairs = append(s.repairs, fault.Heal)
	return fault, nil
}

// repair undoes what a run that has ended early has left of its faults.
func (s *Session) repair(ctx context.Context) {
	if s.hold != nil {
		s.hold.Release()
	}
	for _, undo := range s.repairs {
		if undo(ctx) != nil {
			s.dirty.Store(true)
		}
	}
}
