package scaffold

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/internal/input/manifests"
)

// findCharts lists the project's own charts, the nearest first, without those that they hold.
func (p *project) findCharts() (charts []string) {
	for _, file := range p.named(regexp.MustCompile(`^Chart\.yaml$`)) {
		isHeld := slices.ContainsFunc(charts, func(chart string) bool { return strings.HasPrefix(file, path.Join(chart, "charts")+"/") })
		if areaOf(file) == inProduct && !isHeld {
			charts = append(charts, path.Dir(file))
		}
	}
	return charts
}

// readChart switches on a value that installs the CRDs, if it must.
func (p *project) readChart(ctx context.Context, folder string) source {
	dir, err := filepath.Abs(p.path(folder))
	if err != nil {
		return p.passOver(folder, err)
	}
	chart, set := manifests.Chart{Path: manifests.LocalPath(dir)}, ""
	objects, err := p.helm.Render(ctx, chart)
	if err != nil {
		return p.passOver(folder, err)
	}
	for _, key := range crdSwitches(dir) {
		if hasCRDs(objects) {
			break
		}
		chart.Set = map[string]string{key: "true"}
		if with, err := p.helm.Render(ctx, chart); err == nil && hasCRDs(with) {
			objects, set = with, fmt.Sprintf(", set: {%s: true}", quote(key))
		}
	}
	return source{folder, []string{fmt.Sprintf("%schart: %s%s}}", chartEntry, quote(folder), set)}, objects}
}

// installWhereSamplesAre puts a chart into the namespace that its samples take for granted. An
// operator often reads its settings only from its own.
func (p *project) installWhereSamplesAre(candidates []*workload) {
	for i, entry := range p.entries {
		keys, isChart := strings.CutPrefix(entry, chartEntry)
		if home := homeOf(candidates, p.code.nameOf(".")); isChart && home != "" {
			p.entries[i] = fmt.Sprintf("%snamespace: %s, %s", chartEntry, quote(home), keys)
		}
	}
}

// homeOf returns the namespace of most samples, if it is named as that of an installation is.
func homeOf(candidates []*workload, project string) string {
	counts, total := map[string]int{}, 0
	for _, w := range candidates {
		if w.main.file != "" {
			counts[w.main.subjects[0].GetNamespace()]++
			total++
		}
	}
	for namespace, count := range counts {
		if 2*count > total && namespace != "" && (strings.HasSuffix(namespace, "-system") || strings.EqualFold(namespace, project)) {
			return namespace
		}
	}
	return ""
}

const chartEntry = "{helm: {"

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
