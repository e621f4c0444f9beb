package config

import (
	"bytes"

	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/server/pgserver"
)

// Postgres is set if the lab needs a database.
type Postgres struct {
	// Init lists SQL files to run first, each as one transaction. A plain `pg_dump` without `--create` works.
	Init []Script `yaml:"init"`
	// Replicas is 0 or 1.
	Replicas int `yaml:"replicas"`
	// TLS makes the URLs ask for TLS, and verify the server.
	TLS bool `yaml:"tls"`
}

// DecodeYAML checks the number of replicas.
func (p *Postgres) DecodeYAML(n yamlfile.Node) error {
	err := n.DecodeFields(p)
	if err == nil && (p.Replicas < 0 || p.Replicas > 1) {
		return n.Place().Errorf("replicas must be 0 or 1")
	}
	return err
}

// Script is a file of SQL.
type Script struct{ Path, SQL string }

// DecodeYAML reads the file, and refuses what no server could run.
func (s *Script) DecodeYAML(n yamlfile.Node) (err error) {
	if s.Path, err = n.Place().Resolve(n.Value); err != nil {
		return err
	}
	data, err := yamlfile.ReadFile(s.Path, yamlfile.MaxBytes)
	if bytes.HasPrefix(data, []byte("PGDMP")) {
		return n.Place().Errorf("%s is an archive of pg_dump; turn it into SQL with pg_restore --file", s.Path)
	}
	if err == nil {
		data, err = yamlfile.Text(s.Path, data)
	}
	var script *pgserver.Script
	if err == nil {
		script, err = pgserver.ParseScript(s.Path, string(data))
	}
	if err != nil {
		return n.Place().Errorf("%w", err)
	}
	s.SQL = script.SQL()
	return nil
}
