package controller

import (
	"crypto/rand"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

// maxMembers is the CRD's limit on replicas.
const maxMembers = 9

func childrenOf(cache *v1.Cache) client.MatchingLabels {
	return client.MatchingLabels{ownerLabel: string(cache.UID)}
}

func childMeta(cache *v1.Cache, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: cache.Namespace, Name: cache.Name + "-" + suffix, Labels: childrenOf(cache),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cache, v1.GroupVersion.WithKind("Cache"))},
	}
}

func secret(cache *v1.Cache) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: childMeta(cache, "auth"), StringData: map[string]string{"password": rand.Text()}}
}

func service(cache *v1.Cache) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: childMeta(cache, "members"),
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: childrenOf(cache)},
	}
}

func member(cache *v1.Cache, index int) *corev1.Pod {
	answers := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(6379)}}}
	return &corev1.Pod{
		ObjectMeta: childMeta(cache, strconv.Itoa(index)),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "cache", Image: "cache-server", ReadinessProbe: answers}}},
	}
}

func warmUpJob(cache *v1.Cache) *batchv1.Job {
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "warm-up", Image: "cache-loader"}}}
	return &batchv1.Job{ObjectMeta: childMeta(cache, "warm-up"), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}}}
}

// claim has no owner: the finalizer decides when the data goes.
func claim(cache *v1.Cache) *corev1.PersistentVolumeClaim {
	volume := &corev1.PersistentVolumeClaim{ObjectMeta: childMeta(cache, "data")}
	volume.OwnerReferences = nil
	volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	return volume
}
