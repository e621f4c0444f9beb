package scaffold

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/racelab/racelab/internal/explore/vary"
	"github.com/racelab/racelab/internal/input/manifests"
)

// sample is objects that are applied together.
type sample struct {
	// file is where they were found, or empty if they are made up. Unless isWhole is set, the config has a copy.
	file    string
	isWhole bool
	objects []manifests.Object
	// subjects are those that the operator is for.
	subjects []manifests.Object
}

// source is what follows "apply:".
func (s *sample) source() string {
	if s.isWhole {
		return strconv.Quote(s.file)
	}
	return s.copy()
}

// copy is the objects in one line.
func (s *sample) copy() string {
	var texts []string
	for _, o := range s.objects {
		text, _ := json.Marshal(o.Object) // It was read from JSON.
		texts = append(texts, string(text))
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func (s *sample) String() string {
	if s.file == "" {
		return "the made-up " + s.objects[0].String()
	}
	return "the " + slices.Concat(s.subjects, s.objects)[0].String() + " of " + s.file
}

// findSamples reads all that the project's server would take for objects.
func (p *project) findSamples() (samples []*sample) {
	isSubject := p.subjectRule()
	for _, found := range p.findSnippets() {
		objects, err := manifests.Parse(found.file, []byte(found.text))
		if err != nil || len(objects) == 0 || slices.ContainsFunc(objects, p.isUnfit) {
			continue
		}
		s := &sample{file: found.file, isWhole: found.isWhole, objects: objects}
		for _, o := range objects {
			if addSelector(o) {
				s.isWhole = false
			}
			if o.GetName() == "" { // Later steps need one.
				o.SetName(o.GetGenerateName() + "sample")
				o.SetGenerateName("")
				s.isWhole = false
			}
			if isSubject(o, found.file) && !p.isStub(o) {
				s.subjects = append(s.subjects, o)
			}
		}
		if len(s.subjects) > 0 || !slices.ContainsFunc(objects, p.isStub) {
			samples = append(samples, s)
		}
	}
	return samples
}

// subjectRule tells what the operator acts on. Without a CRD, that is whatever has a label or an
// annotation that its source names, and else what the project gives as an example.
func (p *project) subjectRule() func(o manifests.Object, file string) bool {
	if hasCRDs(p.objects) {
		return func(o manifests.Object, _ string) bool { return p.crdOf(o) != nil }
	}
	var literals map[string]bool
	if main := p.programs[0].main; main != "" {
		literals = p.code.literals(p.code.closure(main)...)
	}
	return func(o manifests.Object, file string) bool {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(o.GetAnnotations())), maps.Keys(o.GetLabels()))
		return areaOf(file) <= inExamples || slices.ContainsFunc(keys, func(key string) bool { return literals[key] && isOwnKey(key) })
	}
}

// isOwnKey reports whether a label or an annotation belongs to some project, and is no common one.
func isOwnKey(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	return hasDomain && !slices.Contains([]string{"kubernetes.io", "app.kubernetes.io", "helm.sh"}, domain)
}

func isBuiltIn(o manifests.Object) bool {
	return o.IsCRD() || scheme.Scheme.Recognizes(o.GroupVersionKind())
}

// crdOf returns the version of a CRD that serves o, or nil.
func (p *project) crdOf(o manifests.Object) map[string]any {
	kind := o.GroupVersionKind()
	for _, crd := range p.objects {
		if !crd.IsCRD() {
			continue
		}
		stored, _ := crd.Stored()
		field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, version := range versions {
			if fields, _ := version.(map[string]any); stored.GroupKind() == kind.GroupKind() && fields["name"] == kind.Version && fields["served"] != false {
				return fields
			}
		}
	}
	return nil
}

// placeholder matches a value that the reader is to replace.
var placeholder = regexp.MustCompile(`^(<[^<>\n]+>|\.\.\.|…|\$\{\w+\}|\$[A-Z_]+|(?i:todo|change_?me|replace_?me))$`)

// isUnfit reports whether o cannot be applied as it is, or is a part of some installation.
func (p *project) isUnfit(o manifests.Object) bool {
	if o.IsCRD() || o.HasWebhooks() || !isBuiltIn(o) && p.crdOf(o) == nil || hasPod(o) && holds(p.objects, o) {
		return true
	}
	for key, value := range texts(o.Object) {
		isPassedOn := strings.HasPrefix(value, "$") && (key == "args" || key == "command" || key == "value")
		if placeholder.MatchString(value) && !isPassedOn {
			return true
		}
	}
	return false
}

// isStub reports whether o lacks the spec that its kind has, or has only the field that kubebuilder makes up.
func (p *project) isStub(o manifests.Object) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(p.crdOf(o), "schema", "openAPIV3Schema", "properties", "spec", "properties")
	known, _ := field.(map[string]any)
	spec, _ := o.Object["spec"].(map[string]any)
	return len(known) > 0 && (len(spec) == 0 || len(spec) == 1 && spec["foo"] != nil && known["foo"] == nil)
}

// addSelector completes a Deployment or the like from which a page has left that out, and reports whether it did.
func addSelector(o manifests.Object) bool {
	labels, _, _ := unstructured.NestedStringMap(o.Object, "spec", "template", "metadata", "labels")
	_, hasSelector, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "selector")
	return o.GetAPIVersion() == "apps/v1" && !hasSelector && len(labels) > 0 &&
		unstructured.SetNestedStringMap(o.Object, labels, "spec", "selector", "matchLabels") == nil
}

// makeSamples returns one from each CRD's schema, or without any a ConfigMap.
func (p *project) makeSamples() (samples []*sample) {
	for _, crd := range p.objects {
		if kind, isCRD := crd.Stored(); isCRD && kind.Version != "" {
			object := vary.Sample(crd.Unstructured, kind.Version, "sample") // The server tells whether it is valid.
			objects := []manifests.Object{{Unstructured: object}}
			samples = append(samples, &sample{objects: objects, subjects: objects})
		}
	}
	if samples == nil {
		s := madeUp("ConfigMap", "sample", "", nil)
		s.subjects, samples = s.objects, []*sample{s}
	}
	return samples
}

const madeUpValue = "made-up"

// madeUp returns a ConfigMap or a Secret.
func madeUp(kind, name, namespace string, keys []string) *sample {
	data := map[string]any{}
	for _, key := range keys {
		data[cmp.Or(key, "KEY")] = madeUpValue
	}
	field := "data"
	if kind == "Secret" {
		field = "stringData"
	}
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, field: data}}
	object.SetName(name)
	object.SetNamespace(namespace)
	return &sample{objects: []manifests.Object{{Unstructured: object}}}
}

// holds reports whether one of the objects has o's kind and name.
func holds(objects []manifests.Object, o manifests.Object) bool {
	return slices.ContainsFunc(objects, func(other manifests.Object) bool {
		return other.GetKind() == o.GetKind() && other.String() == o.String()
	})
}
