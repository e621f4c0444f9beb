package config

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/runtime/binaries"
)

// Etcd is set if the lab needs one.
type Etcd struct {
	// Members is 1 (the default), 3 or 5.
	Members int `yaml:"members"`
	// Release is a pinned one, such as `3.5.21` or `3.7` (3.6).
	Release EtcdRelease `yaml:"release"`
	// Auth makes it ask for a user and a password.
	Auth bool `yaml:"auth"`
	// TLS makes its endpoints serve TLS.
	TLS bool `yaml:"tls"`
}

// DecodeYAML checks the number of members.
func (e *Etcd) DecodeYAML(n yamlfile.Node) error {
	e.Members = 1
	err := n.DecodeFields(e)
	if err == nil && !slices.Contains([]int{1, 3, 5}, e.Members) {
		return n.Place().Errorf("members must be 1, 3 or 5")
	}
	return err
}

// EtcdRelease is a pinned one, or empty for the default.
type EtcdRelease string

// DecodeYAML also accepts a minor release, for which it takes the latest pin.
func (r *EtcdRelease) DecodeYAML(n yamlfile.Node) error {
	word := strings.TrimPrefix(n.Value, "v")
	for _, release := range etcdReleases() {
		if release == word || strings.HasPrefix(release, word+".") && strings.Contains(word, ".") {
			*r = EtcdRelease(release)
		}
	}
	if *r == "" {
		return n.Place().Errorf("etcd %q is not pinned; choose one of %s", n.Value, strings.Join(etcdReleases(), ", "))
	}
	return nil
}

// Previous returns the pinned release before it, or "".
func (r EtcdRelease) Previous() string {
	releases := etcdReleases()
	if at := slices.Index(releases, cmp.Or(string(r), binaries.EtcdRelease)); at > 0 {
		return releases[at-1]
	}
	return ""
}

// etcdReleases has the oldest first.
func etcdReleases() (releases []string) {
	for _, pin := range binaries.Catalog() {
		if pin.Name == "etcd" {
			releases = append(releases, pin.Release)
		}
	}
	slices.SortFunc(releases, func(a, b string) int { return semver.Compare("v"+a, "v"+b) })
	return releases
}

// HasTLS reports whether clients get the files with which to verify a store.
func (c *Config) HasTLS() bool {
	return c.Etcd != nil && c.Etcd.TLS || c.Postgres != nil && c.Postgres.TLS || slices.ContainsFunc(tlsVariables, c.uses)
}

// setStoreDefaults adds the stores and the parts whose variables a program is given.
func (c *Config) setStoreDefaults() {
	if c.Etcd == nil && c.uses(EtcdEndpoints) {
		c.Etcd = &Etcd{}
	}
	if c.Etcd != nil && c.uses(EtcdPassword) {
		c.Etcd.Auth = true
	}
	if c.Postgres == nil && slices.ContainsFunc(postgresVariables, c.uses) {
		c.Postgres = &Postgres{}
	}
	if c.uses(PostgresReplicaURL) {
		c.Postgres.Replicas = 1
	}
}
