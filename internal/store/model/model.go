// Package model says what each store's calls and records mean, with no server.
// A store that is not listed here is an outside service, under the name that the user gave it.
package model

import (
	"strings"

	"github.com/racelab/racelab/history"
)

// Model reads one store's part of a history.
type Model interface {
	// IsBackground spots the calls that go on whatever a program does.
	IsBackground(history.Call) bool
	// IsLock spots an item that only tells which replica leads.
	IsLock(history.Record) bool
	// IsLockCall spots a call that shows, by itself, that it is about such an item.
	IsLockCall(history.Call) bool
	// Accesses returns what a call touches. The first is what names the call.
	Accesses(history.Call) []Access
	// Item returns the kind and the name of the item that is stored under a key.
	Item(key string) (kind, name string)
	// Describe names an item for a reader.
	Describe(kind, name string) string
}

// Of returns a store's model.
func Of(store string) Model {
	switch store {
	case history.Kubernetes:
		return kubernetes{}
	case history.Postgres:
		return postgres{}
	case Answers:
		return answers{}
	case "", history.Etcd, history.EtcdMembers, history.EtcdStoredMembers:
		return keys{}
	}
	return service{store}
}

// Access is an item that a call touches or, with Prefix, all whose names start so.
// An empty Kind is any.
type Access struct {
	Store, Kind, Name string
	Prefix            bool
}

// Overlaps reports whether the two may be of one item.
func (a Access) Overlaps(b Access) bool {
	return a.Store == b.Store && (a.Kind == b.Kind || a.Kind == "" || b.Kind == "") &&
		(a.Name == b.Name || a.Prefix && strings.HasPrefix(b.Name, a.Name) || b.Prefix && strings.HasPrefix(a.Name, b.Name))
}

type keys struct{}

func (k keys) IsBackground(call history.Call) bool {
	return call.Verb == "ping" || call.IsAboutLease() || k.IsLockCall(call)
}

func (keys) Accesses(call history.Call) []Access {
	var accesses []Access
	for _, write := range call.Writes {
		accesses = append(accesses, Access{Store: call.Store, Name: write.Key, Prefix: call.Prefix})
	}
	return append(accesses, Access{Store: call.Store, Name: call.Key, Prefix: call.Prefix})
}

func (keys) Item(key string) (kind, name string) { return "", key }
func (keys) Describe(_, name string) string      { return "key " + name }

// Answers stands for a store that holds what the user's steps were told, so that this is compared as a state is.
const Answers = "step answers"

// answers are keyed by a number, a slash and the step.
type answers struct{ keys }

func (answers) IsLock(history.Record) bool { return false }

func (answers) Item(key string) (kind, name string) {
	_, step, _ := strings.Cut(key, "/")
	return "answer", step
}

func (answers) Describe(_, step string) string { return "the answer to " + step }
