package manifests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// Kustomization returns the folder of the kustomization that path names, if any.
func Kustomization(path string) (dir string, ok bool) {
	if isKustomizationFile(filepath.Base(path)) {
		return filepath.Dir(path), true
	}
	return path, slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	})
}

// textFiles gives kustomize the encodings and the limits of yamlfile.
type textFiles struct{ filesys.FileSystem }

func (t textFiles) ReadFile(path string) ([]byte, error) {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, err
	}
	// Other mistakes are for kustomize to judge: the file may be a ConfigMap's content.
	if _, err := yamlfile.ParseManifest(path, data); errors.Is(err, yamlfile.ErrLimit) {
		return nil, err
	}
	if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" {
		return data, nil
	}
	return yamlfile.Text(path, data)
}

func render(dir string) ([]Object, error) {
	if charts := scanOf(dir).charts; len(charts) > 0 {
		return nil, fmt.Errorf("the kustomization %s needs the chart %s, and racelab inflates no helmCharts; get it with `helm pull`, and list it under manifests as helm: {chart: FILE}", dir, charts)
	}
	return build(dir)
}

func build(dir string) ([]Object, error) {
	root, err := filepath.Abs(dir) // kustomize would clone a folder that is named github.com/a/b.
	if err != nil {
		return nil, err
	}
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(textFiles{filesys.MakeFsOnDisk()}, root)
	if err != nil {
		return nil, fmt.Errorf("render the kustomization %s: %w", dir, err)
	}
	var objects []Object
	for _, resource := range rendered.Resources() {
		var fields map[string]any
		data, err := resource.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(data, &fields)
		}
		if err != nil {
			return nil, fmt.Errorf("render the kustomization %s: %w", dir, err)
		}
		object, err := newObject(fields, yamlfile.Place{File: dir})
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
