package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/racelab/racelab/internal/explore/vary"
	"github.com/racelab/racelab/internal/input/manifests"
)

// samplesDir returns the first of the usual folders that has a manifest.
func (p *project) samplesDir() string {
	usual := []string{"config/samples", "samples", "examples", "example", "deploy/samples", "deploy/examples"}
	return usual[max(0, slices.IndexFunc(usual, func(dir string) bool {
		files, _ := manifests.Files(filepath.Join(p.dir, dir))
		return len(files) > 0
	}))]
}

// sample is a file of objects, or one made-up object.
type sample struct {
	// source is what follows "apply:".
	source  string
	objects []manifests.Object
	// kind is that of its first object of the project's own kinds, if any.
	kind string
	// custom are the objects of those kinds that have a name.
	custom []manifests.Object
}

func (p *project) readSamples() ([]*sample, error) {
	samplesDir := p.samplesDir()
	dir := filepath.Join(p.dir, samplesDir)
	files, err := manifests.Files(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, _ := os.ReadDir(dir)
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	if folders != nil {
		p.warn("the folders in %s were passed over (%s); add workloads that apply what they hold", samplesDir, strings.Join(folders, ", "))
	}
	var samples []*sample
	for _, file := range files {
		name := samplesDir + "/" + filepath.Base(file)
		objects, err := manifests.Load(file)
		if at := slices.IndexFunc(objects, func(o manifests.Object) bool { return !p.isServed(o) }); err != nil {
			p.warn("%s was passed over: %v", name, err)
		} else if at >= 0 {
			p.warn("%s was passed over: no CRD in %s defines its %s; add that to manifests, and the file to a workload", name, p.source, objects[at])
		} else if len(objects) > 0 {
			samples = append(samples, p.newSample(name, objects))
		}
	}
	if !slices.ContainsFunc(p.objects, manifests.Object.IsCRD) {
		return p.withoutCRDs(samples), nil
	}
	if !slices.ContainsFunc(samples, (*sample).isMain) {
		p.warn("found no sample of the project's kinds in %s, so one was made up from each schema; give its fields real values", samplesDir)
		samples = append(samples, p.makeSamples()...)
	}
	return samples, nil
}

// withoutCRDs is for a controller of built-in kinds, for which every sample is one of its own.
func (p *project) withoutCRDs(samples []*sample) []*sample {
	for _, s := range samples {
		s.kind, s.custom = s.objects[0].GetKind(), slices.DeleteFunc(slices.Clone(s.objects), func(o manifests.Object) bool { return o.GetName() == "" })
	}
	if len(samples) > 0 {
		return samples
	}
	p.warn("found no CRD and no sample, so the workload only applies a ConfigMap; make it apply what the operator acts on")
	const text = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sample"}}`
	objects, _ := manifests.Parse("", []byte(text)) // It is valid.
	return append(samples, &sample{text, objects, "ConfigMap", objects})
}

func (p *project) newSample(name string, objects []manifests.Object) *sample {
	s := &sample{source: strconv.Quote(name), objects: objects}
	for _, o := range objects {
		if !p.defines(o) {
			continue
		}
		if s.kind = cmp.Or(s.kind, o.GetKind()); o.GetName() != "" {
			s.custom = append(s.custom, o)
		}
	}
	return s
}

// isMain reports whether the sample can be the subject of a workload.
func (s *sample) isMain() bool { return s.kind != "" }

// nameWhatItLacks is for a sample that is used.
func (p *project) nameWhatItLacks(s *sample) {
	name, err := strconv.Unquote(s.source)
	if err != nil { // It is made up.
		return
	}
	for _, o := range s.objects {
		if spec, ok := o.Object["spec"].(map[string]any); o.GetName() == "" {
			p.warn("the %s in %s has only a generateName, so no step can vary or delete it; give it a name", o.GetKind(), name)
		} else if ok && len(spec) == 0 && p.defines(o) {
			p.warn("%s has an empty spec, so the operator may have nothing to do; fill it in", name)
		}
	}
}

func (p *project) makeSamples() []*sample {
	var samples []*sample
	for _, crd := range p.objects {
		kind, isCRD := crd.Stored()
		if !isCRD || kind.Version == "" {
			continue
		}
		object, valid := vary.Sample(crd.Unstructured, kind.Version, "sample")
		if !valid {
			p.warn("the made-up %s lacks a value that its schema asks for; add it, or remove the workload", kind.Kind)
		}
		if text, err := object.MarshalJSON(); err == nil {
			objects := []manifests.Object{{Unstructured: object}}
			samples = append(samples, &sample{strings.TrimSpace(string(text)), objects, kind.Kind, objects})
		}
	}
	return samples
}

func (p *project) defines(o manifests.Object) bool {
	return slices.ContainsFunc(p.objects, func(crd manifests.Object) bool {
		kind, isCRD := crd.Stored()
		return isCRD && kind.GroupKind() == o.GroupVersionKind().GroupKind()
	})
}

func (p *project) isServed(o manifests.Object) bool {
	return p.defines(o) || o.IsCRD() || scheme.Scheme.IsGroupRegistered(o.GroupVersionKind().Group)
}

// uses reports whether an object of s refers to one of other's that s does not hold itself.
func (s *sample) uses(other *sample) bool {
	return slices.ContainsFunc(other.objects, func(used manifests.Object) bool {
		holds := slices.ContainsFunc(s.objects, func(o manifests.Object) bool { return o.String() == used.String() })
		return !holds && slices.ContainsFunc(s.objects, func(o manifests.Object) bool { return refersTo(o, used) })
	})
}

// overlaps reports whether two samples are alternatives for one object.
func (s *sample) overlaps(other *sample) bool {
	return slices.ContainsFunc(s.objects, func(a manifests.Object) bool {
		return slices.ContainsFunc(other.objects, func(b manifests.Object) bool { return a.String() == b.String() })
	})
}

// refersTo reports whether o has the name of other among its values.
func refersTo(o, other manifests.Object) bool {
	name := other.GetName()
	if name == "" || o.String() == other.String() {
		return false
	}
	for key, value := range o.GetLabels() {
		if value == name && strings.Contains(key, "/") && !strings.HasPrefix(key, "app.kubernetes.io/") {
			return true
		}
	}
	for key, value := range o.Object {
		if key != "metadata" && holdsText(value, name) {
			return true
		}
	}
	return other.GetKind() == "Namespace" && o.GetNamespace() == name
}

func holdsText(value any, text string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsText(item, text) })
	case map[string]any:
		for _, child := range value {
			if holdsText(child, text) {
				return true
			}
		}
		return false
	}
	return value == text
}
