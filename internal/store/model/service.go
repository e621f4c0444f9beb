package model

import (
	"fmt"
	"strings"

	"github.com/racelab/racelab/history"
)

// service is an outside HTTP service. A call's verb is its method, and its key its path.
type service struct{ name string }

// IsService reports whether a store is an outside service.
func IsService(store string) bool {
	_, is := Of(store).(service)
	return is
}

func (service) IsBackground(history.Call) bool { return false }

// Accesses has all of the service, since a path does not say what its handler touches.
func (service) Accesses(call history.Call) []Access {
	return []Access{{Store: call.Store, Name: call.Key}, {Store: call.Store, Prefix: true}}
}

func (service) Item(key string) (collection, name string) {
	item := ParseServiceKey(key)
	return item.Collection, item.Name
}

func (s service) Describe(collection, name string) string {
	return s.name + " " + strings.TrimPrefix(collection+"/"+name, "/")
}

// ServiceKey is the place of an item in a service's state.
type ServiceKey struct {
	// Collection is empty for a single value at the top of the state.
	Collection, Name string
	// Made tells that Name is an id of the service's making, which no client chose.
	Made bool
	// Copy counts the earlier items of the same name.
	Copy int
}

var (
	escape   = strings.NewReplacer("%", "%25", "/", "%2F", "#", "%23").Replace
	unescape = strings.NewReplacer("%25", "%", "%2F", "/", "%23", "#").Replace
)

// String is the key in a history: "volumes/data", "volumes/data#2" for a second
// of that name, or "volumes/#vol-7" for a made id.
func (k ServiceKey) String() string {
	key := escape(k.Collection) + "/"
	if k.Made {
		key += "#"
	}
	key += escape(k.Name)
	if k.Copy > 0 {
		key += fmt.Sprint("#", k.Copy+1)
	}
	return key
}

// ParseServiceKey reads all but Copy.
func ParseServiceKey(key string) ServiceKey {
	collection, name, _ := strings.Cut(key, "/")
	name, made := strings.CutPrefix(name, "#")
	name, _, _ = strings.Cut(name, "#")
	return ServiceKey{Collection: unescape(collection), Name: unescape(name), Made: made}
}

// IsOnlyAnID spots the change that tells of an id in a service's reply, for a
// thing that its state does not show. It has no value, and is no item.
func IsOnlyAnID(change history.Change) bool {
	return len(change.Value) == 0 && !change.Deleted && IsService(change.Store)
}

// Singular is what one item of a collection such as "Policies" may be called, in
// the form that [FieldWord] gives.
func Singular(collection string) string {
	word := FieldWord(collection[strings.LastIndex(collection, ".")+1:])
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"xes", "x"}, {"s", ""}} {
		if stem, is := strings.CutSuffix(word, ending[0]); is {
			return stem + ending[1]
		}
	}
	return word
}

var separators = strings.NewReplacer("_", "", "-", "")

// FieldWord is the same for volumeId, VolumeID and volume_id.
func FieldWord(field string) string { return separators.Replace(strings.ToLower(field)) }
