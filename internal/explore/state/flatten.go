package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d(?::?\d\d)?(?: [A-Z]{3,4})?)?`)
	unixTime  = regexp.MustCompile(`\b\d{10}(?:\d{3}){0,3}(?:\.\d+)?\b`)
	uuid      = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// podAddress has dots, or dashes as in a pod's DNS name.
	podAddress = regexp.MustCompile(`\b\d{1,3}(?:(?:\.\d{1,3}){3}|(?:-\d{1,3}){3})\b`)
	// The API server names each pod's token volume at random.
	tokenVolume = regexp.MustCompile(`kube-api-access-\w{5}`)
)

// Times returns the timestamps that text spells out.
func Times(text string) []string { return timestamp.FindAllString(text, -1) }

// symbols replaces the arbitrary parts of a text.
type symbols struct {
	setting Setting
	texts   map[string]string
	// longestFirst holds the keys of texts.
	longestFirst []string
	uids         map[string]string
	gone         map[string]bool
	// hasAddresses tells that those two also have the addresses of pods.
	hasAddresses bool
	made         madeIDs
}

func newSymbols(setting Setting) *symbols {
	s := &symbols{setting: setting, texts: map[string]string{}, uids: map[string]string{}, gone: map[string]bool{}}
	for _, text := range slices.Sorted(maps.Keys(setting.Symbols)) {
		s.add(text, setting.Symbols[text])
	}
	s.add(setting.Namespace, "<namespace>")
	return s
}

func (s *symbols) add(text, symbol string) {
	if _, known := s.texts[text]; known || text == "" {
		return
	}
	s.texts[text] = symbol
	at, _ := slices.BinarySearchFunc(s.longestFirst, text, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	s.longestFirst = slices.Insert(s.longestFirst, at, text)
}

// replace leaves the text as it is if s is nil.
func (s *symbols) replace(text string) string {
	if s == nil {
		return text
	}
	text = s.made.replace(text, s.madeSymbol)
	for _, own := range s.longestFirst {
		text = strings.ReplaceAll(text, own, s.texts[own])
	}
	if len(text) < 10 || !strings.ContainsAny(text, "0123456789") && !strings.Contains(text, "kube-api-access-") {
		return text
	}
	if s.hasAddresses && (strings.Count(text, ".") >= 3 || strings.Count(text, "-") >= 3) {
		text = podAddress.ReplaceAllStringFunc(text, func(address string) string {
			return cmp.Or(s.objectOf(strings.ReplaceAll(address, "-", ".")), address)
		})
	}
	if strings.Count(text, "-") >= 2 {
		text = tokenVolume.ReplaceAllString(text, "kube-api-access-*")
		text = uuid.ReplaceAllStringFunc(text, func(uid string) string { return cmp.Or(s.objectOf(uid), uid) })
		text = timestamp.ReplaceAllStringFunc(text, func(t string) string {
			if slices.Contains(s.setting.Literals, t) {
				return t
			}
			return "<time>"
		})
	}
	return unixTime.ReplaceAllStringFunc(text, func(number string) string {
		seconds, _ := strconv.ParseInt(number[:10], 10, 64)
		if time.Unix(seconds, 0).Sub(s.setting.Started).Abs() < 48*time.Hour {
			return "<time>"
		}
		return number
	})
}

// objectOf returns the symbol of a UID or an address, or "".
func (s *symbols) objectOf(id string) string {
	if s.gone[id] {
		return strings.Replace(s.uids[id], "of ", "of a deleted ", 1)
	}
	return s.uids[id]
}

// flattener lists the leaves of one entry. Order within a list is not compared,
// and an empty list or mapping equals a missing one.
type flattener struct {
	symbols    *symbols
	generation string
	fields     []Field
}

func flatten(e *entry, s *symbols) []Field {
	f := flattener{symbols: s}
	tree := e.tree
	if object, ok := tree.(map[string]any); ok && e.store == history.Kubernetes {
		metadata, _ := object["metadata"].(map[string]any)
		f.generation = scalar(metadata["generation"])
		object, metadata = maps.Clone(object), maps.Clone(metadata)
		for _, key := range []string{"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			delete(metadata, key)
		}
		delete(object, "kind")
		delete(object, "apiVersion")
		object["metadata"], tree = metadata, object
	} else if ok && model.IsService(e.store) {
		tree = e.withoutCounters(object)
	}
	f.walk("", tree, 0)
	slices.SortFunc(f.fields, compareFields)
	return f.fields
}

func (f *flattener) walk(path string, node any, embedded int) {
	if symbol := f.symbols.numberedID(path, node); symbol != "" {
		f.add(path, symbol)
		return
	}
	switch n := node.(type) {
	case nil:
	case map[string]any:
		for key, child := range n {
			if key = f.symbols.replace(key); strings.ContainsAny(key, "./ ") {
				f.walk(path+"["+key+"]", child, embedded)
			} else {
				f.walk(strings.TrimPrefix(path+"."+key, "."), child, embedded)
			}
		}
	case []any:
		for _, child := range n {
			f.walk(path+"["+f.symbols.replace(cmp.Or(text(child, "name"), text(child, "type")))+"]", child, embedded)
		}
	case string:
		// JSON in an annotation or a text column is compared field by field.
		if embedded < 3 && len(n) > 2 && (n[0] == '{' || n[0] == '[') && json.Valid([]byte(n)) {
			f.walk(path, decode([]byte(n)), embedded+1)
			return
		}
		f.add(path, `"`+f.symbols.replace(n)+`"`)
	default:
		value := f.symbols.replace(scalar(n))
		// How many edits an object went through depends on timing. Whether the
		// last one was observed does not.
		if strings.HasSuffix(path, "observedGeneration") && f.generation != "" {
			if value == f.generation {
				value = "<current>"
			} else {
				value = "<outdated>"
			}
		}
		f.add(path, value)
	}
}

func (f *flattener) add(path, value string) {
	f.fields = append(f.fields, Field{Path: cmp.Or(path, "value"), Value: value})
}

func scalar(node any) string {
	if node == nil {
		return ""
	}
	return fmt.Sprint(node)
}
