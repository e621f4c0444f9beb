// Package postgres gives each run a database of its own.
package postgres

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/store"
)

// Store implements [store.Store].
type Store struct{ Init []config.Script }

// Open makes a database on the host's server, and runs the scripts in it.
func (s Store) Open(ctx context.Context, site *fixtures.Site, _ bool) (store.Session, error) {
	database, err := site.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	for _, script := range s.Init {
		if err := database.RunScript(ctx, script.Path, script.SQL); err != nil {
			return nil, err
		}
	}
	database.ConfirmWrites()
	return session{database: database}, nil
}

type session struct {
	store.OfSite
	database *fixtures.Postgres
}

func (session) Server() string { return "postgres" }

func (s session) Connect(ctx context.Context, client string, onHost bool) (store.Connection, error) {
	address := s.database.URL
	if onHost {
		address = s.database.LocalURL
	}
	text, err := address(ctx, client)
	if err != nil {
		return store.Connection{}, err
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return store.Connection{}, err
	}
	name := strings.TrimPrefix(parsed.Path, "/")
	password, _ := parsed.User.Password()
	return store.Connection{
		Variables: config.Variables{
			config.PostgresURL: text, config.PostgresHost: parsed.Hostname(), config.PostgresPort: parsed.Port(),
			config.PostgresUser: parsed.User.Username(), config.PostgresPassword: password, config.PostgresDatabase: name,
		},
		Symbols: map[string]string{parsed.Host: "<postgres>", name: "<database>"},
	}, nil
}

// Skew moves the sequences on.
func (s session) Skew(ctx context.Context, run int) error {
	err := s.database.Exec(ctx, fmt.Sprintf(`SELECT setval(format('%%I.%%I', schemaname, sequencename), coalesce(last_value, start_value) + %d * increment_by)
		FROM pg_sequences WHERE schemaname <> 'racelab' AND max_value > 30000 AND increment_by BETWEEN 1 AND 10`, 100*run))
	if err != nil {
		return fmt.Errorf("move the sequences on: %w", err)
	}
	return nil
}
