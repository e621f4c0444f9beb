package toxics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/racelab/racelab/history"
)

// Match picks calls at a gate. A call must fit every field that is set.
type Match struct {
	Client string
	// Store is history.Etcd, history.Kubernetes or history.Postgres.
	Store string
	// Verb is as in [history.Call]. A call about an etcd lease fits only if it is named here.
	Verb string
	// Commits picks calls that can make a change durable, whatever their verb.
	Commits bool
	// Key and KeyPrefix apply to the key that a call addresses, and to each key
	// that it writes.
	Key, KeyPrefix string
	// Kind is a Kubernetes kind as discovery lists it ("StatefulSet"), a resource
	// with or without its group ("statefulsets"), or a table.
	Kind string
	Name string
	// Subresource is, for instance, "status". Empty fits any.
	Subresource string
	// Statement is a part of the SQL text, in any case.
	Statement string
	// Where is a predicate on the call. The object that a call writes is
	// Writes[0].Value. It must be quick, and must not use the gate.
	Where func(history.Call) bool
	// Took, if set, makes LoseReply and KillAfter pass over a committed call unless
	// it returns true, given the call's position and result.
	Took func(call int, result history.Return) bool
	// Nth picks the nth fitting call from now on. Zero means the first.
	Nth int
}

func (g *Gate) fits(m Match, call history.Call) bool {
	equal := func(want, got string) bool { return want == "" || want == got }
	return equal(m.Client, call.Client) && equal(m.Store, call.Store) && equal(strings.ToLower(m.Verb), call.Verb) &&
		equal(m.Name, call.Name) && equal(m.Subresource, call.Subresource) &&
		(m.Verb != "" || !call.IsAboutLease()) && (call.Commits || !m.Commits) && m.fitsKind(call, &g.kinds) && m.fitsKey(call) &&
		(m.Statement == "" || strings.Contains(strings.ToLower(call.Statement), strings.ToLower(m.Statement))) &&
		(m.Where == nil || m.Where(call))
}

func (m Match) fitsKind(call history.Call, kinds *kindIndex) bool {
	resource, _, _ := strings.Cut(call.Kind, ".")
	if m.Kind == "" || m.Kind == call.Kind || m.Kind == resource {
		return true
	}
	if kind, known := kinds.of(call.Kind); known && call.Store == history.Kubernetes {
		return strings.EqualFold(m.Kind, kind)
	}
	// What is left is a table, or a resource that discovery does not list.
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: m.Kind})
	return resource == plural.Resource
}

func (m Match) fitsKey(call history.Call) bool {
	fits := func(key string) bool { return (m.Key == "" || key == m.Key) && strings.HasPrefix(key, m.KeyPrefix) }
	return fits(call.Key) || slices.ContainsFunc(call.Writes, func(r history.Record) bool { return fits(r.Key) })
}

// String describes the calls, as in "creator's write of /services/a".
func (m Match) String() string {
	noun := "call"
	if m.Commits {
		noun = "write"
	}
	text := cmp.Or(m.Client, "any client") + "'s " + cmp.Or(m.Verb, noun)
	if m.Nth > 1 {
		text += fmt.Sprintf(" number %d", m.Nth)
	}
	if target := strings.Fields(m.Kind + " " + m.Name + " " + m.Subresource + " " + cmp.Or(m.Key, m.KeyPrefix)); len(target) > 0 {
		text += " of " + strings.Join(target, " ")
	}
	if m.Statement != "" {
		text += fmt.Sprintf(" with %q", m.Statement)
	}
	if m.Store != "" {
		text += " in " + m.Store
	}
	return text
}

func (m Match) parts() []string {
	if m.Client == "" {
		return nil
	}
	return []string{m.Client}
}
