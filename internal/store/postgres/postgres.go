// Package postgres gives each run a database of its own.
package postgres

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/store"
)

// Store implements [store.Store].
type Store struct{ config.Postgres }

// Open makes a database, and runs the scripts in it. It is on the host's server, unless a fault is to strike that.
func (s Store) Open(ctx context.Context, site *fixtures.Site, needs store.Needs) (_ store.Session, err error) {
	var database *fixtures.Postgres
	switch {
	case needs.Fails == history.Postgres:
		database, err = site.DedicatedPostgres(ctx, fixtures.PostgresOptions{Replicas: s.Replicas})
	case s.Replicas > 0:
		database, err = backstage.Of(site).ReplicatedPostgres(ctx)
	default:
		database, err = site.Postgres(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, script := range s.Init {
		if err := database.RunScript(ctx, script.Path, script.SQL); err != nil {
			return nil, err
		}
	}
	database.ConfirmWrites()
	return &Session{Database: database, config: s.Postgres}, backstage.Of(database).RecordSchema(ctx)
}

// Session implements [store.Session].
type Session struct {
	store.OfSite

	Database *fixtures.Postgres
	config   config.Postgres
}

// Servers names the primary, and the replica if there is one.
func (s *Session) Servers() []string {
	return []string{"postgres", "postgres-replica"}[:1+s.config.Replicas]
}

// Connect gives the client a link to each.
func (s *Session) Connect(ctx context.Context, client store.Client) (store.Connection, error) {
	ofPrimary, ofReplica := s.Database.URL, s.Database.ReplicaURL
	if client.OnHost {
		ofPrimary, ofReplica = s.Database.LocalURL, s.Database.LocalReplicaURL
	}
	primary, err := s.urlOf(ctx, client, ofPrimary)
	if err != nil {
		return store.Connection{}, err
	}
	name := strings.TrimPrefix(primary.Path, "/")
	password, _ := primary.User.Password()
	c := store.Connection{
		Variables: config.Variables{
			config.PostgresURL: primary.String(), config.PostgresHost: primary.Hostname(), config.PostgresPort: primary.Port(),
			config.PostgresUser: primary.User.Username(), config.PostgresPassword: password, config.PostgresDatabase: name,
		},
		Symbols: map[string]string{primary.Host: "<postgres>", name: "<database>"},
	}
	if s.config.Replicas == 0 {
		return c, nil
	}
	replica, err := s.urlOf(ctx, client, ofReplica)
	if err == nil {
		c.Variables[config.PostgresReplicaURL], c.Symbols[replica.Host] = replica.String(), "<replica of postgres>"
	}
	return c, err
}

func (s *Session) urlOf(ctx context.Context, client store.Client, connect func(context.Context, string) (string, error)) (*url.URL, error) {
	text, err := connect(ctx, client.Name)
	if err != nil {
		return nil, err
	}
	parsed, err := url.Parse(text)
	if err == nil && s.config.TLS {
		parsed.RawQuery = url.Values{"sslmode": {"verify-full"}, "sslrootcert": {client.CAFile}}.Encode()
	}
	return parsed, err
}

// Skew moves the sequences on.
func (s *Session) Skew(ctx context.Context, run int) error {
	err := s.Database.Exec(ctx, fmt.Sprintf(`SELECT setval(format('%%I.%%I', schemaname, sequencename), coalesce(last_value, start_value) + %d * increment_by)
		FROM pg_sequences WHERE schemaname <> 'racelab' AND max_value > 30000 AND increment_by BETWEEN 1 AND 10`, 100*run))
	if err != nil {
		return fmt.Errorf("move the sequences on: %w", err)
	}
	return nil
}
