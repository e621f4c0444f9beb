// Package manifests reads Kubernetes objects from files, folders,
// kustomizations and Helm charts.
package manifests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Object is a Kubernetes object and where it was written.
type Object struct {
	*unstructured.Unstructured
	Place yamlfile.Place
}

// MarshalYAML writes the object alone.
func (o Object) MarshalYAML() (any, error) { return o.Object, nil }

func (o Object) String() string { return o.GetKind() + " " + o.GetName() + o.GetGenerateName() }

// Load reads a file, a kustomization, or the YAML and JSON files of a folder. It
// fetches what [RemotesOf] lists.
func Load(path string) ([]Object, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if dir, ok := Kustomization(path); ok {
		return render(dir)
	}
	if !info.IsDir() {
		return loadFile(path)
	}
	files, err := Files(path)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, file := range files {
		more, err := loadFile(file)
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

// Files lists the manifests directly in a folder, by name.
func Files(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
		if isManifest && !entry.IsDir() && name[0] != '.' && !isKustomizationFile(name) {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, err
}

func loadFile(path string) ([]Object, error) {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads the objects in data, which errors call file.
func Parse(file string, data []byte) ([]Object, error) {
	documents, err := yamlfile.ParseManifest(file, data)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, document := range documents {
		more, err := FromNode(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

// FromNode reads one object, or the items of a List.
func FromNode(n yamlfile.Node) ([]Object, error) {
	data, err := n.JSON()
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, n.Place().Errorf("%w", err)
	}
	return flatten(value, n)
}

// flatten takes the objects from value, and only their places from n.
func flatten(value any, n yamlfile.Node) ([]Object, error) {
	fields, _ := value.(map[string]any)
	kind, _ := fields["kind"].(string)
	held, hasItems := fields["items"]
	if !hasItems || !strings.HasSuffix(kind, "List") {
		object, err := newObject(fields, n.Place())
		return []Object{object}, err
	}
	items, isList := held.([]any)
	if !isList && held != nil {
		return nil, n.Place().Errorf("the items of this %s must be a list", kind)
	}
	nodes := slices.Repeat([]yamlfile.Node{n}, len(items))
	if list, ok := n.Field("items"); ok {
		copy(nodes, list.Items())
	}
	var objects []Object
	for i, item := range items {
		// The API server leaves the type out of the items of a list such as PodList.
		if object, ok := item.(map[string]any); ok && object["kind"] == nil && object["apiVersion"] == nil {
			object["kind"], object["apiVersion"] = strings.TrimSuffix(kind, "List"), fields["apiVersion"]
		}
		more, err := flatten(item, nodes[i])
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

func newObject(fields map[string]any, place yamlfile.Place) (Object, error) {
	o := Object{&unstructured.Unstructured{Object: fields}, place}
	switch {
	case o.GetAPIVersion() == "" || o.GetKind() == "":
		return o, place.Errorf("expected a Kubernetes object, with apiVersion and kind")
	case o.GetName() == "" && o.GetGenerateName() == "":
		return o, place.Errorf("this %s needs a metadata.name, as text", o.GetKind())
	}
	// A sample that kubebuilder has just made has only a comment under spec.
	if spec, ok := o.Object["spec"]; ok && spec == nil {
		o.Object["spec"] = map[string]any{}
	}
	// What `kubectl get -o yaml` adds would be refused in another cluster.
	for _, field := range []string{"resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o, nil
}
