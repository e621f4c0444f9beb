package kubernetes

import "net/netip"

// addresses are the ranges of a cluster's pods and Services. Nothing answers at them.
type addresses struct{ pods, services netip.Prefix }

var (
	// onLoopback is for programs that have a route out. These addresses cannot leave the
	// machine, but on Linux they reach whatever listens on all of its interfaces.
	onLoopback = addresses{pods: netip.MustParsePrefix("127.97.0.0/16")}
	// unrouted is for programs that have none. RFC 2544 keeps the range for tests.
	unrouted = addresses{netip.MustParsePrefix("198.18.0.0/16"), netip.MustParsePrefix("198.19.0.0/16")}
)

// UseUnroutedAddresses takes pods and Services off loopback. Call it before the
// first session, and only if none of the user's programs has a route out.
func (p *Pool) UseUnroutedAddresses() { p.addresses = unrouted }
