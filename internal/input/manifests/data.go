package manifests

import (
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Data returns the decoded entries of the last ConfigMap or Secret of that name.
func Data(objects []Object, kind, name string) (map[string]string, error) {
	var names []string
	for _, o := range slices.Backward(objects) {
		if o.GetKind() == kind && o.GetName() == name {
			return o.data()
		} else if o.GetKind() == kind {
			names = append(names, o.GetName())
		}
	}
	if names == nil {
		return nil, fmt.Errorf("the manifests have no %s %q", kind, name)
	}
	return nil, fmt.Errorf("the manifests have no %s %q; %s", kind, name, yamlfile.Suggest(name, names))
}

func (o Object) data() (map[string]string, error) {
	encoded, plain := "binaryData", "data"
	if o.GetKind() == "Secret" {
		encoded, plain = "data", "stringData"
	}
	data := map[string]string{}
	for _, field := range []string{encoded, plain} {
		held, _, _ := unstructured.NestedFieldNoCopy(o.Object, field)
		entries, _ := held.(map[string]any)
		for key, value := range entries {
			text, isText := value.(string)
			if !isText && value != nil {
				return nil, fmt.Errorf("%s.%s of the %s is not text", field, key, o)
			}
			data[key] = text
			if field == encoded {
				decoded, err := base64.StdEncoding.DecodeString(text)
				if err != nil {
					return nil, fmt.Errorf("%s.%s of the %s: %w", field, key, o, err)
				}
				data[key] = string(decoded)
			}
		}
	}
	return data, nil
}
