package manifests

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

const (
	schemaFile = "values.schema.json"
	// deepestSubchart ends the search in a folder that links to itself.
	deepestSubchart = 8
)

// remoteSchemas returns what helm would fetch to check the values of a chart, a folder
// or an archive, and of its subcharts. What it cannot read, it leaves for helm to report.
func remoteSchemas(chart string) (remotes Remotes) {
	remotes.addChart(chart, 0)
	return remotes
}

func (r *Remotes) addChart(path string, depth int) {
	if info, err := os.Stat(path); err != nil || depth > deepestSubchart {
		return
	} else if !info.IsDir() {
		r.addFile(path, depth)
		return
	}
	r.addFile(filepath.Join(path, schemaFile), depth)
	subcharts, _ := os.ReadDir(filepath.Join(path, "charts"))
	for _, subchart := range subcharts {
		r.addChart(filepath.Join(path, "charts", subchart.Name()), depth+1)
	}
}

func (r *Remotes) addFile(path string, depth int) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		r.addContent(path, file, depth)
	}
}

func (r *Remotes) addContent(path string, content io.Reader, depth int) {
	if filepath.Base(path) == schemaFile {
		var schema any
		_ = json.NewDecoder(io.LimitReader(content, yamlfile.MaxBytes)).Decode(&schema)
		r.addReferences(path, schema, "")
		return
	}
	if !archiveEnding.MatchString(path) || depth > deepestSubchart {
		return
	}
	unzipped, err := gzip.NewReader(content)
	if err != nil {
		return
	}
	archive := tar.NewReader(unzipped)
	for entry, err := archive.Next(); err == nil; entry, err = archive.Next() {
		r.addContent(path+"/"+entry.Name, archive, depth+1)
	}
}

// builtInSchema matches the drafts of JSON Schema, which helm has.
var builtInSchema = regexp.MustCompile(`^https?://json-schema\.org/`)

// addReferences takes base, the nearest $id that is a URL, for the start of a relative reference.
func (r *Remotes) addReferences(file string, schema any, base string) {
	switch node := schema.(type) {
	case []any:
		for _, item := range node {
			r.addReferences(file, item, base)
		}
	case map[string]any:
		if id, _ := node["$id"].(string); isURL(id) {
			base, _, _ = strings.Cut(id, "#")
		}
		for _, key := range slices.Sorted(maps.Keys(node)) {
			reference, isText := node[key].(string)
			if !isText || !slices.Contains([]string{"$ref", "$dynamicRef", "$schema"}, key) {
				r.addReferences(file, node[key], base)
				continue
			}
			address, _, _ := strings.Cut(reference, "#")
			if address != "" && !isURL(address) && base != "" {
				address = base[:strings.LastIndex(base, "/")+1] + address
			}
			if isURL(address) && address != base && !builtInSchema.MatchString(address) {
				r.add(Remote{address, file})
			}
		}
	}
}
