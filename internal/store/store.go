// Package store is what explore needs of a store. Each package below it holds all
// that is particular to one, and package model reads their parts of a history.
package store

import (
	"context"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
)

// Store serves all the runs of one exploration. It is safe for concurrent use.
type Store interface {
	// Open gives a run an empty store of its own, whose changes go into the site's
	// history. If it returns a session, close that even after an error.
	Open(ctx context.Context, site *fixtures.Site, needs Needs) (Session, error)
}

// Needs is what a run asks of the stores, beyond its config.
type Needs struct {
	// Exclusive asks for a control plane to itself.
	Exclusive bool
	// Fails names a store whose servers a fault will strike, and which no other run can therefore share.
	Fails string
	// Upgrades tells that this store is to begin as an earlier release.
	Upgrades bool
}

// Client is a program, or the user, that is to reach a store.
type Client struct {
	Name   string
	OnHost bool
	// CAFile is where it finds the certificate by which to verify a store, if one has TLS.
	CAFile string
}

// Session is one run's use of a store.
type Session interface {
	// Servers names the far ends of a client's links.
	Servers() []string
	// Connect gives a client its own link and gate.
	Connect(ctx context.Context, client Client) (Connection, error)
	// Skew moves the store's counters on by an amount that is this run's own. A
	// fault may use up some values, so what is taken from them must count as varying.
	Skew(ctx context.Context, run int) error
	// Sync brings in the changes that the site's own observers do not see.
	Sync(ctx context.Context) error
	// Close is called once the site is closed, and so the actors are gone.
	Close(ctx context.Context) error
}

// Connection is how a client finds a store.
type Connection struct {
	Variables config.Variables
	// Symbols maps the texts in them that are this run's own to names that all runs share.
	Symbols map[string]string
}

// OfSite is a part of a session whose store the site itself observes and removes.
type OfSite struct{}

// Sync implements [Session].
func (OfSite) Sync(context.Context) error { return nil }

// Close implements [Session].
func (OfSite) Close(context.Context) error { return nil }
