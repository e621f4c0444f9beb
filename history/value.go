package history

import (
	"encoding/json"
)

// Value is a piece of JSON. Treat it as immutable.
type Value []byte

// ValueOf encodes v. A value that JSON cannot express becomes a string that
// says so, because recording must not fail the call that it records.
func ValueOf[T any](v T) Value {
	data, err := json.Marshal(v)
	if err != nil {
		return ValueOf("unrecordable: " + err.Error())
	}
	return data
}

// Decode reads v as a T. An empty value gives the zero T.
func Decode[T any](v Value) (T, error) {
	var out T
	if len(v) == 0 {
		return out, nil
	}
	err := json.Unmarshal(v, &out)
	return out, err
}

// MarshalJSON returns v itself.
func (v Value) MarshalJSON() ([]byte, error) {
	if len(v) == 0 {
		return []byte("null"), nil
	}
	return v, nil
}

// UnmarshalJSON keeps a copy of data.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = append(Value(nil), data...)
	return nil
}

// String returns the JSON text.
func (v Value) String() string { return string(v) }
