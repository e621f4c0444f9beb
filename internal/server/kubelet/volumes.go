package kubelet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/racelab/racelab/internal/store/model"
)

const noProvisioner, volumeProtection = "kubernetes.io/no-provisioner", "kubernetes.io/pv-protection"

// DefaultClassKey is the annotation of the StorageClass for claims that name none.
const DefaultClassKey = "storageclass.kubernetes.io/is-default-class"

// DefaultClass returns the StorageClass of a cluster that has no other default.
func DefaultClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "racelab", Annotations: map[string]string{DefaultClassKey: "true"}},
		Provisioner: model.VolumeDriver, AllowVolumeExpansion: new(true), ReclaimPolicy: new(corev1.PersistentVolumeReclaimDelete),
	}
}

// newVolume returns what a provisioner would create for the claim, or nil if none would.
// It plays every provisioner, and takes a class that is not there for one that the user's cluster has.
func (k *Kubelet) newVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	className := claim.Spec.StorageClassName
	if className != nil && *className == "" {
		return nil, nil
	}
	name := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: ptr.Deref(className, ""),
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: model.VolumeDriver, VolumeHandle: name}},
	}}
	list, err := k.listClasses(ctx)
	class := DefaultClass()
	at := slices.IndexFunc(list, func(c storagev1.StorageClass) bool { return c.Name == volume.Spec.StorageClassName })
	if at >= 0 {
		class = &list[at]
	}
	if err != nil || class.Provisioner == noProvisioner {
		return nil, err
	}
	volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": class.Provisioner}
	volume.Spec.PersistentVolumeReclaimPolicy, volume.Spec.MountOptions = *class.ReclaimPolicy, class.MountOptions
	return volume, nil
}

// advanceVolume keeps a volume's phase, and reclaims it once its claim is gone.
func (k *Kubelet) advanceVolume(ctx context.Context, name cache.ObjectName) error {
	client, volume := k.core.PersistentVolumes(), &corev1.PersistentVolume{}
	exists, err := k.read(ctx, volumes, name, volume)
	ref := volume.Spec.ClaimRef
	if err != nil || !exists || k.namespace != "" && (ref == nil || ref.Namespace != k.namespace) {
		return err
	}
	for claim := range k.unbound {
		k.queue.Add(item{claims, claim})
	}
	phase, err := k.phaseOf(ctx, ref)
	switch {
	case err != nil:
	case volume.Status.Phase != phase:
		volume.Status.Phase = phase
		_, err = client.UpdateStatus(ctx, volume, metav1.UpdateOptions{})
	case phase == corev1.VolumeBound:
	case volume.DeletionTimestamp != nil && slices.Contains(volume.Finalizers, volumeProtection):
		volume.Finalizers = slices.DeleteFunc(volume.Finalizers, func(f string) bool { return f == volumeProtection })
		_, err = client.Update(ctx, volume, metav1.UpdateOptions{})
	case volume.DeletionTimestamp == nil && phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		err = client.Delete(ctx, volume.Name, *metav1.NewRVDeletionPrecondition(volume.ResourceVersion))
	}
	return err
}

func (k *Kubelet) phaseOf(ctx context.Context, ref *corev1.ObjectReference) (corev1.PersistentVolumePhase, error) {
	if ref == nil || ref.UID == "" {
		return corev1.VolumeAvailable, nil
	}
	claim := &corev1.PersistentVolumeClaim{}
	_, err := k.read(ctx, claims, cache.NewObjectName(ref.Namespace, ref.Name), claim)
	if err == nil && claim.UID != ref.UID { // No cache may decide that data goes.
		claim, err = k.core.PersistentVolumeClaims(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) || err == nil && claim.UID != ref.UID {
		return corev1.VolumeReleased, nil
	}
	return corev1.VolumeBound, err
}
