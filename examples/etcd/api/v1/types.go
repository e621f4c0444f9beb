// Package v1 has the kind EtcdCluster.
package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kind.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "etcd.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &EtcdCluster{}, &EtcdClusterList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// EtcdCluster is some members, each in a pod with a claim.
type EtcdCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec is what the user asks for.
type Spec struct {
	Size int `json:"size"`
	// LogLevel takes a restart of each member to change.
	LogLevel string `json:"logLevel,omitempty"`
}

// Status is what the members say.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Leader             string             `json:"leader,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

// EtcdClusterList is what a list returns.
type EtcdClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EtcdCluster `json:"items"`
}

// DeepCopy returns one that shares nothing with c.
func (c *EtcdCluster) DeepCopy() *EtcdCluster {
	other := *c
	other.ObjectMeta, other.Status.Conditions = *c.ObjectMeta.DeepCopy(), slices.Clone(c.Status.Conditions)
	return &other
}

// DeepCopyObject implements [runtime.Object].
func (c *EtcdCluster) DeepCopyObject() runtime.Object { return c.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *EtcdClusterList) DeepCopyObject() runtime.Object {
	other := &EtcdClusterList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		other.Items = append(other.Items, *item.DeepCopy())
	}
	return other
}
