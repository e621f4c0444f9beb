package kubewire

import (
	"bytes"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/history"
)

// itemsField is the number of the field "items" in every list's protobuf message.
const itemsField = 2

// ReverseItems returns a list with its items in reverse order, and their number,
// which is 0 if it cannot read the list. It moves the items as bytes, because the
// scheme's types would drop the fields of a newer server.
func ReverseItems(list []byte) (reversed []byte, count int) {
	if IsProtobuf(list) {
		return reverseProtobuf(list)
	}
	fields, _ := history.Decode[map[string]json.RawMessage](list)
	items, err := history.Decode[[]json.RawMessage](history.Value(fields["items"]))
	if err != nil || len(items) == 0 {
		return nil, 0
	}
	slices.Reverse(items)
	fields["items"] = json.RawMessage(history.ValueOf(items))
	return history.ValueOf(fields), len(items)
}

func reverseProtobuf(list []byte) (reversed []byte, count int) {
	var envelope runtime.Unknown
	if _, _, err := protobufSerializer.Decode(list, nil, &envelope); err != nil {
		return nil, 0
	}
	var others, items [][]byte
	for rest := envelope.Raw; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		switch {
		case size < 0:
			return nil, 0
		case number == itemsField:
			items = append(items, rest[:size])
		default:
			others = append(others, rest[:size])
		}
		rest = rest[size:]
	}
	slices.Reverse(items)
	envelope.Raw = bytes.Join(append(others, items...), nil)
	reversed, err := runtime.Encode(protobufSerializer, &envelope)
	if err != nil {
		return nil, 0
	}
	return reversed, len(items)
}
