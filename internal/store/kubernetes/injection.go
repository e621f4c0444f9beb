package kubernetes

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
)

// awaitInjection returns once admission adds a container to a pod. The API server takes up a new policy only after a while.
func (s *Session) awaitInjection(ctx context.Context) error {
	pods := s.admin.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(s.Namespace)
	probe := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "probe"},
		"spec": map[string]any{"containers": []any{map[string]any{"name": "probe", "image": "probe.invalid/probe:1"}}},
	}}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		admitted, err := pods.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return false, err
		}
		containers, _, err := unstructured.NestedSlice(admitted.Object, "spec", "containers")
		return len(containers) > 1, err
	})
	if err != nil {
		return fmt.Errorf("wait for the admission policy: %w", err)
	}
	return nil
}
