package yamlfile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Decoder is a type that has a short form, or checks of its own.
type Decoder interface {
	DecodeYAML(n Node) error
}

// Decode fills the value that out points to, and refuses unknown keys. Keys come
// from yaml tags. A struct's field of type Place receives the struct's place.
// A key with no value still allocates a pointer to a struct, and a single value
// stands for a list of one.
func (n Node) Decode(out any) error { return n.decode(reflect.ValueOf(out).Elem()) }

// DecodeFields is Decode for a struct's own DecodeYAML, which it does not call.
func (n Node) DecodeFields(out any) error { return n.decodeStruct(reflect.ValueOf(out).Elem()) }

func (n Node) decode(v reflect.Value) error {
	if custom, ok := v.Addr().Interface().(Decoder); ok {
		return custom.DecodeYAML(n)
	}
	switch {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		data, err := n.JSON()
		v.SetBytes(data)
		return err
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return n.decode(v.Elem())
	case v.Kind() == reflect.Struct:
		return n.decodeStruct(v)
	case n.isNull():
		return nil
	case v.Kind() == reflect.Slice:
		items := []Node{n}
		if n.IsList() {
			items = n.Items()
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.decode(v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	case v.Kind() == reflect.Map:
		return n.decodeMap(v)
	}
	return n.decodeScalar(v)
}

func (n Node) decodeScalar(v reflect.Value) error {
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value} // "2" is as good as 2
	fits := func() bool {
		return n.IsText() && plain.ShortTag() != "!!null" && plain.Decode(v.Addr().Interface()) == nil
	}
	var expected string
	var ok bool
	switch {
	case v.Kind() == reflect.String:
		expected, ok = "text", n.IsText()
		v.SetString(n.text())
	case v.Type() == reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(n.Value)
		expected, ok = "a duration such as 500ms or 10s", err == nil && d > 0
		v.SetInt(int64(d))
	case v.Kind() == reflect.Bool:
		expected, ok = "true or false", fits()
	case v.CanFloat():
		expected, ok = "a number", fits()
	case v.CanInt() || v.CanUint():
		expected, ok = "a whole number", plain.ShortTag() == "!!int" && fits()
	default:
		return n.Place().Errorf("a %s cannot be read from YAML", v.Type())
	}
	if !ok {
		return n.Place().Errorf("expected %s, found %s", expected, n.describe())
	}
	return nil
}

// text is the value as it was typed, or the bytes that a !!binary value stands for.
func (n Node) text() string {
	var decoded string
	if n.Tag == "!!binary" && n.Node.Decode(&decoded) == nil {
		return decoded
	}
	return n.Value
}

func (n Node) describe() string {
	switch {
	case n.IsList():
		return "a list"
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.isNull():
		return "nothing"
	}
	return `"` + n.Value[:min(len(n.Value), 60)] + `"`
}

func (n Node) decodeMap(v reflect.Value) error {
	if n.Kind != yaml.MappingNode {
		return n.Place().Errorf("expected NAME: value pairs, found %s", n.describe())
	}
	v.Set(reflect.MakeMap(v.Type()))
	for pair := range slices.Chunk(n.Items(), 2) {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := pair[1].decode(value); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(pair[0].text()).Convert(v.Type().Key()), value)
	}
	return nil
}

// field is a struct's field, and what its yaml tag says.
type field struct {
	reflect.Value
	key       string
	omitEmpty bool
}

// fieldsOf lists the fields of v, with those of embedded and inline structs in
// their place. A field that YAML does not hold has no key.
func fieldsOf(v reflect.Value) []field {
	var fields []field
	for i := range v.NumField() {
		declared := v.Type().Field(i)
		tag := strings.Split(declared.Tag.Get("yaml"), ",")
		inline := slices.Contains(tag[1:], "inline") || declared.Anonymous && tag[0] == ""
		switch {
		case inline && declared.Type.Kind() == reflect.Struct && declared.Type != reflect.TypeFor[Place]():
			fields = append(fields, fieldsOf(v.Field(i))...)
		case !declared.IsExported():
		case tag[0] == "-":
			fields = append(fields, field{Value: v.Field(i)})
		default:
			fields = append(fields, field{v.Field(i), tag[0], slices.Contains(tag[1:], "omitempty")})
		}
	}
	return fields
}

func (n Node) decodeStruct(v reflect.Value) error {
	var keys []string
	fields := map[string]reflect.Value{}
	for _, f := range fieldsOf(v) {
		if f.Type() == reflect.TypeFor[Place]() {
			f.Set(reflect.ValueOf(n.Place()))
		} else if f.key != "" {
			keys, fields[f.key] = append(keys, f.key), f.Value
		}
	}
	if n.Kind != yaml.MappingNode && !n.isNull() {
		if len(keys) == 0 {
			return n.Place().Errorf("expected {}, found %s", n.describe())
		}
		return n.Place().Errorf("expected a mapping with keys among %s; found %s", strings.Join(keys, ", "), n.describe())
	}
	for pair := range slices.Chunk(n.Items(), 2) {
		value, known := fields[pair[0].Value]
		if !known && len(keys) == 0 {
			return pair[0].Place().Errorf("unknown key %s; this takes none, so write {}", pair[0].describe())
		} else if !known {
			return pair[0].Place().Errorf("unknown key %s; %s", pair[0].describe(), Suggest(pair[0].Value, keys))
		}
		if err := pair[1].decode(value); err != nil {
			return err
		}
	}
	return nil
}

// Resolve returns the absolute form of a path that is written at p, relative to
// p's file. If nothing is there, the error suggests a neighbour.
func (p Place) Resolve(path string) (string, error) {
	if path == "" {
		return "", p.Errorf("expected a path, found nothing")
	}
	full := strings.ReplaceAll(path, `\`, "/")
	if !filepath.IsAbs(full) {
		full = filepath.Join(filepath.Dir(p.File), full)
	}
	_, err := os.Stat(full)
	if err == nil {
		return filepath.Abs(full)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", p.Errorf("%w", err)
	}
	entries, _ := os.ReadDir(filepath.Dir(full))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if best := Closest(filepath.Base(full), names); best != "" {
		return "", p.Errorf("%s does not exist; did you mean %q?", path, filepath.Join(filepath.Dir(path), best))
	}
	return "", p.Errorf("%s does not exist; paths are relative to %s", path, filepath.Base(p.File))
}
