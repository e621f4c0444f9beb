// Package toxics holds the faults: on the network, on processes, and on single
// calls. Every connection between two parts takes this path:
//
//	client -> toxiproxy link -> gate -> server
//
// A link sees bytes, and can cut or slow them. A gate understands the protocol:
// it records every call, and acts on the one that a [Match] picks, which makes
// a schedule exact with no hook in the program under test.
//
// A gate does only what the real system may do. It never answers a consistent
// read with old data, reorders one watch, or drops an event without forcing a
// relist. Each fault records the guarantee that permits it.
package toxics
