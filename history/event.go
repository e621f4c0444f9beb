package history

import (
	"encoding/json"
	"strings"
	"time"
)

// Format is the version of history.jsonl that this release writes.
const Format = 1

// The stores that a lab can hold.
const (
	Etcd       = "etcd"
	Kubernetes = "kubernetes"
	Postgres   = "postgres"
	// EtcdMembers is the member list that etcd serves, and EtcdStoredMembers the
	// one in a member's v3 store. Keys are names, and values are roles.
	EtcdMembers       = "etcd-members"
	EtcdStoredMembers = "etcd-stored-members"
)

// PostgresSchema stands for a table whose rows are the definitions of a database's tables, indexes and so on.
const PostgresSchema = "pg_schema"

// The roles of an etcd member.
const (
	Voter   = "voter"
	Learner = "learner"
)

// The verbs of etcd's calls about a lease.
const (
	LeaseGrant     = "lease-grant"
	LeaseKeepAlive = "lease-keepalive"
	LeaseRevoke    = "lease-revoke"
	LeaseTTL       = "lease-ttl"
)

// Event is one line of a history. Exactly one of its pointers is set.
type Event struct {
	// Seq is the event's position, from 0.
	Seq int `json:"seq"`
	// At is the time since the header.
	At time.Duration `json:"at"`

	Header   *Header   `json:"header,omitempty"`
	Check    *Check    `json:"check,omitempty"`
	Note     *Note     `json:"note,omitempty"`
	Call     *Call     `json:"call,omitempty"`
	Return   *Return   `json:"return,omitempty"`
	Shown    *Shown    `json:"shown,omitempty"`
	Change   *Change   `json:"change,omitempty"`
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Fault    *Fault    `json:"fault,omitempty"`
	Process  *Process  `json:"process,omitempty"`
	End      *End      `json:"end,omitempty"`
}

// Header is the first event.
type Header struct {
	Format   int       `json:"format"`
	Scenario string    `json:"scenario"`
	Seed     int64     `json:"seed"`
	Runtime  string    `json:"runtime"`
	Started  time.Time `json:"started"`
	// Subject tells readers what is under test: a reference operator or a
	// stock release. Invariants never read it.
	Subject string `json:"subject,omitempty"`
}

// Check names an invariant that the history must satisfy.
type Check struct {
	Invariant  string          `json:"invariant"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Level, if set, is that of any violation. Otherwise the invariant decides.
	Level Level `json:"level,omitempty"`
	// Until, if set, is the position of the first event that the invariant does not see.
	Until int `json:"until,omitempty"`
	// Binding tells that a violation counts even in a history that ends as skipped, or in an error.
	Binding bool `json:"binding,omitempty"`
}

// Level tells how much a violation matters.
type Level string

// The levels.
const (
	// LevelError is damage that any owner would call a bug.
	LevelError Level = "error"
	// LevelWarning is a broken convention that an owner may have chosen. It
	// leaves the verdict as it is.
	LevelWarning Level = "warning"
)

// NoteKind tells what a note is for.
type NoteKind string

// The kinds of note.
const (
	// Step narrates the schedule.
	Step NoteKind = "step"
	// Setting states a value that differs from the server's default.
	Setting NoteKind = "setting"
	// Observation points at something that happened and broke no invariant.
	Observation NoteKind = "observation"
)

// Note is text for readers. No verdict rests on it.
type Note struct {
	Kind NoteKind `json:"kind"`
	Text string   `json:"text"`
	// Events are the positions of the events that the note is about.
	Events []int `json:"events,omitempty"`
}

// Record is one item of a store: an etcd key, a Kubernetes object keyed
// "resource/namespace/name", or a Postgres row keyed "table/primary key".
type Record struct {
	Key   string `json:"key"`
	Value Value  `json:"value,omitempty"`
	// Revision is the store's revision at the item's last change.
	Revision int64 `json:"revision,omitempty"`
	Deleted  bool  `json:"deleted,omitempty"`
	// Lease is the id of the etcd lease with which the key ends, if any.
	Lease int64 `json:"lease,omitempty"`
}

// Call is a client's request, recorded before it can take effect.
type Call struct {
	Client string `json:"client"`
	// Server is the part that was called: an etcd member, an API server,
	// Postgres or an operator.
	Server string `json:"server"`
	// Session numbers a client's connections to Postgres, from 1.
	Session int `json:"session,omitempty"`
	// Store is empty for a call to an operator or another service.
	Store string `json:"store,omitempty"`
	// Verb is in lower case, in the store's own words: get, list, txn, patch,
	// watch, insert, commit.
	Verb string `json:"verb"`
	// Key is the key that is addressed or, if Prefix is set, the start of all
	// such keys.
	Key    string `json:"key,omitempty"`
	Prefix bool   `json:"prefix,omitempty"`
	// Kind is a Kubernetes resource, such as "statefulsets.apps", or a table.
	Kind        string `json:"kind,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Statement   string `json:"statement,omitempty"`
	// Commits marks a call that can make a change durable. Inside a SQL
	// transaction, that is the COMMIT alone.
	Commits bool `json:"commits,omitempty"`
	// MayConflict marks a call that the store could refuse because of another
	// client's write: one that names a resourceVersion, or one that its
	// transaction's isolation level lets meet a serialization failure.
	MayConflict bool `json:"mayConflict,omitempty"`
	// MayBeStale marks a read for which the client accepted old data.
	MayBeStale bool `json:"mayBeStale,omitempty"`
	// Revision is the one that a write is conditional on, or that a read or
	// watch starts from.
	Revision int64 `json:"revision,omitempty"`
	// Lease is the id of the etcd lease that the call is about.
	Lease int64 `json:"lease,omitempty"`
	// Writes are the records that the call asks to store.
	Writes []Record `json:"writes,omitempty"`
	// Input holds any other arguments: a patch, SQL parameters, or the value that
	// a transaction compares with.
	Input Value `json:"input,omitempty"`
}

