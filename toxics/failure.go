package toxics

import "github.com/racelab/racelab/history"

// Failure is the error that [Gate.Fail] gives a client.
type Failure string

// The failures. Each protocol has its own code for them.
const (
	// ServerError is HTTP 500 or SQLSTATE 57014, a cancelled statement. In etcd it is "request timed out"
	// for a write, and gRPC's Internal for a read.
	ServerError Failure = "server error"
	// Conflict is HTTP 409, a failed comparison in etcd, or SQLSTATE 40001.
	//
	// In Kubernetes the client "other-writer" first adds an annotation to the object
	// and removes it again, so the server itself refuses a write that names a
	// resourceVersion, and events follow. If that write is stale already, or the
	// other writer is refused, it goes on and the trap waits for the next. A write
	// that names no resourceVersion gets its 409 from the gate, as from an admission
	// plugin, after the same two edits if its object exists. Reads are passed over.
	//
	// In etcd "other-writer" first puts a key again with the value that it has, if the
	// call is a transaction that compares that key's revision or version. etcd has no
	// conflict for any other write, which gets a ServerError. Reads are passed over.
	Conflict Failure = "conflict"
	// Throttled is HTTP 429 with "Retry-After: 1", which client-go retries by itself
	// up to 10 times, or etcd's "too many requests". etcd throttles no reads, so
	// they are passed over.
	Throttled Failure = "rate limit"
)

func (f Failure) permit() string {
	switch f {
	case Conflict:
		return permitConflict
	case Throttled:
		return permitThrottle
	default:
		return permitRefusal
	}
}

// canMeet reports whether the call's server ever answers such a call in this way.
func (f Failure) canMeet(call history.Call) bool {
	switch {
	case f == Conflict && (call.Store == history.Kubernetes || call.Store == history.Etcd):
		return call.Commits
	case f == Throttled && call.Store == history.Etcd:
		return call.Commits || call.Verb == "compact"
	}
	return true
}

// refusal is the error of a call that a trap failed before it was sent.
type refusal struct{ failure Failure }

func (r refusal) Error() string { return "refused by a racelab gate: " + string(r.failure) }
