// Package state compares what the stores hold in one run with what they held in
// fault-free runs. It is pure: everything comes from a history.
//
// A run's records become items, in which all that is arbitrary (UIDs, times,
// generated names, the run's namespace) is a symbol. Learn compares several
// fault-free runs to find what else varies, and masks it.
package state

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/memo"
	"github.com/racelab/racelab/internal/store/model"
)

// Item is an object, a row or a key in comparable form.
type Item struct {
	Identity
	// Fields are sorted. A path occurs once for each element of a list.
	Fields []Field `json:"fields,omitempty"`
	// Lists has what Fields do not show of a list: its order, if that counts, and
	// which fields share an item, if the items have no names. They are sorted.
	Lists []Field `json:"lists,omitempty"`
}

// Identity is the same for the items that play one role in different runs.
// Several items of a run may share it.
type Identity struct {
	Store string `json:"store"`
	// Kind is a Kubernetes kind, a table or a service's collection, and empty for etcd.
	Kind string `json:"kind,omitempty"`
	// Group is that of a Kubernetes kind.
	Group string `json:"group,omitempty"`
	// Name has * for each part that varies.
	Name string `json:"name"`
}

func (i Identity) String() string { return model.Of(i.Store).Describe(i.Kind, i.Name) }

// named returns the identity of the same kind with another name.
func (i Identity) named(name string) Identity {
	i.Name = name
	return i
}

func (i Identity) compare(other Identity) int {
	return slices.Compare([]string{i.Store, i.Kind, i.Group, i.Name}, []string{other.Store, other.Kind, other.Group, other.Name})
}

// Field is one leaf of an item.
type Field struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// Rule selects items, or fields of them. An empty part matches all, * matches
// any text, and a path also matches everything below it.
type Rule struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

func (r Rule) String() string { return strings.Join(strings.Fields(r.Kind+" "+r.Name+" "+r.Path), " ") }

func (r Rule) selects(id Identity) bool {
	kind := r.Kind == "" || strings.EqualFold(r.Kind, id.Kind) || r.Kind == id.Store ||
		id.Store == history.Postgres && strings.HasSuffix(id.Kind, "."+r.Kind)
	return kind && (r.Name == "" || Glob(r.Name, id.Name))
}

var pathPunctuation = strings.NewReplacer("[", ".", "]", "", `"`, "", "'", "")

// covering returns a test for the paths of the rule's fields.
func (r Rule) covering() func(path string) bool {
	pattern := strings.TrimLeft(pathPunctuation.Replace(r.Path), "$.")
	// Most paths lack the pattern's last word, which is quick to tell.
	word := strings.TrimRight(pattern, ".*")
	word = word[strings.LastIndexAny(word, ".*")+1:]
	return func(path string) bool {
		mayFit := strings.Contains(path, word) || strings.ContainsAny(path, `"'`)
		return mayFit && Glob(pattern+".*", pathPunctuation.Replace(path)+".")
	}
}

// Glob reports whether text matches pattern, in which * stands for any text.
func Glob(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// entry is a record with its content parsed.
type entry struct {
	store, key string
	deleted    bool
	// tree is shared, and must not be changed.
	tree any
	// kind and name are as the store has them. The name of an object outside the
	// run's namespace starts with its own.
	kind, group, name, namespace string
	uid, generateName            string
	// orphan marks the creation of an object whose owners were all gone.
	orphan bool
	// madeID is the id that a service gave the item, if no client chose it.
	madeID string
	// countsVersions tells that the item's "version" is a count of its writes.
	countsVersions bool
	// written counts the run's changes up to this one.
	written int
	// lease is that of an etcd key, or 0.
	lease int64
}

func parse(store string, record history.Record) *entry {
	e := &entry{store: store, key: record.Key, deleted: record.Deleted, tree: decode(record.Value), lease: record.Lease}
	if e.kind, e.name = model.Of(store).Item(record.Key); store == history.Kubernetes {
		e.readObject()
	} else if model.IsService(store) {
		e.readServiceItem()
	}
	return e
}

func (e *entry) isDefinition() bool {
	return e.store == history.Postgres && e.kind == history.PostgresSchema
}

// decode returns a tree that must not be changed.
var decode = memo.Of(func(data []byte) any {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil || decoder.More() {
		return nil
	}
	return tree
})

func lookup(tree any, path ...string) any {
	for _, key := range path {
		fields, _ := tree.(map[string]any)
		tree = fields[key]
	}
	return tree
}

func text(tree any, path ...string) string {
	value, _ := lookup(tree, path...).(string)
	return value
}

var words = regexp.MustCompile(`[\pL\pN]+`)
