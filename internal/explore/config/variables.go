package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// The variables that a run defines, besides PORT_1 to PORT_9.
const (
	// Namespace is the run's namespace.
	Namespace = "NAMESPACE"
	// Kubeconfig is the path of a kubeconfig for the run's cluster.
	Kubeconfig = "KUBECONFIG"
	// CertDir holds the webhooks' `tls.crt`, `tls.key` and `ca.crt`.
	CertDir = "CERT_DIR"
	// Files is the folder of the program's `files`.
	Files = "POD_FILES"
	// Replica is the replica's name.
	Replica = "REPLICA"
	// EtcdEndpoints lists each member's endpoint, with commas.
	EtcdEndpoints = "ETCD_ENDPOINTS"
	// EtcdUser is the login to etcd. A program that is given the password turns `etcd.auth` on.
	EtcdUser     = "ETCD_USER"
	EtcdPassword = "ETCD_PASSWORD"
	// CAFile is the CA certificate that verifies etcd and Postgres.
	CAFile = "CA_FILE"
	// ClientCertFile is a certificate and its key, for a client that insists on them.
	ClientCertFile = "CLIENT_CERT_FILE"
	ClientKeyFile  = "CLIENT_KEY_FILE"
	// PostgresReplicaURL is the replica's URL. A program that is given it gets a replica.
	PostgresReplicaURL = "POSTGRES_REPLICA_URL"
	// PostgresURL is the database's URL, and its parts.
	PostgresURL      = "POSTGRES_URL"
	PostgresHost     = "POSTGRES_HOST"
	PostgresPort     = "POSTGRES_PORT"
	PostgresUser     = "POSTGRES_USER"
	PostgresPassword = "POSTGRES_PASSWORD"
	PostgresDatabase = "POSTGRES_DATABASE"
)

var (
	postgresVariables = []string{PostgresURL, PostgresReplicaURL, PostgresHost, PostgresPort, PostgresUser, PostgresPassword, PostgresDatabase}
	tlsVariables      = []string{CAFile, ClientCertFile, ClientKeyFile}
	variable          = regexp.MustCompile(`\$?\$\{(\w+)\}`)
)

// PortVariables returns the names PORT_1 to PORT_9.
func PortVariables() []string {
	var names []string
	for i := 1; i <= 9; i++ {
		names = append(names, "PORT_"+strconv.Itoa(i))
	}
	return names
}

// Text may refer to the run's variables, and to no others.
type Text string

// DecodeYAML checks the variables.
func (t *Text) DecodeYAML(n yamlfile.Node) error {
	if err := n.Decode((*string)(t)); err != nil {
		return err
	}
	return checkVariables(n.Place(), string(*t))
}

func knownVariables() []string {
	return slices.Concat([]string{Namespace, Kubeconfig, CertDir, Files, Replica, EtcdEndpoints, EtcdUser, EtcdPassword}, tlsVariables, postgresVariables, PortVariables())
}

// UsesVariables reports whether text refers to any of a run's variables.
func (c *Config) UsesVariables(text string) bool {
	return slices.ContainsFunc(c.variables(), func(name string) bool { return strings.Contains(text, "${"+name+"}") })
}

func (c *Config) variables() []string {
	known := knownVariables()
	for _, service := range c.Services {
		known = append(known, service.Variable())
	}
	return known
}

// variablesIn returns the names of those that text refers to.
func variablesIn(text string) []string {
	var names []string
	for _, use := range variable.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(use[0], "$$") {
			names = append(names, use[1])
		}
	}
	return names
}

// checkVariables leaves those that may be a service's until the services are known.
func checkVariables(place yamlfile.Place, text string) error {
	for _, name := range variablesIn(text) {
		if !strings.HasSuffix(name, urlSuffix) && !slices.Contains(knownVariables(), name) {
			return unknownVariable(place, name, knownVariables())
		}
	}
	return nil
}

func unknownVariable(place yamlfile.Place, name string, known []string) error {
	return place.Errorf("unknown variable ${%s}; %s (write $${%[1]s} to pass it on as it is)", name, yamlfile.Suggest(name, known))
}

// Variables are the values of one run.
type Variables map[string]string

// Expand replaces the variables in text. It leaves unknown ones, which may be a
// script's own, and turns $${X} into ${X}.
func (v Variables) Expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return variable.ReplaceAllStringFunc(text, func(use string) string {
		if strings.HasPrefix(use, "$$") {
			return use[1:]
		}
		if value, ok := v[use[2:len(use)-1]]; ok {
			return value
		}
		return use
	})
}

// ExpandJSON returns a copy of a decoded JSON value with its strings expanded.
func (v Variables) ExpandJSON(node any) any { return plan.ReplaceTexts(node, v.Expand) }
