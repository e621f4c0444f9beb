package kubewire

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/racelab/racelab/history"
)

// Object is an object, list or status as far as a history needs it.
type Object struct {
	Namespace, Name string
	Revision        int64

	fields map[string]json.RawMessage
}

// IsProtobuf reports whether data is in Kubernetes' protobuf envelope.
func IsProtobuf(data []byte) bool {
	is, _, _ := protobufSerializer.RecognizesData(data)
	return is
}

// Decode reads JSON or protobuf, and leaves out managedFields. What it cannot
// read gives the zero Object.
func Decode(data []byte) Object {
	if IsProtobuf(data) {
		data = protobufToJSON(data)
	}
	var object Object
	if json.Unmarshal(data, &object.fields) != nil {
		return Object{}
	}
	var metadata map[string]json.RawMessage
	if json.Unmarshal(object.fields["metadata"], &metadata) != nil {
		return object
	}
	text := func(field string) string {
		value, _ := history.Decode[string](history.Value(metadata[field]))
		return value
	}
	object.Namespace, object.Name = text("namespace"), text("name")
	object.Revision = parseRevision(text("resourceVersion"))
	if _, has := metadata["managedFields"]; has {
		delete(metadata, "managedFields")
		object.fields["metadata"] = json.RawMessage(history.ValueOf(metadata))
	}
	return object
}

// protobufToJSON decodes a built-in kind whole. Of any other it reads the
// metadata, which every kind keeps in the same field, and which the serializer
// gives only for a kind in its scheme.
func protobufToJSON(data []byte) []byte {
	if object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil); err == nil {
		object.GetObjectKind().SetGroupVersionKind(*kind)
		if single, ok := object.(metav1.Object); ok {
			single.SetManagedFields(nil) // They are half of its text.
		}
		return history.ValueOf(object)
	}
	var envelope runtime.Unknown
	if _, _, err := protobufSerializer.Decode(data, nil, &envelope); err != nil {
		return nil
	}
	kind := metav1.TypeMeta{Kind: envelope.Kind, APIVersion: envelope.APIVersion}
	var partial interface{ Unmarshal([]byte) error } = &metav1.PartialObjectMetadata{TypeMeta: kind}
	if strings.HasSuffix(envelope.Kind, "List") {
		partial = &metav1.PartialObjectMetadataList{TypeMeta: kind}
	}
	if partial.Unmarshal(envelope.Raw) != nil {
		return nil
	}
	return history.ValueOf(partial)
}

// Value returns the object as JSON, or nil for the zero Object.
func (o Object) Value() history.Value {
	if o.fields == nil {
		return nil
	}
	return history.ValueOf(o.fields)
}

func (o Object) isList() bool {
	_, has := o.fields["items"]
	return has
}

// Items returns the items of a list.
func (o Object) Items() []Object {
	raw, _ := history.Decode[[]json.RawMessage](history.Value(o.fields["items"]))
	items := make([]Object, len(raw))
	for i := range raw {
		items[i] = Decode(raw[i])
	}
	return items
}

// Record returns the object as a record of the given kind.
func (o Object) Record(kind string) history.Record {
	return history.Record{Key: Key(kind, o.Namespace, o.Name), Value: o.Value(), Revision: o.Revision}
}
