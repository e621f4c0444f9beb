// Package traffic tells the work of the programs under test from the other calls
// in a history.
package traffic

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// The clients that every run may have.
const (
	// Operator is the first actor.
	Operator = "operator"
	// User takes the steps.
	User = "user"
	// OtherWriter stands for any third party.
	OtherWriter = "other-writer"
)

// Actor is a program under test.
type Actor struct {
	Name string `json:"name"`
	// Clients has the name of each replica.
	Clients []string `json:"clients"`
	// Once tells that it ends by itself when its work is done.
	Once bool `json:"once,omitempty"`
	// Locks are the leader locks that it was seen to use, but for Leases.
	Locks []Lock `json:"locks,omitempty"`
}

// Actors are the programs under test, the operator first.
type Actors []Actor

// Of returns the name of the actor that a client is a replica of, or "".
func (actors Actors) Of(client string) string {
	for _, actor := range actors {
		if slices.Contains(actor.Clients, client) {
			return actor.Name
		}
	}
	return ""
}

// IsWork reports whether a call is an actor's, and no background traffic.
func (actors Actors) IsWork(call history.Call) bool {
	return actors.Of(call.Client) != "" && !model.Of(call.Store).IsBackground(call) && !actors.usesLock(call)
}

// Title names an actor in a sentence.
func Title(actor string) string {
	if actor == Operator || actor == User {
		return "the " + actor
	}
	return actor
}

// Watch is an actor's watches on one resource, or on all of a store that has no kinds.
type Watch struct {
	Actor string `json:"actor"`
	Store string `json:"store"`
	Kind  string `json:"kind,omitempty"`
}

// WatchOf returns the watch that a call opens.
func (actors Actors) WatchOf(call history.Call) Watch {
	return Watch{actors.Of(call.Client), call.Store, call.Kind}
}

// Changed reports whether a call altered its store, as the store showed.
func Changed(result history.Return) bool { return result.Committed && !result.Unchanged }

// The verbs of the steps that ask a program or a store for something, and wait for the answer.
const (
	Exec = "exec"
	HTTP = "http"
	SQL  = "sql"
	Data = "data"
)

// IsRequest reports whether a call is one attempt at such a step.
func IsRequest(call history.Call) bool {
	return call.Client == User && call.Store == "" && slices.Contains([]string{Exec, HTTP, SQL, Data}, call.Verb)
}

// IsOnce reports whether a client is a replica of an actor that ends by itself.
func (actors Actors) IsOnce(client string) bool {
	return slices.ContainsFunc(actors, func(actor Actor) bool { return actor.Once && slices.Contains(actor.Clients, client) })
}
