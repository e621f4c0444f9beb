package state

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/store/model"
)

// readServiceItem names an item with a made id by its own name, if it has one.
// Such ids may be handed out in turn, and then agree between runs only by chance.
func (e *entry) readServiceItem() {
	count := scalar(lookup(e.tree, "version"))
	e.countsVersions = count == "0" || count == "1"
	if !model.ParseServiceKey(e.key).Made {
		return
	}
	e.madeID, e.name = e.name, "*"
	for _, field := range []string{"name", "Name"} {
		if name := text(e.tree, field); name != "" && name != e.madeID && (isNumber(e.madeID) || !strings.Contains(name, e.madeID)) {
			e.name = name
		}
	}
}

// followServiceItem carries over what an item's later state does not show.
func (r *Run) followServiceItem(old, now *entry) {
	now.countsVersions = old.countsVersions
	if now.madeID == "" || now.name == old.name {
		return
	}
	// It counts as created under its latest name, as it would be if the edit had come first.
	r.born = slices.Clone(r.born)
	for i, e := range slices.Backward(r.born) {
		if e.store == now.store && e.key == now.key {
			r.born[i] = now
			return
		}
	}
}

// withoutCounters leaves out what tells only how often the item was written.
func (e *entry) withoutCounters(fields map[string]any) map[string]any {
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(field string, _ any) bool {
		return slices.Contains([]string{"etag", "revision", "generation", "resourceversion"}, model.FieldWord(field)) || field == "version" && e.countsVersions
	})
	return fields
}

// madeID is an id that a service gave out.
type madeID struct {
	// text is how other texts refer to it. For a mere number that is "volumes/7".
	text, prefix string
	id, singular string
	// of names its item, and key finds it among those that are gone.
	of, key string
}

// madeIDs has the latest first, since a service may use an id again.
type madeIDs []madeID

func (r *Run) addMadeIDs(s *symbols, masks Masks) {
	var made madeIDs
	for i, e := range slices.Concat(r.told, r.born) {
		if e.madeID == "" {
			continue
		}
		m := madeID{text: e.madeID, id: e.madeID, singular: model.Singular(e.kind), of: r.identify(e, masks, s).String(), key: e.store + ":" + e.key}
		if isNumber(m.id) {
			m.prefix = e.kind[strings.LastIndex(e.kind, ".")+1:] + "/"
			m.text = m.prefix + m.id
		}
		s.gone[m.key] = i >= len(r.told) && r.live[m.key] == nil
		made = append(made, m)
	}
	slices.Reverse(made)
	s.made = made
}

func (s *symbols) madeSymbol(m madeID) string {
	if s.gone[m.key] {
		return "<id of a deleted " + m.of + ">"
	}
	return "<id of " + m.of + ">"
}

// replace puts symbols in place of the ids that stand as words, so that vol-1 is no part of vol-10.
func (ids madeIDs) replace(text string, symbol func(madeID) string) string {
	if !slices.ContainsFunc(ids, func(m madeID) bool { return strings.Contains(text, m.text) }) {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		found := slices.IndexFunc(ids, func(m madeID) bool {
			return !isInWord(text, at-1) && strings.HasPrefix(text[at:], m.text) && !isInWord(text, at+len(m.text))
		})
		if found < 0 {
			out.WriteByte(text[at])
			at++
			continue
		}
		out.WriteString(ids[found].prefix + symbol(ids[found]))
		at += len(ids[found].text)
	}
	return out.String()
}

func isInWord(text string, at int) bool {
	return at >= 0 && at < len(text) && words.MatchString(text[at:at+1])
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var idField = regexp.MustCompile(`(?:^|[^A-Za-z])(?i:id)s?$|[a-z](?:Id|ID)s?$`)

// numberedID returns the symbol for a field that holds an id which is a mere
// number, or "". Only the field's name tells such an id from a count.
func (s *symbols) numberedID(path string, node any) string {
	if s == nil || len(s.made) == 0 {
		return ""
	}
	value, _ := node.(string)
	if number, is := node.(json.Number); is {
		value = number.String()
	}
	if !isNumber(value) {
		return ""
	}
	field := strings.TrimRight(path, "[]")
	isID := idField.MatchString(field)
	if word := model.FieldWord(field); slices.ContainsFunc(s.made, func(m madeID) bool {
		return m.id == value && (isID || m.singular != "" && strings.HasSuffix(word, m.singular))
	}) {
		return "<id>" // Two collections may each have an item of that number.
	}
	return ""
}

var apiVersion = regexp.MustCompile(`^v\d{1,2}(?:(?:alpha|beta)\d*)?$`)

// stablePath returns the path of a call to a service with * for all that may be an id.
func (s *symbols) stablePath(path string) string {
	path = s.replace(s.made.replace(path, func(madeID) string { return "*" }))
	return words.ReplaceAllStringFunc(uuid.ReplaceAllString(path, "*"), func(word string) string {
		if strings.ContainsAny(word, "0123456789") && !apiVersion.MatchString(word) {
			return "*"
		}
		return word
	})
}

// services returns each service's state as a condition sees it: a list for each collection.
func (r *Run) services() map[string]any {
	services := map[string]any{}
	for _, e := range r.born {
		if !model.IsService(e.store) {
			continue
		}
		if services[e.store] == nil {
			services[e.store] = map[string]any{}
		}
		if held, _ := services[e.store].(map[string]any); e.kind != "" {
			held[e.kind] = []any{} // A collection that was emptied is still there.
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.live)) {
		e := r.live[key]
		switch held, isService := services[e.store].(map[string]any); {
		case !isService:
		case e.kind == "":
			held[e.name] = withNumbers(e.tree)
		default:
			items, _ := held[e.kind].([]any)
			held[e.kind] = append(items, withNumbers(e.tree))
		}
	}
	return services
}
