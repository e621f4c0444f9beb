package trial

import (
	"errors"
	"os"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/etcd"
	"github.com/racelab/racelab/internal/store/http"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/store/pods"
	"github.com/racelab/racelab/internal/store/postgres"
	"github.com/racelab/racelab/toxics"
)

type namedStore struct {
	name string
	store.Store
}

// storesOf lists the stores that the config uses.
func storesOf(c *config.Config, clusters *kubernetes.Pool) []namedStore {
	var stores []namedStore
	if c.Cluster != nil {
		stores = append(stores, namedStore{history.Kubernetes, clusters})
	}
	if c.HasRealPods() {
		stores = append(stores, namedStore{pods.Name, pods.Store{}})
	}
	if c.Postgres != nil {
		stores = append(stores, namedStore{history.Postgres, postgres.Store{Postgres: *c.Postgres}})
	}
	if c.Etcd != nil {
		stores = append(stores, namedStore{history.Etcd, etcd.Store{Etcd: *c.Etcd}})
	}
	for _, service := range c.Services {
		stores = append(stores, namedStore{service.Name, &http.Store{Config: c, Service: service}})
	}
	return stores
}

// StoreNames returns their names in a history.
func StoreNames(c *config.Config) []string {
	var names []string
	for _, s := range storesOf(c, nil) {
		names = append(names, s.name)
	}
	return names
}

// Etcd returns the run's cluster. The config must have one.
func (s *Stage) Etcd() *etcd.Session {
	session, _ := s.sessions[history.Etcd].(*etcd.Session)
	return session
}

// Postgres returns the run's database. The config must have one.
func (s *Stage) Postgres() *fixtures.Postgres {
	session, _ := s.sessions[history.Postgres].(*postgres.Session)
	return session.Database
}

// HealAtEnd has a fault on a store healed before that is read, even if the run ends early.
func (s *Stage) HealAtEnd(fault *toxics.Fault) { s.storeFaults = append(s.storeFaults, fault) }

// Config is the run's.
func (s *Stage) Config() *config.Config { return s.config }

// tlsFiles has the name of each in a client's home, by its variable.
var tlsFiles = map[string]string{config.CAFile: "ca.crt", config.ClientCertFile: "client.crt", config.ClientKeyFile: "client.key"}

// writeTLSFiles puts them where the variables say. The gate asks for no client certificate, so any will do.
func (s *Stage) writeTLSFiles(variables config.Variables) error {
	if !s.config.HasTLS() {
		return nil
	}
	identity, err := backstage.Of(s.Site).Identity()
	return errors.Join(err, os.WriteFile(variables[config.CAFile], identity.Authority, 0o600),
		os.WriteFile(variables[config.ClientCertFile], identity.Certificate, 0o600), os.WriteFile(variables[config.ClientKeyFile], identity.Key, 0o600))
}
