package config

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// PodCertDir is where kubebuilder mounts the webhooks' certificate.
const PodCertDir = "/tmp/k8s-webhook-server/serving-certs"

// File is a file or a folder that a pod would have mounted. With no source, it is an empty folder.
type File struct {
	Place yamlfile.Place
	// Path is its place. A container, or a program with `deployment`, finds it at that very path too.
	Path string `yaml:"path"`
	// ConfigMap names one among the manifests, with a file for each key.
	ConfigMap string `yaml:"configMap"`
	// Secret is the same for a Secret.
	Secret string `yaml:"secret"`
	// Key picks one key as the file.
	Key string `yaml:"key"`
	// Text is the content instead.
	Text *Text `yaml:"text"`
	// Certificate fills the folder as `${CERT_DIR}` is filled.
	Certificate bool `yaml:"certificate"`

	// Content has the text of each file, by its path.
	Content map[string]string
}

// DecodeYAML checks the keys against each other.
func (f *File) DecodeYAML(n yamlfile.Node) error {
	if err := n.DecodeFields(f); err != nil {
		return err
	}
	sources := slices.DeleteFunc([]bool{f.ConfigMap != "", f.Secret != "", f.Text != nil, f.Certificate}, func(given bool) bool { return !given })
	f.Path = path.Clean(f.Path)
	switch {
	case !path.IsAbs(f.Path) || f.Path == "/":
		return f.Place.Errorf("a file needs the absolute path that it has in a pod, such as /etc/manager")
	case len(sources) > 1:
		return f.Place.Errorf("a file takes one of configMap, secret, text and certificate")
	case f.Key != "" && f.ConfigMap+f.Secret == "":
		return f.Place.Errorf("a key needs a configMap or a secret")
	}
	return nil
}

// IsFolder reports whether Path is one.
func (f File) IsFolder() bool { return f.Key == "" && f.Text == nil }

func (c *Config) readFiles() error {
	for _, actor := range c.Actors() {
		for i := range actor.Files {
			if err := c.readFile(&actor.Files[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) readFile(f *File) error {
	kind, name := "ConfigMap", f.ConfigMap
	switch {
	case f.Certificate && !c.HasWebhooks():
		return f.Place.Errorf("the certificate is that of the webhooks, and the manifests declare none")
	case f.Text != nil:
		f.Content = map[string]string{f.Path: string(*f.Text)}
		return nil
	case f.Secret != "":
		kind, name = "Secret", f.Secret
	case name == "":
		return nil
	}
	data, err := manifests.Data(c.Manifests, kind, name)
	if err != nil {
		return f.Place.Errorf("%w", err)
	}
	if text, ok := data[f.Key]; ok && f.Key != "" {
		f.Content = map[string]string{f.Path: text}
		return nil
	} else if f.Key != "" {
		return f.Place.Errorf("the %s %s has no key %q; %s", kind, name, f.Key, yamlfile.Suggest(f.Key, slices.Sorted(maps.Keys(data))))
	}
	f.Content = map[string]string{}
	for key, text := range data {
		if strings.Contains(key, "/") || strings.Trim(key, ".") == "" {
			return f.Place.Errorf("the key %q of the %s %s is no name for a file", key, kind, name)
		}
		f.Content[path.Join(f.Path, key)] = text
	}
	return nil
}
