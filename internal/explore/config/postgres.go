package config

import "github.com/racelab/racelab/internal/input/yamlfile"

// Postgres is set if the lab needs a database.
type Postgres struct {
	Init []Script `yaml:"init"`
}

// Script is a file of SQL.
type Script struct{ Path, SQL string }

// DecodeYAML reads the file.
func (s *Script) DecodeYAML(n yamlfile.Node) (err error) {
	if s.Path, err = n.Place().Resolve(n.Value); err != nil {
		return err
	}
	data, err := yamlfile.ReadFile(s.Path, yamlfile.MaxBytes)
	if err == nil {
		data, err = yamlfile.Text(s.Path, data)
	}
	if err != nil {
		return n.Place().Errorf("%w", err)
	}
	s.SQL = string(data)
	return nil
}
