package config

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Sources are the entries under "manifests".
type Sources []source

// source has either objects, or a chart that is yet to be rendered.
type source struct {
	objects plan.Objects
	// Chart is a Helm chart, rendered by `helm template` with its CRDs.
	Chart *manifests.Chart `yaml:"helm"`
}

// DecodeYAML reads one source, or a list of them.
func (s *Sources) DecodeYAML(n yamlfile.Node) (err error) {
	if n.IsList() {
		for _, item := range n.Items() {
			if err := s.DecodeYAML(item); err != nil {
				return err
			}
		}
		return nil
	}
	var next source
	_, isChart := n.Field("helm")
	if _, isObject := n.Field("kind"); isChart && !isObject {
		err = n.DecodeFields(&next)
	} else {
		err = n.Decode(&next.objects)
	}
	if next.Chart != nil || len(next.objects) > 0 {
		*s = append(*s, next)
	}
	return err
}

// render installs a chart that names no namespace in the given one, or for "" in that of each run.
func (s Sources) render(ctx context.Context, helm *manifests.Helm, namespace string) (all []manifests.Object, err error) {
	for _, source := range s {
		objects := source.objects
		if chart := source.Chart; chart != nil {
			if err := checkValues(*chart); err != nil {
				return nil, chart.Place.Errorf("%w", err)
			}
			placed := *chart
			placed.Namespace = cmp.Or(chart.Namespace, namespace)
			if objects, err = helm.Render(ctx, placed, all...); err != nil {
				return nil, chart.Place.Errorf("%w", err)
			} else if len(objects) == 0 {
				return nil, chart.Place.Errorf("with these values, the chart has no Kubernetes objects")
			}
		}
		all = append(all, objects...)
	}
	return all, nil
}

// manifestPaths returns the files and folders that a config names for their objects,
// and reads none of them. It leaves mistakes for decode to report.
func manifestPaths(path string, data []byte) (paths []string) {
	var walk func(n yamlfile.Node, namesObjects bool)
	walk = func(n yamlfile.Node, namesObjects bool) {
		items := n.Items()
		for i, item := range items {
			if n.IsList() {
				walk(item, namesObjects)
			} else if i%2 == 1 && !namesObjects {
				walk(item, items[i-1].Value == "manifests" || items[i-1].Value == "apply")
			}
		}
		if namesObjects && n.IsText() {
			if resolved, err := n.Place().Resolve(n.Value); err == nil {
				paths = append(paths, resolved)
			}
		}
	}
	if document, err := plan.OneDocument(path, data); err == nil {
		walk(document, false)
	}
	return paths
}

// checkValues refuses values that helm would run out of memory on. It leaves other mistakes to helm.
func checkValues(chart manifests.Chart) error {
	paths := []string{filepath.Join(string(chart.Path), "values.yaml")}
	for _, path := range chart.Values {
		paths = append(paths, string(path))
	}
	for _, path := range paths {
		if err := yamlfile.CheckLimits(path); errors.Is(err, yamlfile.ErrLimit) {
			return err
		}
	}
	return nil
}
