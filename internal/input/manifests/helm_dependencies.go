package manifests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// absentChart is the kind of the one object that stands for a dependency which only a repository has.
// Helm thus works out whether the values switch that on.
const absentChart = "Subchart"

type dependency struct{ Name, Repository string }

// lackingDependencies returns those that `helm dependency build` would put into a chart's folder.
func lackingDependencies(chart string) []dependency {
	var about struct{ Dependencies []dependency }
	data, _ := yamlfile.ReadFile(filepath.Join(chart, "Chart.yaml"), yamlfile.MaxBytes)
	_ = yaml.Unmarshal(data, &about) // Helm tells what else is wrong.
	held, _ := os.ReadDir(filepath.Join(chart, "charts"))
	return slices.DeleteFunc(about.Dependencies, func(d dependency) bool {
		return slices.ContainsFunc(held, func(entry os.DirEntry) bool {
			name, _ := Chart{Path: LocalPath(filepath.Join(chart, "charts", entry.Name()))}.name()
			return name == asReleaseName(d.Name)
		})
	})
}

// complete makes a folder that mirrors a chart by links, and has each dependency: the project's own
// if it is a file:// one, and else a stand-in. The chart itself is left as it is.
func complete(chart, mirror string, depth int) error {
	if depth > deepestSubchart {
		return fmt.Errorf("the chart %s depends on itself", chart)
	}
	subcharts := filepath.Join(mirror, "charts")
	if err := os.MkdirAll(subcharts, 0o700); err != nil {
		return err
	}
	err := errors.Join(linkAll(chart, mirror, "Chart.yaml", "charts"), linkAll(filepath.Join(chart, "charts"), subcharts))
	var absent []string
	for _, d := range lackingDependencies(chart) {
		local, isLocal := strings.CutPrefix(d.Repository, "file://")
		if !filepath.IsAbs(local) {
			local = filepath.Join(chart, local)
		}
		switch to := filepath.Join(subcharts, d.Name); {
		case filepath.Dir(to) != subcharts:
			return fmt.Errorf("%q is no name for a dependency of %s", d.Name, chart)
		case exists(to): // It is listed again, under an alias.
		case isLocal:
			err = errors.Join(err, complete(local, to, depth+1))
		default:
			absent, err = append(absent, d.Name), errors.Join(err, writeStandIn(to))
		}
	}
	return errors.Join(err, copyChartFile(chart, mirror, absent))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// linkAll does nothing if there is no folder.
func linkAll(from, to string, except ...string) (err error) {
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(except, name) {
			err = errors.Join(err, os.Symlink(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}

const standInVersion = "0.0.0"

func writeStandIn(dir string) error {
	about := fmt.Sprintf("{apiVersion: v2, name: %q, version: %s}", filepath.Base(dir), standInVersion)
	object := fmt.Sprintf("apiVersion: helm.sh/v2\nkind: %s\nmetadata: {name: {{ .Chart.Name | quote }}}\n", absentChart)
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "templates"), 0o700),
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(about), 0o600),
		os.WriteFile(filepath.Join(dir, "templates", "absent.yaml"), []byte(object), 0o600),
	)
}

// copyChartFile asks for the stand-in's version of each absent dependency, or helm would pass over its condition.
func copyChartFile(chart, mirror string, absent []string) error {
	data, err := yamlfile.ReadFile(filepath.Join(chart, "Chart.yaml"), yamlfile.MaxBytes)
	if err != nil {
		return err
	}
	var about map[string]any
	if err := yaml.Unmarshal(data, &about); err != nil {
		return fmt.Errorf("%s is no chart: %w", chart, err)
	}
	dependencies, _ := about["dependencies"].([]any)
	for _, d := range dependencies {
		fields, _ := d.(map[string]any)
		if name, _ := fields["name"].(string); slices.Contains(absent, name) {
			fields["version"] = standInVersion
		}
	}
	if data, err = yaml.Marshal(about); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(mirror, "Chart.yaml"), data, 0o600)
}

// IsAbsentChart reports whether o stands for a dependency that is switched on, and has not been fetched.
func (o Object) IsAbsentChart() bool {
	return o.GetKind() == absentChart && o.GetAPIVersion() == "helm.sh/v2"
}
