package vary

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Timers returns the edits that make a duration, a time to live or a schedule fall due within the given time.
func Timers(object, crd *unstructured.Unstructured, due time.Duration) []Edit {
	return aimed(object, crd, func(f *field) any {
		s := f.schema
		own, _ := f.value.(string)
		switch _, isNoDuration := time.ParseDuration(own); {
		case !s.isTimer() || s.isInEmbeddedType():
			return nil
		case s.kind == "integer":
			return int64(due / time.Second)
		case len(strings.Fields(own)) == 6: // The first field counts seconds.
			return "*/" + strings.TrimSuffix(due.String(), "s") + " * * * * *"
		case s.named("schedule", "cron"):
			return "@every " + due.String()
		case own == "" || isNoDuration == nil:
			return due.String()
		}
		return nil
	})
}

// Images returns the edits that put a registry before an image.
func Images(object, crd *unstructured.Unstructured, registry string) []Edit {
	return aimed(object, crd, func(f *field) any {
		own, _ := f.value.(string)
		preset, _ := f.schema.preset.(string)
		if f.schema.kind != "string" || !f.schema.named("image", "image name", "repository") || f.value == nil && len(f.path) > 2 {
			return nil
		}
		return registry + cmp.Or(own, preset, "example:1")
	})
}

// aimed returns an edit of each field for which valueFor has one that fits: the sample's own first, and shallow before deep.
func aimed(object, crd *unstructured.Unstructured, valueFor func(*field) any) (edits []Edit) {
	d := newEditor(object, crd, 0)
	fields := listFields(d.root, d.sample)
	slices.SortStableFunc(fields, func(a, b *field) int { return cmp.Or(cmp.Compare(a.origin, b.origin), len(a.path)-len(b.path)) })
	for _, f := range fields {
		if value := valueFor(f); value != nil && f.schema.fits(value) {
			if edit, ok := d.edit(f, change{value, f.value == nil}); ok {
				edits = append(edits, edit)
			}
		}
	}
	return edits
}

// isInEmbeddedType spots a field that is for Kubernetes to heed, such as the period of a probe.
func (s *schema) isInEmbeddedType() bool {
	return s.parent != nil && (s.parent.embedded != nil || s.parent.isInEmbeddedType())
}
