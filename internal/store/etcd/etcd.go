// Package etcd gives each run an etcd of its own.
package etcd

import (
	"context"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store"
)

// Store implements [store.Store].
type Store struct{}

// Open starts one member.
func (Store) Open(ctx context.Context, site *fixtures.Site, _ bool) (store.Session, error) {
	cluster, err := site.Etcd(ctx, fixtures.EtcdOptions{})
	if err != nil {
		return nil, err
	}
	return session{member: cluster.Members()[0]}, nil
}

type session struct {
	store.OfSite
	member *fixtures.Member
}

func (s session) Server() string { return s.member.Name() }

func (s session) Connect(ctx context.Context, client string, onHost bool) (store.Connection, error) {
	endpoint, err := s.member.Endpoint(ctx, client)
	address := endpoint.Address
	if onHost {
		address = endpoint.Local
	}
	return store.Connection{Variables: config.Variables{config.EtcdEndpoints: address}, Symbols: map[string]string{address: "<etcd>"}}, err
}

// Skew moves the revision on.
func (s session) Skew(ctx context.Context, run int) error {
	client, err := s.member.Client(ctx, "racelab")
	for range run {
		if err == nil {
			_, err = client.Put(ctx, state.HarnessKey, "")
		}
	}
	if err == nil {
		_, err = client.Delete(ctx, state.HarnessKey)
	}
	return err
}
