package yamlfile

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// Marshal writes v so that Parse and Decode give it back. Keys come from yaml tags,
// with omitempty and inline, and a type may have a MarshalYAML method. A field
// without a tag is left out, and so is one that is nil or a duration of zero.
// A json.RawMessage is written as the value that it holds.
//
// The YAML library's Marshal cannot do this: it writes some text as blocks that
// read back differently or not at all, and the key "<<" as a merge.
func Marshal[T any](v T) ([]byte, error) {
	root, err := encode(reflect.ValueOf(&v).Elem())
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

func encode(v reflect.Value) (*yaml.Node, error) {
	if isNothing(v) {
		return word("null"), nil
	}
	value := v.Interface()
	if v.CanAddr() && v.Addr().Type().Implements(reflect.TypeFor[yaml.Marshaler]()) {
		value = v.Addr().Interface()
	}
	if v.Kind() == reflect.Interface {
		return encode(v.Elem())
	}
	switch value := value.(type) {
	case yaml.Marshaler:
		other, err := value.MarshalYAML()
		if err != nil {
			return nil, err
		}
		return encode(reflect.ValueOf(other))
	case json.RawMessage:
		var held any
		if err := kubejson.Unmarshal(value, &held); err != nil {
			return nil, err
		}
		return encode(reflect.ValueOf(held))
	case json.Number:
		return word(value.String()), nil
	case time.Duration:
		if value < 0 {
			return nil, fmt.Errorf("the duration %s is negative", value)
		}
		return word(value.String()), nil
	case encoding.TextMarshaler:
		return nil, fmt.Errorf("a %s needs a MarshalYAML method", v.Type())
	}
	return encodeKind(v)
}

func isNothing(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		return v.IsNil()
	}
	return v.Type() == reflect.TypeFor[time.Duration]() && v.IsZero()
}

func encodeKind(v reflect.Value) (*yaml.Node, error) {
	var content []reflect.Value
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return encode(v.Elem())
	case kind == reflect.String:
		return textNode(v.String()), nil
	case kind == reflect.Bool:
		return word(strconv.FormatBool(v.Bool())), nil
	case v.CanInt():
		return word(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return word(strconv.FormatUint(v.Uint(), 10)), nil
	case v.CanFloat() && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
		return word(strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())), nil
	case kind == reflect.Slice:
		for i := range v.Len() {
			content = append(content, v.Index(i))
		}
		return collection(yaml.SequenceNode, content)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			content = append(content, key, v.MapIndex(key))
		}
		return collection(yaml.MappingNode, content)
	case kind == reflect.Struct:
		for _, f := range fieldsOf(v) {
			if f.isWritten() {
				content = append(content, reflect.ValueOf(f.key), f.Value)
			}
		}
		return collection(yaml.MappingNode, content)
	}
	return nil, fmt.Errorf("the %s %v cannot be written as YAML", v.Type(), v)
}

func (f field) isWritten() bool {
	isEmpty := f.IsZero() || (f.Kind() == reflect.Slice || f.Kind() == reflect.Map) && f.Len() == 0
	return f.key != "" && !isNothing(f.Value) && (!f.omitEmpty || !isEmpty)
}

func collection(kind yaml.Kind, content []reflect.Value) (*yaml.Node, error) {
	n := &yaml.Node{Kind: kind}
	for i, v := range content {
		child, err := encode(v)
		if err != nil {
			return nil, err
		}
		if isKey := kind == yaml.MappingNode && i%2 == 0; isKey && child.Style == yaml.LiteralStyle {
			child.Style = yaml.DoubleQuotedStyle
		}
		n.Content = append(n.Content, child)
	}
	return n, nil
}

func word(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// textNode picks the most readable style that is sure to keep s.
func textNode(s string) *yaml.Node {
	if !utf8.ValidString(s) {
		return word(s) // The library writes it as !!binary.
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s, Style: yaml.DoubleQuotedStyle}
	switch {
	case s == "" || strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }):
	case strings.Contains(s, "\n"):
		if s[0] != ' ' && s[0] != '\n' && !strings.HasSuffix(s, "\n\n") {
			n.Style = yaml.LiteralStyle
		}
	case !bareWord.MatchString(s) || isTextToKubectl(s):
		n.Style = 0 // The library adds quotes where the syntax needs them.
	}
	return n
}

func isTextToKubectl(bare string) bool {
	data, err := kubeyaml.YAMLToJSON([]byte(bare))
	return err == nil && string(data) == `"`+bare+`"`
}
