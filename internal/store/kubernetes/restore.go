package kubernetes

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/store/model"
)

// Backup is an object that has been taken away, with those of its children that hold data. It stays in memory.
type Backup struct {
	session  *Session
	owner    saved
	uid      types.UID
	children []saved
}

type saved struct {
	*unstructured.Unstructured
	objects dynamic.ResourceInterface
}

// save keeps what a backup tool restores: no UID, no status, no owner and no finalizer.
func save(ctx context.Context, objects dynamic.ResourceInterface, name string) (_ saved, uid types.UID, _ error) {
	live, err := objects.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return saved{}, "", err
	}
	kept := live.DeepCopy()
	delete(kept.Object, "status")
	delete(kept.Object, "metadata")
	kept.SetName(name)
	kept.SetLabels(live.GetLabels())
	kept.SetAnnotations(live.GetAnnotations())
	return saved{kept, objects}, live.GetUID(), nil
}

// putBack overwrites any object that has taken its place, but for that one's metadata.
func (s saved) putBack(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		_, err := s.objects.Create(ctx, s.Unstructured, metav1.CreateOptions{FieldManager: "racelab"})
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		other, err := s.objects.Get(ctx, s.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		restored := s.DeepCopy()
		restored.Object["metadata"] = other.Object["metadata"]
		_, err = s.objects.Update(ctx, restored, metav1.UpdateOptions{FieldManager: "racelab"})
		return err
	})
}

// TakeAway makes a backup, and then deletes the object past its finalizers.
func (s *Session) TakeAway(ctx context.Context, restore plan.Restore, variables config.Variables) (*Backup, error) {
	place, err := s.locate(ctx, s.user, restore.Target, variables)
	if err != nil {
		return nil, err
	}
	b := &Backup{session: s}
	if b.owner, b.uid, err = save(ctx, place, variables.Expand(restore.Name)); err != nil {
		return nil, err
	}
	for _, child := range b.ownedRecords() {
		if err := b.takeChild(ctx, child, restore.Order); err != nil {
			return nil, err
		}
	}
	return b, s.user.remove(ctx, place.key, b.uid)
}

func (b *Backup) takeChild(ctx context.Context, child history.Record, order plan.RestoreOrder) error {
	o, resource := model.ObjectOf(child), resourceOf(child.Key)
	objects := b.session.user.collectionOf(child, o)
	switch {
	case order == plan.ChildrenStay || resource == "persistentvolumeclaims":
		_, err := objects.Patch(ctx, o.Metadata.Name, types.MergePatchType, []byte(`{"metadata":{"ownerReferences":null}}`), metav1.PatchOptions{FieldManager: "racelab"})
		return ignoreGone(err)
	case resource == "secrets" || resource == "configmaps":
		kept, _, err := save(ctx, objects, o.Metadata.Name)
		if err != nil {
			return ignoreGone(err)
		}
		b.children = append(b.children, kept)
	}
	return b.session.user.delete(ctx, child, len(o.Metadata.Finalizers) > 0)
}

// ownedRecords returns the children that the history shows.
func (b *Backup) ownedRecords() (owned []history.Record) {
	b.session.site.Recorder.View(func(h *history.History) { owned = h.Contents(history.Kubernetes, "") })
	return slices.DeleteFunc(owned, func(r history.Record) bool {
		return !slices.ContainsFunc(model.ObjectOf(r).Metadata.OwnerReferences, func(ref struct{ Kind, UID string }) bool { return ref.UID == string(b.uid) })
	})
}

// IsCollected reports whether the history shows that the old object has no children left.
func (b *Backup) IsCollected() bool { return len(b.ownedRecords()) == 0 }

// PutOwnerBack makes the object anew.
func (b *Backup) PutOwnerBack(ctx context.Context) error { return b.owner.putBack(ctx) }

// PutChildrenBack makes its Secrets and ConfigMaps anew.
func (b *Backup) PutChildrenBack(ctx context.Context) error {
	for _, child := range b.children {
		if err := child.putBack(ctx); err != nil {
			return err
		}
	}
	return nil
}
