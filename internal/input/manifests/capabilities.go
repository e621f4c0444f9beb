package manifests

import (
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

var stableVersion = regexp.MustCompile(`^v\d+$`)

// capabilities lists what a lab's API server serves once it has the objects, as a chart asks for it:
// each GROUP/VERSION, and each GROUP/VERSION/KIND. Of its own kinds, it serves the stable ones.
func capabilities(installed []Object) []string {
	served := map[string]bool{}
	add := func(kind schema.GroupVersionKind) {
		version := kind.GroupVersion().String()
		served[version], served[version+"/"+kind.Kind] = true, true
	}
	add(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	add(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind) // It has just listed the kind.
		if _, isResource := object.(metav1.Object); isResource && stableVersion.MatchString(kind.Version) {
			add(kind)
		}
	}
	for _, o := range installed {
		kind, isCRD := o.Stored()
		if !isCRD {
			continue
		}
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, version := range versions {
			if fields, _ := version.(map[string]any); fields["served"] == true {
				kind.Version, _ = fields["name"].(string)
				add(kind)
			}
		}
	}
	return slices.Sorted(maps.Keys(served))
}
