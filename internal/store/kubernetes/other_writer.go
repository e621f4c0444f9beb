package kubernetes

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/store/model"
)

// OtherWriter changes objects as a third party would. Objects go by their keys in a history.
type OtherWriter struct {
	client  client
	session *Session
}

// OtherWriter returns a client with a link and a gate of its own.
func (s *Session) OtherWriter(ctx context.Context) (OtherWriter, error) {
	gated, err := s.gated(ctx, traffic.OtherWriter)
	return OtherWriter{gated, s}, err
}

// Annotate gives the object an annotation that is no part of any state.
func (w OtherWriter) Annotate(ctx context.Context, key string) error {
	return w.patch(ctx, key, types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+model.OtherWriterKey+`":"kept"}}}`))
}

// Edit applies a JSON patch.
func (w OtherWriter) Edit(ctx context.Context, key string, operations history.Value) error {
	return w.patch(ctx, key, types.JSONPatchType, operations)
}

func (w OtherWriter) patch(ctx context.Context, key string, kind types.PatchType, body []byte) error {
	objects, err := w.client.objectsAt(key)
	if err = errors.Join(err, w.mayWrite(key)); err != nil {
		return err
	}
	_, _, name := splitKey(key)
	_, err = objects.Patch(ctx, name, kind, body, metav1.PatchOptions{FieldManager: traffic.OtherWriter})
	return err
}

// Delete deletes the object, and leaves its dependents to the collector.
func (w OtherWriter) Delete(ctx context.Context, key string) error {
	objects, err := w.client.objectsAt(key)
	if err = errors.Join(err, w.mayWrite(key)); err != nil {
		return err
	}
	_, _, name := splitKey(key)
	return objects.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (w OtherWriter) mayWrite(key string) error {
	if _, namespace, _ := splitKey(key); w.session.plane == nil && namespace != w.session.Namespace {
		return errors.New("in an existing cluster, only objects in the run's namespace are changed")
	}
	return nil
}

// Pods returns what plays the kubelet, or nil if the pods are real.
func (s *Session) Pods() *kubelet.Kubelet { return s.pods }
