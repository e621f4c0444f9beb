// Package v1 holds the API of the demo.example.com group.
package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "demo.example.com", Version: "v1"}

// AddToScheme registers the types.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Cache{}, &CacheList{}, &Tenant{}, &TenantList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// Cache is a group of cache servers.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              CacheSpec   `json:"spec"`
	Status            CacheStatus `json:"status,omitzero"`
}

// CacheSpec is what the user asks for.
type CacheSpec struct {
	Replicas int    `json:"replicas"`
	Eviction string `json:"eviction,omitempty"`
	// Persistent adds a volume, which a finalizer removes.
	Persistent bool `json:"persistent,omitempty"`
	// BackupSecret names the credentials with which a volume is saved before it is removed.
	BackupSecret string `json:"backupSecret,omitempty"`
}

// CacheStatus is what the operator last saw.
type CacheStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// CacheList is a list of caches.
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cache `json:"items"`
}

// Hub makes v1 the version that others convert through.
func (*Cache) Hub() {}

// Tenant is a customer, cluster-scoped, with an account in Postgres.
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              TenantSpec   `json:"spec"`
	Status            TenantStatus `json:"status,omitzero"`
}

// TenantSpec is what the user asks for.
type TenantSpec struct {
	Tier string `json:"tier"`
}

// TenantStatus points to the account.
type TenantStatus struct {
	Account int64  `json:"account,omitempty"`
	Phase   string `json:"phase,omitempty"`
}

// TenantList is a list of tenants.
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tenant `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (c *Cache) DeepCopyObject() runtime.Object {
	return &Cache{c.TypeMeta, *c.DeepCopy(), c.Spec, CacheStatus{slices.Clone(c.Status.Conditions)}}
}

// DeepCopyObject implements runtime.Object.
func (l *CacheList) DeepCopyObject() runtime.Object {
	return &CacheList{l.TypeMeta, *l.DeepCopy(), CopyItems(l.Items)}
}

// DeepCopyObject implements runtime.Object.
func (t *Tenant) DeepCopyObject() runtime.Object {
	return &Tenant{t.TypeMeta, *t.DeepCopy(), t.Spec, t.Status}
}

// DeepCopyObject implements runtime.Object.
func (l *TenantList) DeepCopyObject() runtime.Object {
	return &TenantList{l.TypeMeta, *l.DeepCopy(), CopyItems(l.Items)}
}

// CopyItems copies a list's items deeply.
func CopyItems[T any, P interface {
	*T
	runtime.Object
}](items []T) []T {
	copies := make([]T, len(items))
	for i := range items {
		copies[i] = *P(&items[i]).DeepCopyObject().(P)
	}
	return copies
}
