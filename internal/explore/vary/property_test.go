package vary

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"pgregory.net/rapid"
)

// scalars pairs schemas with a value of each.
var scalars = []string{
	`{schema: {type: boolean}, value: true}`,
	`{schema: {type: boolean, default: true}, value: true}`,
	`{schema: {type: integer}, value: 3}`,
	`{schema: {type: integer, minimum: 1, maximum: 100000}, value: 1}`,
	`{schema: {type: number, minimum: 0, maximum: 1, exclusiveMaximum: true}, value: 0.25}`,
	`{schema: {type: string}, value: text}`,
	`{schema: {type: string, enum: [A, B, C], default: B}, value: A}`,
	`{schema: {type: string, pattern: '^(a|b)[0-9]{3}$'}, value: a000}`,
	`{schema: {type: string, minLength: 12, maxLength: 12}, value: twelve-chars}`,
	`{schema: {type: string, format: date-time}, value: "2020-01-01T00:00:00Z"}`,
	`{schema: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}, value: 10%}`,
	`{schema: {type: object, x-kubernetes-preserve-unknown-fields: true}, value: {a: [1, {b: c}], d: {e: 1.5}}}`,
}

// drawField returns a schema, and a value that it accepts.
func drawField(t *rapid.T, depth int) (declared map[string]any, value any) {
	switch rapid.IntRange(0, min(3, 3*depth)).Draw(t, "form") {
	case 1:
		return drawObject(t, depth-1)
	case 2:
		items, item := drawField(t, depth-1)
		least := rapid.IntRange(0, 2).Draw(t, "minItems")
		return map[string]any{"type": "array", "items": items, "minItems": least}, []any{item, item}[:rapid.IntRange(least, 2).Draw(t, "length")]
	case 3:
		values, entry := drawField(t, depth-1)
		return map[string]any{"type": "object", "additionalProperties": values}, map[string]any{"example": entry, "a.b/c": entry}
	}
	scalar := fromYAML(rapid.SampledFrom(scalars).Draw(t, "scalar"))
	return scalar["schema"].(map[string]any), scalar["value"]
}

func drawObject(t *rapid.T, depth int) (declared map[string]any, value any) {
	properties, fields, required := map[string]any{}, map[string]any{}, []string{}
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "name", "size", "image"}), 1, 4, rapid.ID).Draw(t, "keys") {
		property, value := drawField(t, depth)
		properties[key] = property
		use := rapid.SampledFrom([]string{"missing", "set", "required"}).Draw(t, "use")
		if use != "missing" {
			fields[key] = value
		}
		if use == "required" && property["default"] == nil {
			required = append(required, key)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}, fields
}

// applied checks that an edit changes the spec alone and can be undone, and returns the new spec.
func applied(g Gomega, object *unstructured.Unstructured, edit Edit) any {
	before := marshal(object.Object)
	after, err := jsonpatch.MergePatch(before, edit.Patch)
	g.Expect(after, err).NotTo(MatchJSON(before), edit.Text)
	g.Expect(jsonpatch.MergePatch(after, edit.Undo)).To(MatchJSON(before), edit.Text)
	g.Expect(parse(edit.Patch)).To(And(HaveLen(1), HaveKey("spec")))
	return parse(after).(map[string]any)["spec"]
}

func TestEditsAreValidAndCanBeUndone(t *testing.T) {
	var total Coverage
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		declared, value := drawObject(t, 3)
		var validator spec.Schema
		g.Expect(json.Unmarshal(marshal(declared), &validator)).To(Succeed())
		app, crd, seed := appOf(value), crdOf(declared), rapid.Int64().Draw(t, "seed")
		given := marshal(app.Object)
		edits, coverage := validEdits(app, crd, seed, 0)
		g.Expect(marshal(app.Object)).To(Equal(given))
		total.Covered, total.Fields = total.Covered+coverage.Covered, total.Fields+coverage.Fields

		seen, repeating := map[string]bool{}, false
		for _, edit := range edits {
			g.Expect(validate.AgainstSchema(&validator, applied(g, app, edit), strfmt.Default)).To(Succeed(), edit.Text)
			g.Expect(string(edit.Patch)).NotTo(MatchRegexp(`[:,\[]\d{3,}`), "a large number")
			repeating = repeating || seen[edit.Path]
			g.Expect(seen[edit.Path]).To(Equal(repeating), "%s comes after a second edit of another field", edit.Text)
			seen[edit.Path] = true
		}
		again, _ := validEdits(app, crd, seed, 0)
		g.Expect(again).To(Equal(edits))
	})
	NewWithT(t).Expect(total.Covered).To(BeNumerically(">", total.Fields*8/10))
}
