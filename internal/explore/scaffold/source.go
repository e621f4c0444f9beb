package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/internal/input/manifests"
)

// source is what a project installs, or a part of that.
type source struct {
	// path is relative to the project. entry is what the config lists for it.
	path, entry string
	objects     []manifests.Object
}

func (s source) hasCRDs() bool { return slices.ContainsFunc(s.objects, manifests.Object.IsCRD) }

func (s source) hasPods() bool {
	return slices.ContainsFunc(s.objects, func(o manifests.Object) bool { _, ok := o.Pod(); return ok })
}

const kubebuilderDefault = "config/default"

// readManifests takes kubebuilder's kustomization, else a chart, else another
// installation, else the CRDs alone.
func (p *project) readManifests(ctx context.Context) error {
	sources := []source{p.readFolder(kubebuilderDefault)}
	if !sources[0].hasCRDs() {
		charts, err := p.readCharts(ctx)
		if err != nil {
			return err
		}
		sources = append(sources, charts...)
	}
	if !slices.ContainsFunc(sources, source.hasPods) {
		sources = append(sources, p.readInstallation(ctx))
	}
	// Of several that would do, the first that has both the program and its kinds.
	at := slices.IndexFunc(sources, func(s source) bool { return s.hasPods() && s.hasCRDs() })
	if at < 0 {
		at = slices.IndexFunc(sources, source.hasPods)
	}
	if at >= 0 {
		p.use(sources[at])
	}
	for _, s := range sources {
		if s.hasCRDs() && !s.hasPods() && !slices.ContainsFunc(p.objects, manifests.Object.IsCRD) {
			p.use(s)
		} else if len(s.objects) > 0 && !slices.Contains(p.entries, s.entry) {
			p.warn("%s was passed over; if the operator needs it, add %s to manifests", s.path, s.entry)
		}
	}
	for _, folder := range []string{"config/crd", "config/crd/bases", "deploy/crds", "crds"} {
		if slices.ContainsFunc(p.objects, manifests.Object.IsCRD) {
			break
		} else if s := p.readFolder(folder); s.hasCRDs() {
			p.use(s)
		}
	}
	if p.objects == nil {
		return fmt.Errorf("found no CRD under %s, and no chart or manifest with a Deployment; run this in the project's root, after `make manifests`%s",
			filepath.Join(p.dir, "config"), strings.Join(slices.Insert(p.warnings, 0, ""), "\n"))
	}
	return nil
}

func (p *project) use(s source) {
	p.source = strings.TrimPrefix(p.source+" or "+s.path, " or ")
	p.entries, p.objects = append(p.entries, s.entry), append(p.objects, s.objects...)
}

// load reads a path in the project, and reaches the network only if it may.
func (p *project) load(path string) ([]manifests.Object, error) {
	path = filepath.Join(p.dir, path)
	remotes := manifests.RemotesOf(path)
	if p.fetch != nil {
		remotes.Announce(p.fetch.Progress)
	} else if len(remotes) > 0 {
		return nil, remotes.Lacking()
	}
	return manifests.Load(path)
}

func (p *project) readFolder(path string) source {
	objects, err := p.load(path)
	if _, missing := os.Stat(filepath.Join(p.dir, path)); err != nil && missing == nil {
		p.warn("%s was passed over: %v", path, err)
	}
	return source{path, path, objects}
}

// readInstallation returns the first kustomization or file in the usual places that
// has a program and its kinds, or else the first folder that has.
func (p *project) readInstallation(ctx context.Context) source {
	var paths []string
	folders := []string{"manifests", "deploy", "install", "dist", "kustomize", "config"}
	for _, folder := range folders {
		entries, _ := os.ReadDir(filepath.Join(p.dir, folder))
		for _, entry := range entries {
			path := folder + "/" + entry.Name()
			_, isKustomization := manifests.Kustomization(filepath.Join(p.dir, path))
			if isKustomization || slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
				paths = append(paths, path)
			}
		}
	}
	installs := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.Contains(filepath.Base(path), "install") })
	for _, path := range slices.Concat([]string{"install.yaml", "bundle.yaml"}, installs, paths, folders) {
		if ctx.Err() != nil {
			break
		} else if path == kubebuilderDefault { // It has been read, and perhaps fetched.
			continue
		}
		objects, err := p.load(path)
		if errors.Is(err, manifests.ErrOffline) { // Most other errors tell that it is no installation.
			p.warn("%s was passed over: %v", path, err)
		}
		if s := (source{path, quote(path), objects}); s.hasPods() && s.hasCRDs() {
			return s
		}
	}
	return source{}
}

func (p *project) readCharts(ctx context.Context) (charts []source, err error) {
	for _, path := range p.findCharts() {
		dir, err := filepath.Abs(filepath.Join(p.dir, path))
		if err != nil {
			return nil, err
		}
		chart, set := manifests.Chart{Path: manifests.LocalPath(dir), Set: map[string]string{}}, ""
		objects, err := p.helm.Render(ctx, chart)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			p.warn("%s was passed over: %v", path, err)
			continue
		}
		for _, key := range crdSwitches(dir) {
			if (source{objects: objects}).hasCRDs() {
				break
			}
			chart.Set = map[string]string{key: "true"}
			if with, err := p.helm.Render(ctx, chart); err == nil && (source{objects: with}).hasCRDs() {
				objects, set = with, fmt.Sprintf(", set: {%s: true}", quote(key))
			}
		}
		charts = append(charts, source{path, fmt.Sprintf("{helm: {chart: %s%s}}", quote(path), set), objects})
	}
	return charts, nil
}

// findCharts lists the project's own charts, the nearest first.
func (p *project) findCharts() (charts []string) {
	const deepest = 4
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil // A folder that cannot be read has no chart to offer.
		}
		isOthers := slices.Contains([]string{"vendor", "node_modules", "third_party", "testdata", "test", "tests", "examples"}, entry.Name())
		if path != "." && (isOthers || entry.Name()[0] == '.') || strings.Count(path, "/") >= deepest {
			return fs.SkipDir
		}
		if _, err := os.Stat(filepath.Join(p.dir, path, "Chart.yaml")); err == nil {
			charts = append(charts, path)
			return fs.SkipDir
		}
		return nil
	})
	slices.SortStableFunc(charts, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return charts
}

var namesCRDs = regexp.MustCompile(`(?i)crd|customresource`)

// crdSwitches returns the chart's values that are false and speak of CRDs.
func crdSwitches(dir string) (keys []string) {
	var values map[string]any
	data, _ := os.ReadFile(filepath.Join(dir, "values.yaml"))
	_ = yaml.Unmarshal(data, &values) // Helm has read it, if it is there.
	var walk func(prefix string, values map[string]any)
	walk = func(prefix string, values map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if more, ok := values[key].(map[string]any); ok {
				walk(prefix+key+".", more)
			} else if values[key] == false && namesCRDs.MatchString(prefix+key) {
				keys = append(keys, prefix+key)
			}
		}
	}
	walk("", values)
	return keys
}
