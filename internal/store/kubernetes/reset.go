package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// resetTimeout is long, since the machine that makes a reset slow makes a start slower.
const resetTimeout = 30 * time.Second

// reset brings a control plane back to how it started, after an exclusive session.
// That takes a call for each object that the run made or changed; a new one takes seconds.
func (p *controlPlane) reset(ctx context.Context) error {
	// handled has the revision at which each object was last acted on.
	handled := map[string]int64{}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, resetTimeout, true, func(ctx context.Context) (done bool, err error) {
		done = true
		records := p.contents.all()
		// Until the webhooks trust the stand-in again, they would refuse the rest.
		slices.SortStableFunc(records, func(a, b history.Record) int { return webhooksFirst(a) - webhooksFirst(b) })
		for _, record := range records {
			original, isInstalled := p.installed[record.Key]
			if isInstalled && original.Revision == record.Revision || isSystem(record.Key) || p.isOwn(record) || !isInstalled && isStandard(record) {
				continue
			}
			done = false
			if _, isSwept := p.finished.Load(homeOf(record.Key)); isSwept || handled[record.Key] >= record.Revision {
				continue
			}
			if handled[record.Key] = record.Revision; isInstalled {
				err = p.restore(ctx, original, record)
			} else {
				err = p.delete(ctx, record, true)
			}
			// After a conflict, the observer has a newer revision to come.
			if err != nil && !apierrors.IsConflict(err) {
				return false, fmt.Errorf("reset %s: %w", record.Key, err)
			}
		}
		return done, nil
	})
}

func webhooksFirst(record history.Record) int {
	if declaresWebhooks(record.Key) {
		return 0
	}
	return 1
}

// isOwn spots the endpoints of a Service among the manifests.
func (p *controlPlane) isOwn(record history.Record) bool {
	if !isDerived(record) {
		return false
	}
	o, _ := history.Decode[metav1.PartialObjectMetadata](record.Value)
	return slices.ContainsFunc([]string{o.Name, o.Labels["kubernetes.io/service-name"]}, func(service string) bool {
		_, isInstalled := p.installed["services/"+o.Namespace+"/"+service]
		return isInstalled
	})
}

// restore puts back an object of the manifests, such as a webhook configuration
// into which the operator has written its own CA.
func (p *controlPlane) restore(ctx context.Context, original *history.Record, changed history.Record) error {
	want, have := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(want.UnmarshalJSON(original.Value), have.UnmarshalJSON(changed.Value)); err != nil {
		return err
	}
	objects, options := p.collectionOf(changed, model.ObjectOf(changed)), metav1.UpdateOptions{FieldManager: "racelab"}
	if want.GetKind() == "PodDisruptionBudget" { // Its controller puts that right.
		want.Object["status"] = have.Object["status"]
	}
	isRestored := func() bool {
		want.SetResourceVersion(have.GetResourceVersion())
		want.SetGeneration(have.GetGeneration())
		have.SetManagedFields(nil)
		return equality.Semantic.DeepEqual(want.Object, have.Object)
	}
	var err error
	for _, subresource := range [][]string{nil, {"status"}} {
		if !isRestored() {
			if have, err = objects.Update(ctx, want, options, subresource...); err != nil {
				return err
			}
		}
	}
	if !isRestored() {
		return errors.New("the API server does not take it back as it was")
	}
	original.Revision, err = strconv.ParseInt(have.GetResourceVersion(), 10, 64)
	return err
}
