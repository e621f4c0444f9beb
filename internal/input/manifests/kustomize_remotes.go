package manifests

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// RemotesOf returns what a [Load] of the paths would fetch, and fetches nothing. So
// it cannot list what those refer to in turn. What it cannot read, it leaves for Load to report.
func RemotesOf(paths ...string) Remotes {
	s := scanOf(paths...)
	for _, dir := range s.pluginFolders {
		if len(s.remotes) == 0 { // Otherwise, to render it might fetch.
			configs, _ := build(dir)
			s.configs(dir, configs)
		}
	}
	return s.remotes
}

func scanOf(paths ...string) *scan {
	s := &scan{seen: map[string]bool{}}
	for _, path := range paths {
		if dir, ok := Kustomization(path); ok {
			s.kustomization(dir)
		}
	}
	return s
}

// scan follows a kustomization's references as kustomize does, which has no switch to stay offline.
type scan struct {
	remotes Remotes
	// charts are those under helmCharts, which kustomize is not allowed to inflate.
	charts Remotes
	seen   map[string]bool
	// pluginFolders render the configs of plugins. Each comes after those that it uses.
	pluginFolders []string
}

func (s *scan) kustomization(dir string) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || s.seen[resolved] {
		return
	}
	s.seen[resolved] = true
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(resolved, name)
		var k types.Kustomization
		if data, err := (textFiles{}).ReadFile(file); err != nil || k.Unmarshal(data) != nil {
			continue
		}
		k.FixKustomization()
		for _, path := range slices.Concat(k.Resources, k.Components) {
			s.root(file, path)
		}
		for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
			s.plugins(file, entry)
		}
		s.files(file, filesOf(k))
		for _, chart := range k.HelmCharts {
			s.charts.add(Remote{strings.TrimPrefix(chart.Repo+"/"+chart.Name, "/"), file})
		}
	}
}

// filesOf lists the references that can only be files.
func filesOf(k types.Kustomization) []string {
	paths := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Users' files have the old fields.
		paths = append(paths, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // The same.
		paths = append(paths, string(patch))
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		paths = append(paths, sourcesOf(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		paths = append(paths, sourcesOf(generator.KvPairSources)...)
	}
	return paths
}

func sourcesOf(generator types.KvPairSources) []string {
	paths := slices.Clone(generator.EnvSources)
	for _, source := range generator.FileSources {
		if _, path, hasKey := strings.Cut(source, "="); hasKey {
			source = path
		}
		paths = append(paths, source)
	}
	return paths
}

func isURL(path string) bool {
	address, err := url.Parse(path)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

func (s *scan) files(file string, paths []string) {
	for _, path := range paths {
		if isURL(path) {
			s.remotes.add(Remote{path, file})
		}
	}
}

// repository matches what kustomize hands to git. Even a file:// one may have submodules.
var repository = regexp.MustCompile(`(?i)^(git::)?((ssh|https?|file)://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:].*(/|\.git))`)

// root follows a reference to a file, a folder or a repository.
func (s *scan) root(file, path string) {
	if isURL(path) || repository.MatchString(path) && !isManifest(filepath.Join(filepath.Dir(file), path)) {
		s.remotes.add(Remote{path, file})
	} else {
		s.kustomization(filepath.Join(filepath.Dir(file), path))
	}
}

func isManifest(path string) bool {
	_, err := loadFile(path)
	return err == nil
}

// plugins follows an entry that gives the configs of generators or transformers: in
// place, in a file, or as what a kustomization renders.
func (s *scan) plugins(file, entry string) {
	configs, err := Parse(file, []byte(entry))
	if err != nil {
		path := entry
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(file), entry)
		}
		s.root(file, entry)
		if _, isFolder := Kustomization(path); !isFolder {
			configs, _ = loadFile(path)
		} else {
			s.pluginFolders = append(s.pluginFolders, path)
		}
	}
	s.configs(file, configs)
}

func (s *scan) configs(file string, configs []Object) {
	for _, o := range configs {
		var fields struct {
			types.KvPairSources
			Path, TargetFilePath string
			Paths                []string
			Replacements         []struct{ Path string }
		}
		data, _ := o.MarshalJSON() // It was read from JSON.
		_ = yaml.Unmarshal(data, &fields)
		paths := slices.Concat(sourcesOf(fields.KvPairSources), fields.Paths, []string{fields.Path, fields.TargetFilePath})
		for _, replacement := range fields.Replacements {
			paths = append(paths, replacement.Path)
		}
		s.files(file, paths)
	}
}
