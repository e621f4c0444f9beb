package state

import (
	"slices"
	"strings"
)

// Masks hide what differs between runs without meaning anything.
type Masks struct {
	// Ignore holds the user's rules.
	Ignore []Rule      `json:"ignore,omitempty"`
	Names  []NameMask  `json:"names,omitempty"`
	Fields []FieldMask `json:"fields,omitempty"`
	// Lines has the patterns of the Fields that hide Words.
	Lines []LineMask `json:"lines,omitempty"`
	// ByGroup tells kinds apart by store and group. The references in histories
	// that lack it were made with built-in rules that went by a kind's bare name.
	ByGroup bool `json:"byGroup,omitempty"`
	// Collisions hides that a Deployment found its ReplicaSet's name taken, as one does
	// that is made again before the collector has removed the old ReplicaSet.
	Collisions bool `json:"collisions,omitempty"`
	// ByMeaning compares lists, quantities, times and locks by what they mean, and puts
	// the gravest difference first. The references in histories that lack it were made without.
	ByMeaning bool `json:"byMeaning,omitempty"`
	// ClusterTraces hides restarts, the use of quotas, and what CronJobs start. The
	// references in histories that lack it have those fields.
	ClusterTraces bool `json:"clusterTraces,omitempty"`
}

// NewMasks returns the masks of which nothing is learnt yet.
func NewMasks(ignore []Rule) Masks {
	return Masks{Ignore: ignore, ByGroup: true, Collisions: true, ByMeaning: true, ClusterTraces: true}
}

// With returns the masks with those that other has learnt.
func (m Masks) With(other Masks) Masks {
	m.Names, m.Fields, m.Lines = slices.Clone(m.Names), slices.Clone(m.Fields), slices.Clone(m.Lines)
	for _, name := range other.Names {
		if !slices.ContainsFunc(m.Names, func(known NameMask) bool { return known.Identity == name.Identity }) {
			m.Names = append(m.Names, name)
		}
	}
	for _, field := range other.Fields {
		if !slices.Contains(m.Fields, field) {
			m.Fields = append(m.Fields, field)
		}
	}
	for _, mask := range other.Lines {
		if !slices.ContainsFunc(m.Lines, mask.equal) {
			m.Lines = append(m.Lines, mask)
		}
	}
	return m
}

// NameMask is the identity of all items whose names fit it, but for Except.
type NameMask struct {
	Identity
	Except []string `json:"except,omitempty"`
}

// matches lets each * stand for one word, so that a mask takes no more than it
// was learnt from.
func (m NameMask) matches(name string) bool {
	shape := func(s string) string { return words.ReplaceAllString(s, "*") }
	return Glob(m.Name, name) && shape(m.Name) == shape(name) && !slices.Contains(m.Except, name)
}

// FieldMask hides an aspect of a field. Unless Optional, the field must still be there.
type FieldMask struct {
	Identity
	Path  string `json:"path"`
	Hides Aspect `json:"hides,omitempty"`
	// Optional hides the field altogether, with all below it.
	Optional bool `json:"optional,omitempty"`
}

// Aspect is what varies about a field.
type Aspect string

// The aspects of a value, and then of a list.
const (
	// AnyValue may be empty too.
	AnyValue Aspect = ""
	// Content is any value but an empty one.
	Content Aspect = "content"
	// Words are those that the field's LineMasks pick.
	Words Aspect = "words"
	// WordOrder is that of a text which is written from a set.
	WordOrder Aspect = "word-order"
	// FarTimes are those that are not near the run's clock.
	FarTimes Aspect = "times"
	// Order is that of a list, and of the lists in its items if those have no names.
	Order Aspect = "order"
	// Grouping is which fields share an item.
	Grouping Aspect = "grouping"
)

// IsOfGenerated reports whether the mask hides a value that each run makes for itself.
func (m FieldMask) IsOfGenerated() bool {
	return !m.Optional && (m.Hides == AnyValue || m.Hides == Content || m.Hides == Words)
}

func (m Masks) hides(id Identity) bool {
	return slices.ContainsFunc(m.rulesFor(id), func(r Rule) bool { return r.Path == "" })
}

func (m Masks) rename(id Identity) Identity {
	for _, mask := range m.Names {
		if mask.named(id.Name) == id && mask.matches(id.Name) && !m.hides(id) {
			return mask.Identity
		}
	}
	return id
}

// item gives an entry in comparable form. It notes what the masks take out in hidden, unless that is nil.
func (r *Run) item(e *entry, id Identity, m Masks, s *symbols, hidden hiddenValues) Item {
	leaves := r.flatten(e, s, m.ByMeaning)
	for _, rule := range m.rulesFor(id) {
		if rule.Path != "" {
			covers := rule.covering()
			leaves = slices.DeleteFunc(leaves, func(l leaf) bool { return covers(l.Path) })
		}
	}
	var lists arranger
	aspects := map[string][]Aspect{}
	for _, mask := range m.Fields {
		switch {
		case mask.Identity != id:
		case mask.Optional:
			leaves = slices.DeleteFunc(leaves, func(l leaf) bool { return isWithin(l.Path, mask.Path) })
		case mask.Hides == Order:
			lists.unordered = append(lists.unordered, mask.Path)
		case mask.Hides == Grouping:
			lists.ungrouped = append(lists.ungrouped, mask.Path)
		default:
			aspects[mask.Path] = append(aspects[mask.Path], mask.Hides)
		}
	}
	item := Item{Identity: id}
	for i := range leaves {
		field := &leaves[i].Field
		if hides := aspects[field.Path]; hides != nil {
			note := func(place Place, text string) { hidden.add(place, text, e.written) }
			field.Value = m.hide(Place{Identity: id, Path: field.Path}, field.Value, hides, r.setting, note)
		}
		item.Fields = append(item.Fields, *field)
	}
	if m.ByMeaning {
		lists.arrange(leaves, 0)
		item.Lists = lists.lists
		slices.SortFunc(item.Lists, compareFields)
		slices.SortFunc(item.Fields, compareFields)
	}
	return item
}

// hide masks the aspects of a value, the narrowest first, and calls note with each text that it takes out.
func (m Masks) hide(at Place, value string, aspects []Aspect, setting Setting, note func(Place, string)) string {
	if slices.Contains(aspects, FarTimes) {
		value = setting.hideFarTimes(value)
	}
	content, isText := unquote(value)
	for _, mask := range m.Lines {
		if mask.Identity != at.Identity || mask.Path != at.Path {
			continue
		}
		value = mask.hide(value, func(found []string) {
			for i, word := range found {
				note(Place{at.Identity, at.Path, mask.Line, i}, word)
			}
		})
	}
	if slices.Contains(aspects, WordOrder) {
		value = hideWordOrder(value)
	}
	switch {
	case slices.Contains(aspects, AnyValue):
		value = varies
	case slices.Contains(aspects, Content):
		value = hideContent(value)
	}
	if value == varies && isText && m.ByMeaning {
		note(at, content)
	}
	return value
}

func hideContent(value string) string {
	if content, isText := unquote(value); isText && strings.TrimSpace(content) == "" {
		return value
	}
	return varies
}

func hideWordOrder(value string) string {
	if content, _ := unquote(value); words.MatchString(content) {
		return `"` + shuffle(content) + `"`
	}
	return value
}

func isWithin(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (parent == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}
