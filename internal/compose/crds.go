package compose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"
)

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// installCRDs applies each operator's crd.yaml, and waits until its kind is served.
func (s *Stack) installCRDs(ctx context.Context, config *rest.Config) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	config.Timeout = healthTimeout
	for _, operator := range []string{"offload", "scale"} {
		path := filepath.Join(s.Checkout, operatorsModule, operator, "crd.yaml")
		if err := installCRD(ctx, config, path); err != nil {
			return fmt.Errorf("install %s: %w", path, err)
		}
	}
	return nil
}

func installCRD(ctx context.Context, config *rest.Config, path string) error {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	if _, err := objects.Resource(definitions).Apply(ctx, crd.GetName(), &crd, metav1.ApplyOptions{FieldManager: "racelab", Force: true}); err != nil {
		return err
	}
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return awaitServed(ctx, config, schema.GroupKind{Group: group, Kind: kind})
}

func awaitServed(ctx context.Context, config *rest.Config, kind schema.GroupKind) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	var last error
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		var groups []*restmapper.APIGroupResources
		groups, last = restmapper.GetAPIGroupResources(client)
		if last == nil {
			_, last = restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(kind)
		}
		return last == nil, nil
	})
	return errors.Join(err, last)
}
