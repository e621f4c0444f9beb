package trial

import (
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/etcd"
	"github.com/racelab/racelab/internal/store/http"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/store/pods"
	"github.com/racelab/racelab/internal/store/postgres"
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
		stores = append(stores, namedStore{history.Postgres, postgres.Store{Init: c.Postgres.Init}})
	}
	if c.Etcd != nil {
		stores = append(stores, namedStore{history.Etcd, etcd.Store{}})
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
