// Package controller reconciles caches and tenants. It is correct unless some of
// its bugs are switched on.
package controller

import (
	"fmt"
	"slices"
	"strings"
)

// Bug is a deliberate mistake, or several with commas between them.
type Bug string

// These bugs are named after the pattern that exposes them.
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

// Each of these breaks a check of its own.
const (
	// Exit ends the process when a status cannot be written.
	Exit Bug = "exit"
	// Panic shares the memory out among the members, of which there may be none.
	Panic Bug = "panic"
	// NewPassword keeps the password in memory, and makes the Secret agree with that.
	NewPassword Bug = "new-password"
	// Overwrite answers a conflict by sending its old copy with the new version.
	Overwrite Bug = "overwrite"
	// HeldLock returns from a failed removal of its finalizer without unlocking.
	HeldLock Bug = "held-lock"
	// HotLoop stamps its condition with the time of each pass.
	HotLoop Bug = "hot-loop"
	// NoBackOff retries every failure after the same short pause.
	NoBackOff Bug = "no-back-off"
	// Leak gives the Service no owner.
	Leak Bug = "leak"
	// Stuck will not let a cache go without its backup's Secret.
	Stuck Bug = "stuck"
	// Drift does not watch its ConfigMap.
	Drift Bug = "drift"
	// LeftOver keeps a setting that the spec no longer has.
	LeftOver Bug = "left-over"
	// EarlyReady counts a member as soon as its pod exists.
	EarlyReady Bug = "early-ready"
	// RunningIsReady counts a member as soon as its pod runs.
	RunningIsReady Bug = "running-is-ready"
	// CountsTerminating counts a member whose pod is on its way out.
	CountsTerminating Bug = "counts-terminating"
	// CrashLoop takes it that the container of a Running pod runs.
	CrashLoop Bug = "crash-loop"
	// Flap writes the default settings before the real ones, after each change of the cache.
	Flap Bug = "flap"
	// RBAC follows a failed update of the status with a patch, which its role does not grant.
	RBAC Bug = "rbac"
)

// These need a cloud, or an upgrade.
const (
	// TwoBuckets repeats a create that has no idempotency key.
	TwoBuckets Bug = "two-buckets"
	// LeakedBucket lets a cache go although its bucket could not be deleted.
	LeakedBucket Bug = "leaked-bucket"
	// NoMigration leaves the first release's config behind.
	NoMigration Bug = "no-migration"
	// NeedlessRestart deletes the members when it migrates their config.
	NeedlessRestart Bug = "needless-restart"
)

// Bugs lists them all.
var Bugs = []Bug{
	Crash, LostReply, FailedWrite, StaleCache, Coalesce, TimeTravel, Partition, Failover, CrossStore,
	Exit, Panic, NewPassword, Overwrite, HeldLock, HotLoop, NoBackOff, Leak, Stuck, Drift, LeftOver, EarlyReady, Flap, RBAC,
	RunningIsReady, CountsTerminating, CrashLoop,
	TwoBuckets, LeakedBucket, NoMigration, NeedlessRestart,
}

// Has reports whether one is among b.
func (b Bug) Has(one Bug) bool { return slices.Contains(strings.Split(string(b), ","), string(one)) }

// Validate refuses a name that is no bug's.
func (b Bug) Validate() error {
	for name := range strings.SplitSeq(string(b), ",") {
		if name != "" && !slices.Contains(Bugs, Bug(name)) {
			return fmt.Errorf("unknown bug %q: use some of %v", name, Bugs)
		}
	}
	return nil
}
