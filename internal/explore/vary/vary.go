// Package vary draws edits of a custom resource from its CRD's schema and its own
// values. It needs no server.
//
// The fields of the object are listed (fields.go), each proposes its changes
// (changes.go), and those that the API server or a child object would not accept
// are dropped (valid.go).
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
}

// Coverage counts fields. Those that are immutable are not among them, and an
// embedded Kubernetes type counts with the fields that can change on their own.
type Coverage struct{ Covered, Fields int }

// Edits returns at most limit edits of object, or all if limit is 0. The same seed
// gives the same edits, and a larger limit only adds to them. Each field is edited
// once before any is twice: the sample's own first, and shallow before deep.
// With a nil crd, only the sample's own fields are edited.
func Edits(object, crd *unstructured.Unstructured, seed int64, limit int) ([]Edit, Coverage) {
	sample, _ := withoutNulls(normalize(object.Object)).(map[string]any)
	root := schemaOf(sample, crd)
	fields := listFields(root, sample)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	slices.SortStableFunc(fields, func(a, b *field) int {
		return cmp.Or(cmp.Compare(a.origin, b.origin), cmp.Compare(len(a.path), len(b.path)))
	})
	d := editor{
		root: root, sample: sample, random: random, judge: newJudge(root, sample), patches: map[string]bool{}, covered: map[*field]bool{},
		changes: map[*field][]change{}, isSecret: object.GetAPIVersion() == "v1" && object.GetKind() == "Secret",
	}
	var edits []Edit
	for queue := fields; len(queue) > 0 && (limit <= 0 || len(edits) < limit); queue = queue[1:] {
		if edit, ok := d.next(queue[0]); ok {
			edits, queue = append(edits, edit), append(queue, queue[0])
		}
	}
	return edits, Coverage{len(d.covered), len(fields)}
}

// editor turns the changes of fields into edits. It works one out only when asked,
// since a CRD may have thousands.
type editor struct {
	root     *schema
	sample   map[string]any
	isSecret bool
	random   *rand.Rand
	judge    *judge
	// changes holds those not tried yet.
	changes map[*field][]change
	patches map[string]bool
	covered map[*field]bool
}

func (d *editor) next(f *field) (Edit, bool) {
	changes, started := d.changes[f]
	if !started {
		changes = f.changes(d.random)
	}
	for i, c := range changes {
		value, ok := put(d.root, d.sample, f.path, c.value)
		edited, _ := value.(map[string]any)
		if !ok || !d.judge.accepts(edited) {
			continue
		}
		d.covered[f] = true
		// Adding a parent may already have added this field in the same way.
		if patch := marshal(mergePatch(d.sample, edited)); !d.patches[string(patch)] {
			d.patches[string(patch)], d.changes[f] = true, changes[i+1:]
			return Edit{f.path.String(), c.text(f.path, d.isSecret), patch, marshal(mergePatch(edited, d.sample))}, true
		}
	}
	return Edit{}, false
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

// Sample returns an object of the CRD's kind in the given version, with what its
// schema requires. It reports whether the schema accepts the object; if not, some
// field needs a value that cannot be made up, such as an address.
func Sample(crd *unstructured.Unstructured, version, name string) (object *unstructured.Unstructured, valid bool) {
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
	return &unstructured.Unstructured{Object: normalize(fields).(map[string]any)}, newJudge(root, nil).accepts(fields)
}
