package toxics

import (
	"cmp"
	"net/url"

	"github.com/racelab/racelab/history"
)

// apiServer is where a client's calls go.
type apiServer struct{ name, address string }

// MoveClient sends a client's further calls to another API server of its cluster, as a load balancer
// may, and closes its watches so that they move too. With no address, its calls fail as if that server were dead.
func (g *Gate) MoveClient(client, server, address string) {
	g.mu.Lock()
	g.moved[client] = apiServer{server, address}
	g.mu.Unlock()
	for _, w := range g.watchesOf(Match{Client: client, Store: history.Kubernetes}) {
		w.cut()
	}
}

func (x *kubeProxy) apiServer() apiServer {
	x.gate.mu.Lock()
	defer x.gate.mu.Unlock()
	return cmp.Or(x.gate.moved[x.route.Client], apiServer{x.route.Server, x.server.Host})
}

func (x *kubeProxy) url() *url.URL {
	target := *x.server
	target.Host = x.apiServer().address
	return &target
}
