package plan

import (
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Objects are given as files, folders, kustomizations or inline.
type Objects []manifests.Object

// DecodeYAML reads one source, or a list of them.
func (o *Objects) DecodeYAML(n yamlfile.Node) error {
	var more []manifests.Object
	var err error
	switch {
	case n.IsList():
		for _, item := range n.Items() {
			if err := o.DecodeYAML(item); err != nil {
				return err
			}
		}
	case n.IsText():
		path, err := n.Place().Resolve(n.Value)
		if err != nil {
			return err
		}
		if more, err = manifests.Load(path); err != nil {
			return n.Place().Errorf("%w", err)
		} else if len(more) == 0 {
			return n.Place().Errorf("%s holds no Kubernetes objects", n.Value)
		}
	case len(n.Content) > 0:
		more, err = manifests.FromNode(n)
	}
	*o = append(*o, more...)
	return err
}

// JSON is a value that goes to the API server as it is.
type JSON struct{ Value any }

// DecodeYAML converts the value.
func (j *JSON) DecodeYAML(n yamlfile.Node) error {
	data, err := n.JSON()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &j.Value); err != nil {
		return n.Place().Errorf("%w", err)
	}
	return nil
}

// MarshalYAML writes the value alone.
func (j JSON) MarshalYAML() (any, error) { return j.Value, nil }
