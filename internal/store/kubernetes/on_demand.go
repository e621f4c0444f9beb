package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
)

// Attend does what the cluster puts off until a run needs it, because it costs
// time. It is given the run's new events. If it reports that it acted, the actors
// have new cause to act too, or are about to.
func (s *Session) Attend(ctx context.Context, events []*history.Event) (acted bool, err error) {
	if s.plane == nil {
		return false, nil
	}
	acted = s.pods.AwaitsJob()
	for _, e := range events {
		var do func(context.Context) error
		switch {
		case e.Call != nil && !s.hasEndpoints && s.pool.addresses == unrouted && readsEndpoints(*e.Call):
			s.hasEndpoints, do = true, s.plane.runEndpointControllers
		case e.Change != nil && slices.Contains(s.plane.uncollected, resourceOf(e.Change.Key)) && concernsCollector(e.Change.Record):
			do = s.plane.restartCollector
		default:
			continue
		}
		if acted, err = true, do(ctx); err != nil {
			return acted, err
		}
	}
	if s.definedKinds.Swap(false) {
		return true, s.plane.observeLateKinds(ctx)
	}
	return acted, nil
}

func resourceOf(key string) string {
	resource, _, _ := splitKey(key)
	return resource
}

func isEndpoints(resource string) bool {
	return resource == "endpoints" || resource == "endpointslices.discovery.k8s.io"
}

func readsEndpoints(call history.Call) bool {
	return call.Store == history.Kubernetes && !call.Commits && isEndpoints(call.Kind)
}

// isDerived spots what the endpoint controllers write. It follows from the pods and
// Services, but how it is cut into objects depends on timing, so no history has it.
func isDerived(record history.Record) bool {
	if !isEndpoints(resourceOf(record.Key)) {
		return false
	}
	o, _ := history.Decode[metav1.PartialObjectMetadata](record.Value)
	return o.Labels["endpointslice.kubernetes.io/managed-by"] == "endpointslice-controller.k8s.io" ||
		o.Labels["endpoints.kubernetes.io/managed-by"] == "endpoint-controller"
}

func (p *controlPlane) runEndpointControllers(context.Context) error {
	// Other runs wait for the same start, so it must not end with this one.
	p.endpoints.Do(func() { _, p.endpointsErr = backstage.Of(p.kubernetes).RunEndpointControllers(p.life) })
	return p.endpointsErr
}

func concernsCollector(record history.Record) bool {
	o := model.ObjectOf(record)
	return record.Deleted || o.Metadata.DeletionTimestamp != "" || len(o.Metadata.OwnerReferences) > 0
}

// restartCollector makes the stock collector learn new kinds now, and not within 30 s.
func (p *controlPlane) restartCollector(ctx context.Context) error {
	p.uncollected = nil
	if err := p.controllers.Kill(ctx); err != nil {
		return err
	}
	return p.controllers.Start(ctx)
}

// servedTimeout bounds how long discovery lags behind an established CRD.
const servedTimeout = 10 * time.Second

// observeLateKinds follows the kinds of the CRDs that a run has installed.
func (p *controlPlane) observeLateKinds(ctx context.Context) error {
	var late []manifests.Object
	for _, record := range p.contents.in("") {
		crd := manifests.Object{Unstructured: &unstructured.Unstructured{}}
		if resourceOf(record.Key) == crdResource && isServed(record) && crd.UnmarshalJSON(record.Value) == nil && !p.observes(crd) {
			late, p.uncollected = append(late, crd), append(p.uncollected, crd.GetName())
		}
	}
	if len(late) == 0 {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, servedTimeout, true, func(ctx context.Context) (bool, error) {
		err := p.observeNewKinds(ctx, late)
		return !slices.ContainsFunc(late, func(crd manifests.Object) bool { return !p.observes(crd) }), err
	})
	if err != nil {
		return fmt.Errorf("observe the kinds that the run has installed, %s: %w", p.uncollected, err)
	}
	return nil
}

func (p *controlPlane) observes(crd manifests.Object) bool {
	kind, _ := crd.Stored()
	return slices.Contains(p.observed, kind.GroupKind())
}

// isServed reports whether a CRD is established, and has a version to serve.
func isServed(record history.Record) bool {
	type version struct{ Served bool }
	type condition struct{ Type, Status string }
	crd, _ := history.Decode[struct {
		Spec   struct{ Versions []version }
		Status struct{ Conditions []condition }
	}](record.Value)
	return slices.Contains(crd.Spec.Versions, version{true}) && slices.Contains(crd.Status.Conditions, condition{"Established", "True"})
}
