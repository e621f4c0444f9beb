package etcdwire

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// Message is a request or reply of etcd's API.
//
// A user's module may select either generation of that API's package: up to 3.6
// a message encodes itself, and from 3.7 the proto package does it.
type Message = protoadapt.MessageV1

// Unmarshal decodes data into m.
func Unmarshal(data []byte, m Message) error {
	if own, ok := m.(interface{ Unmarshal([]byte) error }); ok {
		return own.Unmarshal(data)
	}
	return proto.Unmarshal(data, protoadapt.MessageV2Of(m))
}

// Marshal encodes m.
func Marshal(m Message) ([]byte, error) {
	if own, ok := m.(interface{ Marshal() ([]byte, error) }); ok {
		return own.Marshal()
	}
	return proto.Marshal(protoadapt.MessageV2Of(m))
}