// IsAboutLease reports whether the call grants, renews, revokes or reads an etcd lease.
func (c Call) IsAboutLease() bool { return c.Store == Etcd && strings.HasPrefix(c.Verb, "lease-") }

// Outcome is what is known of a call's effect.
type Outcome string

// The outcomes of a call.
const (
	OK Outcome = "ok"
	// Failed means that the call certainly had no effect.
	Failed Outcome = "failed"
	// Unknown means that the call may have taken effect, or still may.
	Unknown Outcome = "unknown"
)

// Return is the end of a call.
type Return struct {
	// Call is the position of the call's event.
	Call    int     `json:"call"`
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"`
	// Committed marks a write that the store accepted.
	Committed bool `json:"committed,omitempty"`
	// Unchanged marks a committed write that, as the store shows, altered nothing.
	Unchanged bool `json:"unchanged,omitempty"`
	// Lost marks a reply that a gate kept from the client.
	Lost bool `json:"lost,omitempty"`
	// Revision is the store's revision as of the reply.
	Revision int64 `json:"revision,omitempty"`
	// Lease is the etcd lease that the reply is about, and TTL how long it has left.
	Lease int64         `json:"lease,omitempty"`
	TTL   time.Duration `json:"ttl,omitempty"`
	// Records are the items in the reply.
	Records []Record `json:"records,omitempty"`
	Output  Value    `json:"output,omitempty"`
}

// Shown is a batch of watch events, as a client was sent it.
type Shown struct {
	// Call is the position of the watch's call.
	Call    int      `json:"call"`
	Records []Record `json:"records,omitempty"`
	// Expired marks the notice that events are gone and the client must list
	// again.
	Expired bool `json:"expired,omitempty"`
}

// Change is a committed write, as seen by an observer that no fault touches.
// Postgres has no revisions, so its observer numbers changes in commit order.
type Change struct {
	Store string `json:"store"`
	Record
	// Transaction is the same for the rows that Postgres committed together.
	Transaction int64 `json:"transaction,omitempty"`
}

// Snapshot is one direct reading of a store.
type Snapshot struct {
	Store string `json:"store"`
	// Source is the member or file that was read.
	Source   string   `json:"source"`
	Revision int64    `json:"revision,omitempty"`
	Records  []Record `json:"records"`
}

// FaultPhase is a stage in the life of a fault.
type FaultPhase string

// The phases of a fault.
const (
	Planned FaultPhase = "planned"
	Fired   FaultPhase = "fired"
	Ended   FaultPhase = "ended"
)

// Fault marks a phase of a fault. The descriptive fields are on the Planned
// event alone.
type Fault struct {
	Phase FaultPhase `json:"phase"`
	// Plan is the position of the Planned event, on the later ones.
	Plan int `json:"plan,omitempty"`
	// Call is the position of the call that a gate acted on.
	Call int    `json:"call,omitempty"`
	Kind string `json:"kind,omitempty"`
	Text string `json:"text,omitempty"`
	// Parts are the clients and servers that the fault touches.
	Parts []string `json:"parts,omitempty"`
	// Permit is the guarantee under which a real system may do the same.
	Permit string `json:"permit,omitempty"`
}

// The kinds of fault under which a store answers from old data.
const (
	Minority   = "minority"
	ReplicaLag = "replica-lag"
)

// AllowsStaleReads reports whether a planned fault keeps a member or a replica behind.
func (f Fault) AllowsStaleReads() bool { return f.Kind == Minority || f.Kind == ReplicaLag }

// ProcessState is a stage in the life of a server or operator.
type ProcessState string

// The states of a process.
const (
	Started ProcessState = "started"
	// Stopped means that the harness ended the process.
	Stopped ProcessState = "stopped"
	// Exited means that the process ended by itself.
	Exited ProcessState = "exited"
	// Panicked means that the process logged a panic, which it may have survived.
	Panicked ProcessState = "panicked"
)

// Process marks the start or end of a server or operator.
type Process struct {
	Name  string       `json:"name"`
	State ProcessState `json:"state"`
	// Release names the program and its version.
	Release string `json:"release,omitempty"`
	// Status and Log are the exit status and last lines of an Exited process. For
	// one that Panicked, Log is the panic.
	Status int    `json:"status,omitempty"`
	Log    string `json:"log,omitempty"`
}

// End is the last event. A history without it was cut off.
type End struct {
	// Error is why the harness could not finish the scenario.
	Error string `json:"error,omitempty"`
	// Skipped is why the scenario did not apply.
	Skipped string `json:"skipped,omitempty"`
	// Inconclusive is why the scenario proves nothing, whatever its invariants say.
	Inconclusive string `json:"inconclusive,omitempty"`
}
