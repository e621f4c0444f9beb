package http

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// item is one part of a service's state.
type item struct {
	model.ServiceKey
	value any
	// isFixed tells that the name is a part of the layout, and so no id.
	isFixed bool
}

// layout finds the items in a state of any shape. Each list or mapping that a fresh
// service shows is a collection, and what comes to stand in one is an item.
type layout struct {
	// collections has, for each path that was seen, whether it is one.
	collections map[string]bool
	isLearnt    bool
}

// topCollection is that of the items which stand at the top of a state.
const topCollection = "items"

func (l *layout) split(state any) []item {
	if l.collections == nil {
		l.collections = map[string]bool{}
	}
	defer func() { l.isLearnt = true }()
	return l.itemsIn("", state)
}

func (l *layout) itemsIn(path string, node any) (items []item) {
	collection := cmp.Or(path, topCollection)
	switch n := node.(type) {
	case nil:
	case []any:
		for _, element := range n {
			items = append(items, item{ServiceKey: keyOf(collection, element), value: element})
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(n)) {
			child, below := n[name], strings.TrimPrefix(path+"."+name, ".")
			switch {
			case child == nil:
			case l.isCollection(below, child, path == ""):
				items = append(items, l.itemsIn(below, child)...)
			case path != "" || !isScalar(child) || l.isLearnt && hasDigit(name):
				items = append(items, item{ServiceKey: model.ServiceKey{Collection: collection, Name: name}, value: child})
			case !isCounter(name, child):
				items = append(items, item{ServiceKey: model.ServiceKey{Name: name}, value: child, isFixed: true})
			}
		}
	default:
		items = append(items, item{ServiceKey: model.ServiceKey{Name: "state"}, value: n, isFixed: true})
	}
	return items
}

// isCollection decides when it first sees a path. A collection at the top may have
// been left out while it was empty, so there its content decides.
func (l *layout) isCollection(path string, node any, atTop bool) bool {
	if _, decided := l.collections[path]; !decided {
		fields, _ := node.(map[string]any)
		holdsValues := slices.ContainsFunc(slices.Collect(maps.Values(fields)), isScalar)
		l.collections[path] = !isScalar(node) && (!l.isLearnt && (atTop || !holdsValues) || atTop && !holdsValues && !hasDigit(path))
	}
	return l.collections[path] && !isScalar(node)
}

func isScalar(node any) bool {
	switch node.(type) {
	case string, json.Number, bool:
		return true
	}
	return false
}

// isCounter spots the number from which a service takes its ids. It tells of the
// way to a state, not of the state.
func isCounter(name string, value any) bool {
	_, isNumber := value.(json.Number)
	return isNumber && counterName.MatchString(model.FieldWord(name))
}

var counterName = regexp.MustCompile(`^(next.*|(last|max)id|seq|sequence|serial|(id)?counter|revision)$`)

// keyOf names an element of a list by its id, its name, or else its content.
func keyOf(collection string, element any) model.ServiceKey {
	if isScalar(element) {
		return model.ServiceKey{Collection: collection, Name: fmt.Sprint(element)}
	}
	if name := cmp.Or(idOf(collection, element), fieldOf(element, "name", model.Singular(collection)+"name", "key")); name != "" {
		return model.ServiceKey{Collection: collection, Name: name}
	}
	sum := sha256.Sum256(history.ValueOf(element))
	return model.ServiceKey{Collection: collection, Name: fmt.Sprintf("%x", sum[:6]), Made: true}
}

func idOf(collection string, node any) string {
	return fieldOf(node, "id", model.Singular(collection)+"id", "uuid", "arn")
}

// fieldOf returns the value of the first of the fields that is there, in any spelling.
func fieldOf(node any, words ...string) string {
	fields, _ := node.(map[string]any)
	for _, word := range words {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if model.FieldWord(name) == word && isScalar(fields[name]) {
				return fmt.Sprint(fields[name])
			}
		}
	}
	return ""
}

func hasDigit(name string) bool { return strings.ContainsAny(name, "0123456789") }

// mayBeID leaves out the short words that a service has ready. A random id need have no digit.
func mayBeID(name string) bool { return hasDigit(name) || len(name) >= 6 && name != "default" }
