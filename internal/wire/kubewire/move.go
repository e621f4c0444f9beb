package kubewire

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

// Move returns the body of a built-in object in one namespace with another in its place. Any other body stays as it is.
func Move(body []byte, contentType, from, to string) []byte {
	format := formatOf(contentType).Serializer
	object, _, err := format.Decode(body, nil, nil)
	if err != nil {
		return body
	}
	metadata, err := meta.Accessor(object)
	if err != nil || metadata.GetNamespace() != from {
		return body
	}
	metadata.SetNamespace(to)
	moved, err := runtime.Encode(format, object)
	if err != nil {
		return body
	}
	return moved
}
