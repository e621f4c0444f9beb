// Package controller reconciles caches and tenants. It is correct unless one of
// its bugs is switched on.
package controller

// Bug is a deliberate mistake, named after the pattern that exposes it. None
// shows in a run without faults.
type Bug string

// The bugs.
const (
	// Crash creates the Service only in the pass that created the Secret.
	Crash Bug = "crash"
	// LostReply repeats a create with a generated name after an error.
	LostReply Bug = "lost-reply"
	// FailedWrite remembers a setting as written even if the write failed.
	FailedWrite Bug = "failed-write"
	// StaleCache asks the informer's cache whether a generated Secret exists.
	StaleCache Bug = "stale-cache"
	// Coalesce assumes that a cache shrinks by one member at a time.
	Coalesce Bug = "coalesce"
	// TimeTravel trusts a cached deletion, and deletes the volume by name.
	TimeTravel Bug = "time-travel"
	// Partition gives a tenant up for good when Postgres cannot be reached.
	Partition Bug = "partition"
	// Failover learns which caches exist before it has won the election.
	Failover Bug = "failover"
	// CrossStore inserts a row, and only then records its id in Kubernetes.
	CrossStore Bug = "cross-store"
)

// Bugs lists them all.
var Bugs = []Bug{Crash, LostReply, FailedWrite, StaleCache, Coalesce, TimeTravel, Partition, Failover, CrossStore}
