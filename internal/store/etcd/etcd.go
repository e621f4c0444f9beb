// Package etcd gives each run an etcd of its own.
package etcd

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store"
)

// Store implements [store.Store].
type Store struct{ config.Etcd }

// Open starts the members.
func (s Store) Open(ctx context.Context, site *fixtures.Site, needs store.Needs) (store.Session, error) {
	options := fixtures.EtcdOptions{Members: s.Members, Release: string(s.Release), TLS: s.TLS}
	if s.Auth {
		options.Password = rand.Text()
	}
	if needs.Upgrades {
		options.Release = s.Release.Previous()
	}
	cluster, err := site.Etcd(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Session{Cluster: cluster, options: options}, nil
}

// Session implements [store.Session].
type Session struct {
	store.OfSite

	Cluster *fixtures.Etcd
	options fixtures.EtcdOptions
}

// Servers names the members.
func (s *Session) Servers() []string { return s.Cluster.Names() }

// Connect gives the client a link to each member.
func (s *Session) Connect(ctx context.Context, client store.Client) (store.Connection, error) {
	c := store.Connection{Variables: config.Variables{}, Symbols: map[string]string{}}
	var addresses []string
	for _, member := range s.Cluster.Members() {
		endpoint, err := member.Endpoint(ctx, client.Name)
		if err != nil {
			return c, err
		}
		address := endpoint.Address
		if client.OnHost {
			address = endpoint.Local
		}
		c.Symbols[address] = "<etcd>"
		if s.options.TLS {
			address = "https://" + address
		}
		addresses = append(addresses, address)
	}
	c.Variables[config.EtcdEndpoints] = strings.Join(addresses, ",")
	if s.options.Password != "" {
		c.Variables[config.EtcdUser], c.Variables[config.EtcdPassword] = fixtures.EtcdUser, s.options.Password
	}
	return c, nil
}

// Skew moves the revision on.
func (s *Session) Skew(ctx context.Context, run int) error {
	client := s.Cluster.Members()[0].Admin()
	for range run {
		if _, err := client.Put(ctx, state.HarnessKey, ""); err != nil {
			return err
		}
	}
	_, err := client.Delete(ctx, state.HarnessKey)
	return err
}
