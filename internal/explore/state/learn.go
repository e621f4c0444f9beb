package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Masks hide what differs between runs without meaning anything.
type Masks struct {
	// Ignore holds the user's rules.
	Ignore []Rule      `json:"ignore,omitempty"`
	Names  []NameMask  `json:"names,omitempty"`
	Fields []FieldMask `json:"fields,omitempty"`
	// ByGroup tells kinds apart by store and group. The references in histories
	// that lack it were made with built-in rules that went by a kind's bare name.
	ByGroup bool `json:"byGroup,omitempty"`
	// Collisions hides that a Deployment found its ReplicaSet's name taken, as one does
	// that is made again before the collector has removed the old ReplicaSet.
	Collisions bool `json:"collisions,omitempty"`
	// ByMeaning compares lists, quantities, times and locks by what they mean, and puts
	// the gravest difference first. The references in histories that lack it were made without.
	ByMeaning bool `json:"byMeaning,omitempty"`
}

// NewMasks returns the masks of which nothing is learnt yet.
func NewMasks(ignore []Rule) Masks {
	return Masks{Ignore: ignore, ByGroup: true, Collisions: true, ByMeaning: true}
}

// With returns the masks with those that other has learnt.
func (m Masks) With(other Masks) Masks {
	m.Names, m.Fields = slices.Clone(m.Names), slices.Clone(m.Fields)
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

// FieldMask hides a field's value. Unless Optional, the field must still be there.
type FieldMask struct {
	Identity
	Path string `json:"path"`
	// Optional hides the field altogether, with all below it.
	Optional bool `json:"optional,omitempty"`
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

func (m Masks) apply(id Identity, fields []Field) []Field {
	for _, rule := range m.rulesFor(id) {
		if rule.Path != "" {
			covers := rule.covering()
			fields = slices.DeleteFunc(fields, func(f Field) bool { return covers(f.Path) })
		}
	}
	for _, mask := range m.Fields {
		if mask.Identity != id {
			continue
		}
		fields = slices.DeleteFunc(fields, func(f Field) bool { return mask.Optional && isWithin(f.Path, mask.Path) })
		for i := range fields {
			if fields[i].Path == mask.Path {
				fields[i].Value = "<varies>"
			}
		}
	}
	return fields
}

func isWithin(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (parent == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Reference is what the fault-free runs of a workload reached.
type Reference struct {
	Masks Masks `json:"masks"`
	// Steps[i] holds the states after step i; step 0 is the operator's start.
	// There are several if the runs disagree beyond any mask, or took the branches
	// of a step in several orders. There is none for a step that is not compared.
	Steps [][]View `json:"steps"`
}

// ChurnOnly returns the reference without its items.
func (r Reference) ChurnOnly() Reference {
	slim := Reference{Masks: r.Masks, Steps: make([][]View, len(r.Steps))}
	for step, views := range r.Steps {
		for _, view := range views {
			slim.Steps[step] = append(slim.Steps[step], View{Churn: view.Churn})
		}
	}
	return slim
}

// Learn adds to the masks what varies among runs[r][i], the state of run r after
// step i. Every run must have the same steps, in the same order.
func Learn(runs [][]*Run, masks Masks) Masks {
	// A second round finds names that hold other arbitrary names.
	for range 2 {
		masks = masks.With(Masks{Names: learnNames(runs, masks)})
	}
	for step := range runs[0] {
		var views []View
		for _, run := range runs {
			views = append(views, run[step].View(masks))
		}
		masks = masks.With(Masks{Fields: learnFields(views)})
	}
	return masks
}

// NewReference takes each of states[i] as right after step i.
func NewReference(states [][]*Run, masks Masks) Reference {
	reference := Reference{Masks: masks, Steps: make([][]View, len(states))}
	for step, runs := range states {
		for _, run := range runs {
			if view := run.View(masks); !slices.ContainsFunc(reference.Steps[step], view.Equal) {
				reference.Steps[step] = append(reference.Steps[step], view)
			}
		}
	}
	return reference
}

// learnNames finds the names that only one run used, and keeps those of their
// words that every run used.
func learnNames(runs [][]*Run, masks Masks) []NameMask {
	users, wordUsers := map[Identity]int{}, map[Identity]int{}
	for _, run := range runs {
		used := map[Identity]bool{}
		for _, churn := range run[len(run)-1].View(masks).Churn {
			users[churn.Identity]++
			for _, word := range words.FindAllString(churn.Name, -1) {
				used[churn.named(word)] = true
			}
		}
		for word := range used {
			wordUsers[word]++
		}
	}
	all := slices.SortedFunc(maps.Keys(users), Identity.compare)
	sightings := map[Identity]int{}
	for _, id := range all {
		if users[id] == len(runs) {
			continue
		}
		pattern := id
		pattern.Name = words.ReplaceAllStringFunc(id.Name, func(word string) string {
			if wordUsers[id.named(word)] == len(runs) {
				return word
			}
			return "*"
		})
		if uuid.MatchString(id.Name) { // Its short groups may agree by chance.
			pattern.Name = uuid.ReplaceAllString(id.Name, "*-*-*-*-*")
		}
		if pattern != id {
			sightings[pattern] += users[id]
		}
	}
	var learnt []NameMask
	for _, pattern := range slices.SortedFunc(maps.Keys(sightings), Identity.compare) {
		if sightings[pattern] < len(runs) {
			continue // An item that some runs lack is no arbitrary name.
		}
		mask := NameMask{Identity: pattern}
		for _, id := range all {
			if users[id] == len(runs) && mask.named(id.Name) == id && mask.matches(id.Name) {
				mask.Except = append(mask.Except, id.Name)
			}
		}
		learnt = append(learnt, mask)
	}
	return learnt
}

// learnFields compares the runs at one step, for each identity of which they
// all have equally many items.
func learnFields(views []View) []FieldMask {
	var learnt []FieldMask
	for _, id := range identities(views[0].Items) {
		values := make([]map[string][]string, len(views))
		paths := map[string]bool{}
		alike := true
		for r, view := range views {
			items := view.itemsOf(id)
			alike = alike && len(items) == len(views[0].itemsOf(id))
			values[r] = valuesByPath(items...)
			for path := range values[r] {
				paths[path] = true
			}
		}
		if !alike {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			if mask, varies := maskFor(path, values); varies {
				if mask.Identity = id; !slices.Contains(learnt, mask) {
					learnt = append(learnt, mask)
				}
			}
		}
	}
	return learnt
}

func maskFor(path string, runs []map[string][]string) (mask FieldMask, varies bool) {
	mask.Path = path
	for _, run := range runs[1:] {
		varies = varies || !slices.Equal(run[path], runs[0][path])
		mask.Optional = mask.Optional || len(run[path]) != len(runs[0][path])
	}
	if mask.Optional {
		mask.Path = cmp.Or(parentOfArbitraryKey(path, runs), path)
	}
	return mask, varies
}

// parentOfArbitraryKey returns the nearest ancestor of path under which every
// run has a key that no other has, or "".
func parentOfArbitraryKey(path string, runs []map[string][]string) string {
	for end := strings.LastIndexAny(path, ".["); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		parent := path[:end]
		hasOwnKey := func(run map[string][]string) bool {
			for candidate := range run {
				if isWithin(candidate, parent) && candidate != parent && holders(child(candidate, parent), runs) == 1 {
					return true
				}
			}
			return false
		}
		if holders(child(path, parent), runs) == 1 && !slices.ContainsFunc(runs, func(run map[string][]string) bool { return !hasOwnKey(run) }) {
			return parent
		}
	}
	return ""
}

// child cuts path one level below parent.
func child(path, parent string) string {
	rest := path[len(parent)+1:]
	end := strings.IndexAny(rest, ".[")
	if path[len(parent)] == '[' {
		end = strings.Index(rest, "]") + 1
	}
	if end <= 0 {
		return path
	}
	return path[:len(parent)+1+end]
}

func holders(parent string, runs []map[string][]string) int {
	count := 0
	for _, run := range runs {
		for path := range run {
			if isWithin(path, parent) {
				count++
				break
			}
		}
	}
	return count
}

func valuesByPath(items ...Item) map[string][]string {
	values := map[string][]string{}
	for _, item := range items {
		for _, field := range item.Fields {
			values[field.Path] = append(values[field.Path], field.Value)
		}
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

func identities(items []Item) []Identity {
	var ids []Identity
	for _, item := range items {
		ids = append(ids, item.Identity)
	}
	slices.SortFunc(ids, Identity.compare)
	return slices.Compact(ids)
}
