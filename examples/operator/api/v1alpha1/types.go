// Package v1alpha1 holds the first version of Cache, which a webhook converts.
package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

// AddToScheme registers the types.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: v1.GroupVersion.Group, Version: "v1alpha1"}
	s.AddKnownTypes(version, &Cache{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Cache differs from v1's in calling its replicas a size.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              CacheSpec      `json:"spec"`
	Status            v1.CacheStatus `json:"status,omitzero"`
}

// CacheSpec is what the user asks for.
type CacheSpec struct {
	Size         int    `json:"size"`
	Eviction     string `json:"eviction,omitempty"`
	Persistent   bool   `json:"persistent,omitempty"`
	BackupSecret string `json:"backupSecret,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (c *Cache) DeepCopyObject() runtime.Object {
	return &Cache{c.TypeMeta, *c.DeepCopy(), c.Spec, v1.CacheStatus{Conditions: slices.Clone(c.Status.Conditions)}}
}

// ConvertTo implements conversion.Convertible.
func (c *Cache) ConvertTo(hub conversion.Hub) error {
	to := hub.(*v1.Cache)
	to.ObjectMeta, to.Status = c.ObjectMeta, c.Status
	to.Spec = v1.CacheSpec{Replicas: c.Spec.Size, Eviction: c.Spec.Eviction, Persistent: c.Spec.Persistent, BackupSecret: c.Spec.BackupSecret}
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (c *Cache) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*v1.Cache)
	c.ObjectMeta, c.Status = from.ObjectMeta, from.Status
	c.Spec = CacheSpec{Size: from.Spec.Replicas, Eviction: from.Spec.Eviction, Persistent: from.Spec.Persistent, BackupSecret: from.Spec.BackupSecret}
	return nil
}
