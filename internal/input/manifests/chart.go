package manifests

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Chart is a Helm chart on this machine, and how to install it.
type Chart struct {
	Place yamlfile.Place
	// Path is a folder or a `.tgz`. racelab fetches no chart.
	//
	// It is absolute, so helm cannot take it for a repository's chart.
	Path LocalPath `yaml:"chart"`
	// Values are files of values.
	Values []LocalPath `yaml:"values"`
	// Set is single values, as for `--set`.
	Set map[string]string `yaml:"set"`
	// Release is the release's name (the chart's).
	Release string `yaml:"release"`
	// Namespace is where it is installed (the run's, or `racelab-system` with `deployment`).
	Namespace string `yaml:"namespace"`
}

// LocalPath is the absolute path of something that exists.
type LocalPath string

// DecodeYAML reads a path that is relative to its file.
func (p *LocalPath) DecodeYAML(n yamlfile.Node) error {
	var written string
	if err := n.Decode(&written); err != nil {
		return err
	}
	if strings.Contains(written, "://") {
		return n.Place().Errorf("racelab fetches no chart and no values; get them with `helm pull`, and name the file")
	}
	path, err := n.Place().Resolve(written)
	*p = LocalPath(path)
	return err
}

// DecodeYAML also accepts the path alone, and finds what is wrong without helm.
func (c *Chart) DecodeYAML(n yamlfile.Node) (err error) {
	c.Place = n.Place()
	if n.IsText() {
		err = n.Decode(&c.Path)
	} else {
		err = n.DecodeFields(c)
	}
	if err != nil {
		return err
	} else if c.Path == "" {
		return c.Place.Errorf("helm needs a chart, as in helm: {chart: charts/manager}")
	}
	if _, err := c.name(); err != nil {
		return c.Place.Errorf("%w", err)
	}
	return nil
}

var archiveEnding = regexp.MustCompile(`(-v?\d+\.\d+\.\d+.*)?\.(tgz|tar\.gz)$`)

func (c Chart) name() (string, error) {
	path := string(c.Path)
	if archiveEnding.MatchString(path) {
		return archiveEnding.ReplaceAllString(filepath.Base(path), ""), nil
	}
	var about struct{ Name string }
	data, err := yamlfile.ReadFile(filepath.Join(path, "Chart.yaml"), yamlfile.MaxBytes)
	if err == nil {
		err = yaml.Unmarshal(data, &about)
	}
	if err != nil {
		return "", fmt.Errorf("%s is no chart: %w", filepath.Base(path), err)
	}
	return asReleaseName(about.Name), nil
}

func asReleaseName(chart string) string { return strings.ReplaceAll(strings.ToLower(chart), "_", "-") }
