package kubernetes

import (
	"context"
	"fmt"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

func resourceOfSource(source pod.Source) string { return strings.ToLower(source.Kind) + "s" }

// KeyOf returns the key that a pod's source has in a history.
func KeyOf(namespace string, source pod.Source) string {
	return kubewire.Key(resourceOfSource(source), namespace, source.Name)
}

// Data reads a pod's source as a kubelet does: past the gate, and whatever its account may read.
func (s *Session) Data(ctx context.Context, namespace string, source pod.Source) (data map[string]string, exists bool, err error) {
	objects := s.admin.dynamic.Resource(corev1.SchemeGroupVersion.WithResource(resourceOfSource(source))).Namespace(namespace)
	object, err := objects.Get(ctx, source.Name, metav1.GetOptions{})
	if err != nil {
		return nil, false, ignoreGone(err)
	}
	data, err = manifests.Data([]manifests.Object{{Unstructured: object}}, source.Kind, source.Name)
	return data, true, err
}

// ExpireLeases frees the Leases by which a client, which has ended and has no rival, was the leader:
// those that it took before a position. Its successor would otherwise only wait for them to run out.
func (s *Session) ExpireLeases(ctx context.Context, client string, before int) error {
	held := map[string]bool{}
	s.site.Recorder.View(func(h *history.History) {
		for _, e := range h.Events[:min(before, len(h.Events))] {
			if call := e.Call; call != nil && call.Client == client && call.Kind == model.Leases && call.Commits && call.Name != "" {
				held[kubewire.Key(model.Leases, call.Namespace, call.Name)] = true
			}
		}
	})
	for key := range held {
		_, namespace, name := splitKey(key)
		leases := s.admin.dynamic.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(namespace)
		_, err := leases.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`), metav1.PatchOptions{FieldManager: "racelab"})
		if ignoreGone(err) != nil {
			return fmt.Errorf("let the Lease %s run out: %w", name, err)
		}
	}
	return nil
}

// StartsAlone tells that an actor's start has gone beyond its namespace. What it has left in the
// shared control plane would spare the next start that work, so no further run may use it.
func (s *Session) StartsAlone() { s.pool.startsAlone.Store(true) }

// isIssued spots what the lab has made for an actor's own pod.
func isIssued(record history.Record) bool {
	o, _ := history.Decode[metav1.PartialObjectMetadata](record.Value)
	return o.Annotations[manifests.SuppliedAnnotation] != ""
}
