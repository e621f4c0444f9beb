package model

import (
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/memo"
)

// Leases is the resource by which replicas elect a leader.
const Leases = "leases.coordination.k8s.io"

// NoRegistry is the start of each image that the kubelet fails to pull.
const NoRegistry = "unpullable.invalid/"

// VolumeDriver is the CSI driver of the volumes that racelab makes for claims.
const VolumeDriver = "volumes.racelab.example"

// IsBackgroundResource reports whether a Kubernetes resource, such as
// "events.events.k8s.io", is one whose traffic says nothing of an operator's work.
func IsBackgroundResource(resource string) bool {
	_, group, _ := strings.Cut(resource, ".")
	return resource == "events" || resource == "events.events.k8s.io" || resource == Leases ||
		group == "authentication.k8s.io" || group == "authorization.k8s.io"
}

type kubernetes struct{}

func (k kubernetes) IsBackground(call history.Call) bool {
	return IsBackgroundResource(call.Kind) || k.IsLockCall(call)
}

func (kubernetes) Accesses(call history.Call) []Access {
	access := Access{Store: call.Store, Kind: call.Kind, Name: call.Name, Prefix: call.Prefix}
	if call.Name == "" && len(call.Writes) > 0 {
		object, _ := history.Decode[Object](call.Writes[0].Value)
		access.Name = object.Metadata.GenerateName + "*"
	}
	return []Access{access}
}

func (kubernetes) Item(key string) (resource, name string) {
	resource, _, _ = strings.Cut(key, "/")
	return resource, key[strings.LastIndex(key, "/")+1:]
}

func (kubernetes) Describe(kind, name string) string { return kind + " " + name }

// Object is what every Kubernetes object has.
type Object struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, GenerateName, Namespace, UID, DeletionTimestamp string
		Generation                                            int64
		Finalizers                                            []string
		Annotations                                           map[string]string
		OwnerReferences                                       []struct{ Kind, UID string }
	}
}

// ObjectOf reads a record. One that is no Kubernetes object gives the zero Object.
// Its lists and maps are shared, and must not be changed.
func ObjectOf(record history.Record) Object { return decodeObject(record.Value) }

var decodeObject = memo.Of(func(value []byte) Object {
	object, _ := history.Decode[Object](value)
	return object
})

func (o Object) String() string { return o.Kind + " " + o.Metadata.Name }

// OtherWriterKey is the annotation by which racelab writes to an object as
// another client would. It is no part of any state.
const OtherWriterKey = "racelab.example/other-writer"

// InjectsAnnotation marks the binding of an admission policy that adds a container to each pod of a run.
const InjectsAnnotation = "racelab.example/injects"
