package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var version = schema.GroupVersion{Group: "preview.example.com", Version: "v1"}

// Preview is a web app that runs for a while.
type Preview struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec struct {
		Image string `json:"image"`
		// Settings names a ConfigMap, whose data become the app's variables.
		Settings string `json:"settings,omitempty"`
		// TTLSeconds, unless it is 0, is how long after its creation it is deleted.
		TTLSeconds int `json:"ttlSeconds,omitempty"`
	} `json:"spec"`
}

// PreviewList is what a list returns.
type PreviewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Preview `json:"items"`
}

// DeepCopyObject implements [runtime.Object].
func (p *Preview) DeepCopyObject() runtime.Object {
	other := *p
	other.ObjectMeta = *p.DeepCopy()
	return &other
}

// DeepCopyObject implements [runtime.Object].
func (l *PreviewList) DeepCopyObject() runtime.Object {
	other := &PreviewList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		other.Items = append(other.Items, *item.DeepCopyObject().(*Preview))
	}
	return other
}
