package vary

import "slices"

// origin orders the fields.
type origin int

const (
	// inSample is a field that the sample has, or one more element for its map or list.
	inSample origin = iota
	inSchemaOnly
)

// field is a place in the object that can be edited.
type field struct {
	path   path
	schema *schema
	origin origin
	// value is nil if the sample has none.
	value    any
	optional bool
	// siblings are the items of the list that the field is an item of.
	siblings []any
}

// countsAtOnce spots a single value of the sample's that does not say what is to happen later, or name another object.
func (f *field) countsAtOnce() bool {
	s := f.schema
	isSingle := f.value != nil && s.kind != "array" && s.kind != "object"
	return isSingle && !s.isTimer() && !s.within("policy", "strategy", "limit", "retain", "delet", "backup", "restart", "fail", "secret", "ref", "max", "min")
}

// lister collects fields.
type lister struct{ fields []*field }

func listFields(root *schema, sample map[string]any) []*field {
	var l lister
	root = root.describing(sample)
	for _, key := range keysOf(root, sample) {
		f := &field{path: path{}.key(key), schema: root.child(key, sample[key]), value: sample[key], optional: !slices.Contains(root.Required, key)}
		switch {
		case isReserved(key):
		case key == "spec":
			// Without its spec an object is not a variation of the sample, but another one.
			f.schema = f.schema.describing(f.value)
			l.descend(f, true)
		default:
			l.add(f, true)
		}
	}
	return l.fields
}

// add lists f and what it holds. It lists the fields that the sample lacks only if
// withMissing is set, which is so for one element of each list or map.
func (l *lister) add(f *field, withMissing bool) {
	f.schema = f.schema.describing(f.value)
	if f.value == nil && !withMissing {
		return
	}
	if f.value == nil {
		f.origin = inSchemaOnly
	}
	l.fields = append(l.fields, f)
	l.descend(f, withMissing)
}

func (l *lister) descend(f *field, withMissing bool) {
	switch s := f.schema; {
	case s.kind == "array":
		l.addItems(f, withMissing)
	case s.kind == "object" && s.elements != nil:
		l.addEntries(f, withMissing)
	case s.kind == "object":
		l.addProperties(f, withMissing)
	}
}

// keysOf lists an object's properties, and its other keys if the server keeps them.
func keysOf(s *schema, fields map[string]any) []string {
	keys := sortedKeys(s.properties)
	for _, key := range sortedKeys(fields) {
		if s.properties[key] == nil && s.keepsUnknown() {
			keys = append(keys, key)
		}
	}
	return keys
}

func (l *lister) addProperties(f *field, withMissing bool) {
	s := f.schema
	fields, _ := f.value.(map[string]any)
	isObject := s.has("x-kubernetes-embedded-resource") || s.properties["metadata"] != nil && s.properties["kind"] != nil
	for _, key := range keysOf(s, fields) {
		child := &field{path: f.path.key(key), schema: s.child(key, fields[key]), value: fields[key]}
		child.optional = !s.isIdentity(key) && (!slices.Contains(s.Required, key) || child.schema.preset != nil)
		if s.embedded != nil {
			var editable bool
			editable, child.optional = s.embedded.allows(key, child.value != nil, child.optional)
			if !editable {
				continue
			}
		}
		if isObject && isReserved(key) || child.schema.isPort() && namesHost(s, fields) {
			continue
		}
		l.add(child, withMissing)
	}
}

// namesHost reports whether an object says where to connect. Another port on that
// host could be anyone's.
func namesHost(s *schema, fields map[string]any) bool {
	for key, value := range fields {
		if child := s.child(key, value); child.kind == "string" && child.isHost() {
			return true
		}
	}
	return false
}

func (l *lister) addEntries(f *field, withMissing bool) {
	s := f.schema
	entries, _ := f.value.(map[string]any)
	for i, key := range sortedKeys(entries) {
		l.add(&field{path: f.path.key(key), schema: s.child(key, entries[key]), value: entries[key], optional: true}, withMissing && i == 0)
	}
	keys := slices.DeleteFunc(s.newKeys(), func(key string) bool { return entries[key] != nil })
	if len(keys) > 0 {
		l.addElement(f, &field{path: f.path.key(keys[0]), schema: s.child(keys[0], nil)}, len(entries), withMissing)
	}
}

func (l *lister) addItems(f *field, withMissing bool) {
	items, _ := f.value.([]any)
	for i, item := range items {
		if item != nil {
			l.add(&field{path: f.path.index(i), schema: f.schema.item(item), value: item, optional: len(items) > 1, siblings: items}, withMissing && i == 0)
		}
	}
	if f.schema.elements != nil {
		l.addElement(f, &field{path: f.path.index(len(items)), schema: f.schema.elements, siblings: items}, len(items), withMissing)
	}
}

// addElement lists one more element for a map or list that holds count.
func (l *lister) addElement(holder, element *field, count int, withMissing bool) {
	if holder.value != nil {
		l.fields = append(l.fields, element)
	}
	if count == 0 && withMissing {
		l.descend(element, true)
	}
}
