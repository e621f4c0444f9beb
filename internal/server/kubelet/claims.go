package kubelet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// advanceClaim binds a claim to a volume, and grows both to what the claim asks for.
func (k *Kubelet) advanceClaim(ctx context.Context, name cache.ObjectName) error {
	claim := &corev1.PersistentVolumeClaim{}
	exists, err := k.read(ctx, claims, name, claim)
	if err != nil {
		return err
	}
	isBound := claim.Status.Phase == corev1.ClaimBound
	if !isBound { // It is gone, or may have taken the place of one that is.
		if err := k.recheckVolumesOf(ctx, name); err != nil {
			return err
		}
	}
	if !exists || claim.DeletionTimestamp != nil || isBound && claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 {
		return nil
	}
	volume, err := k.volumeFor(ctx, claim)
	if err != nil {
		return err
	}
	k.unbound[name] = true
	if volume == nil {
		return nil
	}
	volume, err = k.reserve(ctx, volume, claim)
	if err != nil {
		return err
	}
	client := k.core.PersistentVolumeClaims(name.Namespace)
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = volume.Name
		claim, err = client.Update(ctx, claim, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
	}
	delete(k.unbound, name)
	claim.Status.Phase, claim.Status.AccessModes, claim.Status.Capacity = corev1.ClaimBound, volume.Spec.AccessModes, volume.Spec.Capacity
	_, err = client.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func (k *Kubelet) recheckVolumesOf(ctx context.Context, claim cache.ObjectName) error {
	delete(k.unbound, claim)
	list, err := k.listVolumes(ctx)
	for _, volume := range list {
		if ref := volume.Spec.ClaimRef; ref != nil && cache.NewObjectName(ref.Namespace, ref.Name) == claim {
			k.queue.Add(item{volumes, cache.MetaObjectToName(&volume)})
		}
	}
	return err
}

// volumeFor returns the volume that is meant for the claim, or else the smallest free
// one that fits, or else one that is yet to be created. It returns nil if the claim must wait.
func (k *Kubelet) volumeFor(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	list, err := k.listVolumes(ctx)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(v corev1.PersistentVolume) bool {
		return claim.Spec.VolumeName != "" && claim.Spec.VolumeName != v.Name
	})
	slices.SortFunc(list, func(a, b corev1.PersistentVolume) int {
		return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
	})
	at := slices.IndexFunc(list, func(v corev1.PersistentVolume) bool { return isMeantFor(&v, claim) })
	if at < 0 && k.namespace == "" { // Otherwise a free volume is not this kubelet's to give.
		at = slices.IndexFunc(list, func(v corev1.PersistentVolume) bool { return fits(&v, claim) })
	}
	switch {
	case at >= 0:
		return &list[at], nil
	case claim.Spec.VolumeName != "":
		return nil, nil
	}
	return k.newVolume(ctx, claim)
}

func isMeantFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := volume.Spec.ClaimRef
	return ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
}

func fits(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(claim.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(volume.Labels)) {
			return false
		}
	}
	lacks := func(mode corev1.PersistentVolumeAccessMode) bool {
		return !slices.Contains(volume.Spec.AccessModes, mode)
	}
	return volume.Spec.ClaimRef == nil && volume.DeletionTimestamp == nil && volume.Spec.StorageClassName == ptr.Deref(claim.Spec.StorageClassName, "") &&
		*volume.Spec.VolumeMode == *claim.Spec.VolumeMode && !slices.ContainsFunc(claim.Spec.AccessModes, lacks) &&
		volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0
}

// reserve stores the volume as the claim's, with room for what that asks.
func (k *Kubelet) reserve(ctx context.Context, volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	client, wanted := k.core.PersistentVolumes(), *claim.Spec.Resources.Requests.Storage()
	hasRoom := volume.Spec.Capacity.Storage().Cmp(wanted) >= 0
	if hasRoom && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID {
		return volume, nil
	}
	if !hasRoom {
		volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: wanted}
	}
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	if volume.UID != "" {
		return client.Update(ctx, volume, metav1.UpdateOptions{})
	}
	created, err := client.Create(ctx, volume, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // The cache is behind.
		return client.Get(ctx, volume.Name, metav1.GetOptions{})
	}
	return created, err
}
