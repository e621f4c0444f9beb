package toxics

import (
	"slices"

	"github.com/racelab/racelab/history"
)

// steering is a choice of members, in place of their clients' own.
type steering struct {
	match  Match
	member string
}

// Steer sends the fitting etcd calls to one member, and all others past it, until release is called.
// A client that is connected to several members may send any call to any of them, and the gate
// chooses only among those. So it is no fault. A watch stays at the member that it was opened at.
func (g *Gate) Steer(m Match, member string) (release func()) {
	s := &steering{m, member}
	enlist(g, &g.steerings, s)
	return func() { delist(g, &g.steerings, s) }
}

// steered returns the client's connection that is to carry a call.
func (x *etcdProxy) steered(call history.Call) *etcdProxy {
	g := x.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.steerings {
		fits := g.fits(s.match, call)
		suits := func(other *etcdProxy) bool {
			return other.route.Client == x.route.Client && (other.route.Server == s.member) == fits
		}
		if at := slices.IndexFunc(g.etcdConnections, suits); at >= 0 && !suits(x) {
			x = g.etcdConnections[at]
		}
	}
	return x
}
