package compose

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/moby/moby/api/types/network"

	"github.com/racelab/racelab/internal/server/pgserver"
)

// Endpoints tell the host how to reach the stack. Each leads through toxiproxy.
type Endpoints struct {
	// APIServer is a host and port. Kubeconfig is the path of a kubeconfig for it.
	APIServer, Kubeconfig string
	// Variables are all of the endpoints, as NAME=value.
	Variables []string
}

// published are the ports of the toxiproxy container that have a variable.
var published = []struct{ variable, port string }{
	{"TOXIPROXY", "8474"}, {"M0", "23790"}, {"M1", "23791"}, {"M2", "23792"}, {"ALLOCATOR", "18080"}, {"OFFLOAD", "18081"},
}

// publish writes the endpoints and the kubeconfig into the stack's folder.
func (s *Stack) publish(found containers, kept secrets) (Endpoints, error) {
	var err error
	address := func(port string) string {
		bindings := found["toxiproxy"].NetworkSettings.Ports[network.MustParsePort(port+"/tcp")]
		if len(bindings) == 0 {
			err = errors.Join(err, fmt.Errorf("port %s of toxiproxy is not published", port))
			return ""
		}
		return net.JoinHostPort(bindings[0].HostIP.String(), bindings[0].HostPort)
	}
	e := Endpoints{APIServer: address("16443"), Kubeconfig: s.path("kubeconfig")}
	for _, p := range published {
		e.Variables = append(e.Variables, p.variable+"=http://"+address(p.port))
	}
	e.Variables = append(e.Variables, "KUBECONFIG="+e.Kubeconfig, "COMPOSE_PROJECT_NAME="+s.Project,
		fmt.Sprintf("POSTGRES_URL=postgres://%s:%s@%s/postgres?sslmode=disable", pgserver.Superuser, kept.PostgresPassword, address("15432")))
	config, configErr := kept.Kubernetes.Kubeconfig(e.APIServer, "default")
	return e, errors.Join(err, configErr,
		renameio.WriteFile(e.Kubeconfig, config, 0o600), renameio.WriteFile(s.path("endpoints"), []byte(e.String()), 0o600))
}

// String returns the endpoints as shell commands.
func (e Endpoints) String() string {
	var script strings.Builder
	for _, variable := range e.Variables {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return script.String()
}
