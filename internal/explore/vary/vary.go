// Package vary draws edits of a custom resource from its CRD's schema and its own
// values. It needs no server.
//
// The fields of the object are listed (fields.go), each proposes its changes
// (changes.go), and those that a child object would not accept are dropped
// (conflicts.go). What is valid for the object itself is for the caller to say.
package vary

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Edit is one change from the sample.
type Edit struct {
	// Path is the field, as in spec.nodeSelector.disk or spec.backends[0].
	Path string
	// Text tells the change, as in "remove spec.nodeSelector". It holds no value of a Secret.
	Text string
	// Patch and Undo are JSON merge patches. Undo restores the object exactly,
	// except for a null, which no merge patch can write.
	Patch, Undo json.RawMessage
	// HasEffect tells that it changes a value which the sample sets, and which should count at once.
	HasEffect bool
}

// Coverage counts fields. An embedded Kubernetes type counts with the fields that can change on their own.
type Coverage struct{ Covered, Fields int }

// Edits returns at most limit edits of object that accepts allows, or all if limit is 0. The same seed
// asks about the same edits, and a larger limit only adds to them. Each field is edited once before any is
// twice: the sample's own first, and the depths in turn. With a nil crd, only the sample's own are edited.
func Edits(object, crd *unstructured.Unstructured, seed int64, limit int, accepts func(Edit) bool) ([]Edit, Coverage) {
	d := newEditor(object, crd, seed)
	fields := d.inOrder(listFields(d.root, d.sample))
	var edits []Edit
	for queue := fields; len(queue) > 0 && (limit <= 0 || len(edits) < limit); queue = queue[1:] {
		if edit, ok := d.next(queue[0], accepts); ok {
			edits, queue, d.covered[queue[0]] = append(edits, edit), append(queue, queue[0]), true
		}
	}
	return edits, Coverage{len(d.covered), len(fields)}
}

func (d *editor) inOrder(fields []*field) []*field {
	d.random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	turns, taken := map[*field]int{}, map[[2]int]int{}
	for _, f := range fields {
		// A count goes ahead, since zero is what most programs forget.
		if group := [2]int{int(f.origin), len(f.path)}; !f.schema.isCount() {
			taken[group]++
			turns[f] = taken[group]
		}
	}
	slices.SortStableFunc(fields, func(a, b *field) int {
		return cmp.Or(cmp.Compare(a.origin, b.origin), cmp.Compare(turns[a], turns[b]), cmp.Compare(len(a.path), len(b.path)))
	})
	return fields
}

// editor turns the changes of fields into edits. It works one out only when asked,
// since a CRD may have thousands.
type editor struct {
	root     *schema
	sample   map[string]any
	isSecret bool
	random   *rand.Rand
	// changes holds those not tried yet.
	changes map[*field][]change
	// patches tells of each that has been tried whether it was accepted. covered has the fields that those change.
	patches map[string]bool
	covered map[*field]bool
	// excused are the conflicts that the sample itself has.
	excused []string
}

func newEditor(object, crd *unstructured.Unstructured, seed int64) *editor {
	sample, _ := withoutNulls(normalize(object.Object)).(map[string]any)
	root := schemaOf(sample, crd)
	return &editor{
		root: root, sample: sample, random: rand.New(rand.NewPCG(uint64(seed), 0)), excused: conflicts(root, sample),
		patches: map[string]bool{}, covered: map[*field]bool{}, changes: map[*field][]change{}, isSecret: object.GetAPIVersion() == "v1" && object.GetKind() == "Secret",
	}
}

func (d *editor) next(f *field, accepts func(Edit) bool) (Edit, bool) {
	changes, started := d.changes[f]
	if !started {
		changes = f.changes(d.random)
	}
	for i, c := range changes {
		if edit, ok := d.edit(f, c); ok && accepts(edit) {
			d.changes[f], d.patches[string(edit.Patch)] = changes[i+1:], true
			return edit, true
		}
	}
	return Edit{}, false
}

// edit reports false for a change that is no new one, or that a child object would not accept.
func (d *editor) edit(f *field, c change) (Edit, bool) {
	value, ok := put(d.root, d.sample, f.path, c.value)
	edited, _ := value.(map[string]any)
	if !ok || reflect.DeepEqual(edited, d.sample) || slices.ContainsFunc(conflicts(d.root, edited), func(fault string) bool { return !slices.Contains(d.excused, fault) }) {
		return Edit{}, false
	}
	// Adding a parent may already have added this field in the same way.
	patch := marshal(mergePatch(d.sample, edited))
	if wasAccepted, wasTried := d.patches[string(patch)]; wasTried {
		if wasAccepted {
			d.covered[f] = true
		}
		return Edit{}, false
	}
	d.patches[string(patch)] = false
	return Edit{f.path.String(), c.text(f.path, d.isSecret), patch, marshal(mergePatch(edited, d.sample)), c.value != nil && f.countsAtOnce()}, true
}

// mergePatch returns the patch that turns from into to.
func mergePatch(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range from {
		if _, stays := to[key]; !stays {
			patch[key] = nil
		}
	}
	for key, value := range to {
		before, wasMap := from[key].(map[string]any)
		after, isMap := value.(map[string]any)
		switch {
		case reflect.DeepEqual(from[key], value):
		case wasMap && isMap:
			patch[key] = mergePatch(before, after)
		default:
			patch[key] = value
		}
	}
	return patch
}

// Sample returns an object of the CRD's kind in the given version, with what its schema requires.
// It lacks any field whose value cannot be made up, such as an address.
func Sample(crd *unstructured.Unstructured, version, name string) *unstructured.Unstructured {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	fields := map[string]any{"apiVersion": group + "/" + version, "kind": kind, "metadata": map[string]any{"name": name}}
	root := schemaOf(fields, crd)
	for _, key := range append(root.needs(""), "spec") {
		if s := root.properties[key]; s != nil && !isReserved(key) {
			if values := append(s.values(nil), s.candidates(nil)...); len(values) > 0 {
				fields[key] = values[0]
			}
		}
	}
	return &unstructured.Unstructured{Object: normalize(fields).(map[string]any)}
}
