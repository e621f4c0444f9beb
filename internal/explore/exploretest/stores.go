package exploretest

import (
	"bytes"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/racelab/racelab/history"
)

// groups has those of the kinds that are not in the core group.
var groups = map[string]string{"Cache": "example.com", "Deployment": "apps", "StatefulSet": "apps", "Lease": "coordination.k8s.io"}

// About returns a client's call about an object, such as "Cache demo", or about all of a kind.
func (s *Script) About(client, verb, object string) history.Call {
	kind, name, _ := strings.Cut(object, " ")
	resource := strings.TrimSuffix(strings.ToLower(kind)+"s."+groups[kind], ".")
	return history.Call{
		Client: client, Store: history.Kubernetes, Verb: verb, Kind: resource, Name: name, Prefix: name == "",
		Key: resource + "/" + s.namespace() + "/" + name, Commits: verb != "get" && verb != "list" && verb != "watch",
	}
}

// Watch opens one, which is shown each later change to the kind.
func (s *Script) Watch(client, kind string) {
	s.watches = append(s.watches, s.Position())
	s.Call(s.About(client, "watch", kind), "")
}

// Put creates or replaces an object. The fields are pairs in YAML's flow style,
// among which owner names another object.
func (s *Script) Put(client, object, fields string) {
	call := s.About(client, "update", object)
	if s.stored[call.Key] == nil {
		if !s.foreseen[object] {
			s.Foresee(object)
		}
		call.Verb, s.foreseen[object] = "create", false
	}
	call.MayConflict = call.Verb == "update"
	s.Write(call, s.object(object, fields))
}

// PutByPatch replaces an object by a call of that verb.
func (s *Script) PutByPatch(client, object, fields string) {
	s.Write(s.About(client, "patch", object), s.object(object, fields))
}

// Foresee picks the UID that an object gets when it is next created, so that a child can be seen before it.
func (s *Script) Foresee(object string) {
	s.foreseen[object], s.uids[object] = true, fmt.Sprintf("%08d-0000-0000-%04d-%012d", s.Number, len(s.uids), s.Position())
}

// PutStatus replaces an object through its status.
func (s *Script) PutStatus(client, object, fields string) {
	call := s.About(client, "update", object)
	call.Subresource, call.MayConflict = "status", true
	s.Write(call, s.object(object, fields))
}

// Delete removes an object at once.
func (s *Script) Delete(client, object string) { s.Write(s.About(client, "delete", object), nil) }

// MarkDeleted is the delete of an object that finalizers hold.
func (s *Script) MarkDeleted(client, object string) {
	call := s.About(client, "delete", object)
	var o unstructured.Unstructured
	must(0, o.UnmarshalJSON(s.stored[call.Key]))
	must(0, unstructured.SetNestedField(o.Object, "2026-01-01T00:00:00Z", "metadata", "deletionTimestamp"))
	s.Write(call, history.ValueOf(o.Object))
}

func (s *Script) object(object, fields string) history.Value {
	o := unstructured.Unstructured{Object: parse(fields)}
	kind, name, _ := strings.Cut(object, " ")
	o.SetAPIVersion(strings.TrimPrefix(groups[kind]+"/v1", "/"))
	o.SetKind(kind)
	o.SetName(name)
	o.SetNamespace(s.namespace())
	o.SetUID(types.UID(s.uids[object]))
	if owner, isOwned := o.Object["owner"].(string); isOwned {
		delete(o.Object, "owner")
		must(0, unstructured.SetNestedSlice(o.Object, []any{map[string]any{"uid": s.uids[owner]}}, "metadata", "ownerReferences"))
	}
	return history.ValueOf(o.Object)
}

func parse(fields string) map[string]any {
	return must(history.Decode[map[string]any](must(yaml.ToJSON([]byte("---\n{" + fields + "}")))))
}

// Row stores one under a key such as "accounts/1", or deletes it if there are no fields.
func (s *Script) Row(client, key, fields string) {
	table, _, _ := strings.Cut(key, "/")
	call, value := history.Call{Client: client, Store: history.Postgres, Verb: "insert", Kind: table, Key: key, Commits: true}, history.ValueOf(parse(fields))
	if fields == "" {
		call.Verb, value = "delete", nil
	}
	s.Write(call, value)
}

// Key stores one in etcd, or deletes it if the value is empty.
func (s *Script) Key(client, key, text string) {
	call, value := history.Call{Client: client, Store: history.Etcd, Verb: "put", Key: key, Commits: true}, history.ValueOf(text)
	if text == "" {
		call.Verb, value = "delete", nil
	}
	s.Write(call, value)
}

// Write records a call that stores a value or, with nil, deletes its item; then the
// change, if it is one; and then what the watches are shown.
func (s *Script) Write(call history.Call, value history.Value) {
	record, unchanged := history.Record{Key: call.Key, Value: value, Deleted: value == nil}, bytes.Equal(value, s.stored[call.Key])
	if record.Deleted {
		record.Value = s.stored[call.Key]
	} else {
		call.Writes = []history.Record{record}
	}
	s.revision++
	record.Revision, s.stored[call.Key] = s.revision, value
	if call.Client != Cluster {
		s.Add(history.Event{Return: &history.Return{Call: s.Begin(call), Outcome: history.OK, Committed: true, Unchanged: unchanged, Records: []history.Record{record}}})
	}
	if unchanged {
		return
	}
	s.Add(history.Event{Change: &history.Change{Store: call.Store, Record: record}})
	for _, watch := range s.watches {
		if s.events[watch-1].Call.Kind == call.Kind {
			s.Add(history.Event{Shown: &history.Shown{Call: watch, Records: []history.Record{record}}})
		}
	}
}
