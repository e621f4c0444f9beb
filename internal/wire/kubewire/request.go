// Package kubewire reads the Kubernetes API's requests, objects and watch
// streams, in JSON and protobuf, and describes them in a history's terms.
package kubewire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/history"
)

// Target is what a URL addresses.
type Target struct {
	// Root is "/api/v1" or "/apis/group/version".
	Root                                          string
	Group, Resource, Namespace, Name, Subresource string
	// Watch marks the older form of a watch, with "/watch" after the root.
	Watch bool
}

// ParsePath returns the target of a path, or false if it names no resource.
func ParsePath(urlPath string) (Target, bool) {
	var t Target
	parts := strings.Split(strings.Trim(urlPath, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		t.Root, parts = "/api/"+parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		t.Root, t.Group, parts = "/apis/"+parts[1]+"/"+parts[2], parts[1], parts[3:]
	default:
		return t, false
	}
	if t.Watch = len(parts) > 1 && parts[0] == "watch"; t.Watch {
		parts = parts[1:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		t.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	t.Resource, t.Name, t.Subresource = parts[0], parts[1], parts[2]
	return t, true
}

// Kind is the resource with its group, such as "statefulsets.apps".
func (t Target) Kind() string { return strings.TrimSuffix(t.Resource+"."+t.Group, ".") }

// ObjectPath is the path of the object itself, without its subresource.
func (t Target) ObjectPath() string {
	if t.Namespace == "" {
		return path.Join(t.Root, t.Resource, t.Name)
	}
	return path.Join(t.Root, "namespaces", t.Namespace, t.Resource, t.Name)
}

// Streams reports whether the target is a raw stream, such as a pod's log.
func (t Target) Streams() bool {
	return slices.Contains([]string{"log", "exec", "attach", "portforward", "proxy"}, t.Subresource)
}

// onlyAsks reports whether the target is a built-in review, which stores nothing.
func (t Target) onlyAsks() bool {
	return t.Group == "authentication.k8s.io" || t.Group == "authorization.k8s.io"
}

// Key is an object's key in a history. With no name it is the prefix of a
// namespace's objects.
func Key(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// Call describes a request for the target.
func Call(t Target, method string, query url.Values, body []byte) history.Call {
	call := history.Call{
		Store: history.Kubernetes, Kind: t.Kind(), Namespace: t.Namespace, Name: t.Name, Subresource: t.Subresource,
		Commits: method != http.MethodGet && method != http.MethodHead && !query.Has("dryRun") && !t.onlyAsks(),
	}
	switch method {
	case http.MethodPost, http.MethodPut:
		call.Verb = "update"
		if method == http.MethodPost {
			call.Verb = "create"
		}
		object := Decode(body)
		call.Name, call.Revision = cmp.Or(t.Name, object.Name), object.Revision
		call.Writes = []history.Record{{Key: Key(call.Kind, t.Namespace, call.Name), Value: object.Value()}}
	case http.MethodPatch:
		call.Verb = "patch"
		if !json.Valid(body) {
			body, _ = yaml.YAMLToJSON(body) // An apply patch may be YAML.
		}
		call.Input, call.Revision = body, patchRevision(body)
	case http.MethodDelete:
		call.Verb, call.Input = "delete", Decode(body).Value()
		if t.Name == "" {
			call.Verb = "deletecollection"
		}
		options, _ := history.Decode[struct {
			DryRun        []string
			Preconditions struct{ ResourceVersion string }
		}](call.Input)
		call.Commits = call.Commits && len(options.DryRun) == 0
		call.Revision = parseRevision(options.Preconditions.ResourceVersion)
		if len(body) == 0 {
			call.Revision = parseRevision(query.Get("resourceVersion"))
		}
	default:
		call.Verb = readVerb(t, query)
		call.Revision = parseRevision(query.Get("resourceVersion"))
		call.MayBeStale = query.Get("resourceVersion") == "0"
		if selectors := strings.Trim(query.Get("labelSelector")+","+query.Get("fieldSelector"), ","); selectors != "" {
			call.Input = history.ValueOf(selectors)
		}
	}
	call.MayConflict = call.Commits && call.Revision != 0 && call.Verb != "create" && t.Name != ""
	call.Key, call.Prefix = Key(call.Kind, t.Namespace, call.Name), call.Name == "" && call.Verb != "create"
	if call.Prefix && t.Namespace == "" {
		call.Key = call.Kind + "/"
	}
	return call
}

// patchRevision returns the resourceVersion that a patch of any type names.
func patchRevision(patch []byte) int64 {
	operations, err := history.Decode[[]struct {
		Path  string
		Value json.RawMessage
	}](patch)
	if err != nil {
		return Decode(patch).Revision
	}
	for _, operation := range operations {
		if operation.Path == "/metadata/resourceVersion" {
			version, _ := history.Decode[string](history.Value(operation.Value))
			return parseRevision(version)
		}
	}
	return 0
}

// parseRevision gives 0 for a resourceVersion that is no number.
func parseRevision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}

// isSet reads a boolean parameter as the server does, which takes "yes" for true.
func isSet(query url.Values, name string) (set bool) {
	values := query[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil) // It has no errors.
	return set
}

func readVerb(t Target, query url.Values) string {
	if t.Watch || t.Name == "" && isSet(query, "watch") { // A get of one object ignores the parameter.
		return "watch"
	}
	if t.Name == "" {
		return "list"
	}
	return "get"
}

// Result describes the reply to a call that is no watch.
func Result(call history.Call, status int, body []byte) history.Return {
	object := Decode(body)
	if status >= http.StatusBadRequest {
		failure, _ := history.Decode[struct{ Message string }](object.Value())
		result := history.Return{Outcome: history.Failed, Error: strconv.Itoa(status) + " " + cmp.Or(failure.Message, http.StatusText(status))}
		if call.Commits && status >= http.StatusInternalServerError {
			result.Outcome = history.Unknown
		}
		return result
	}
	result := history.Return{Outcome: history.OK, Committed: call.Commits, Revision: object.Revision}
	switch {
	case call.Prefix:
		for _, item := range object.Items() {
			result.Records = append(result.Records, item.Record(call.Kind))
		}
		result.Unchanged = call.Commits && len(result.Records) == 0 && object.isList()
	case object.Name != "":
		result.Records = []history.Record{object.Record(call.Kind)}
	}
	return result
}

// Unchanged reports whether the result shows that a committed write altered
// nothing. The object is known to have had the given revision before the call.
func Unchanged(call history.Call, result history.Return, before int64) bool {
	if !result.Committed || call.Prefix || call.Verb == "create" || len(result.Records) != 1 {
		return result.Unchanged
	}
	if result.Revision == 0 || result.Revision != before && result.Revision != call.Revision {
		return false
	}
	// A write that removes the object may be answered with the revision that it last had.
	object, _ := history.Decode[metav1.PartialObjectMetadata](result.Records[0].Value)
	if object.DeletionTimestamp == nil {
		return call.Verb != "delete"
	}
	grace := object.DeletionGracePeriodSeconds
	return len(object.Finalizers) > 0 || grace != nil && *grace > 0
}
