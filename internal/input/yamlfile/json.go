package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	kubectl "k8s.io/apimachinery/pkg/util/yaml"
)

// readJSON reads the JSON values that text starts with, and returns the bytes that
// they take. Not all JSON is YAML to the YAML library: it refuses surrogate pairs,
// long keys, and values in a row. As for kubectl, YAML may follow the first value.
func (p *parser) readJSON(text []byte) (used int, err error) {
	if !kubectl.IsJSONBuffer(text) {
		return 0, nil
	}
	values := json.NewDecoder(bytes.NewReader(text))
	for count, line := 0, 1; ; count++ {
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) {
			return len(text), nil
		} else if err != nil && count <= 1 {
			return used, nil
		} else if err != nil {
			start := len(text) - len(bytes.TrimLeft(text[used:], " \t\r\n"))
			return 0, Place{p.file, line + newlines(text[used:start])}.Errorf("invalid JSON in the value that starts here: %w", err)
		}
		end := int(values.InputOffset())
		tree := jsonTree{text: text[used:end], line: line, tokens: json.NewDecoder(bytes.NewReader(text[used:end]))}
		tree.tokens.UseNumber()
		root, err := tree.next()
		if err != nil {
			return 0, Place{p.file, tree.line}.Errorf("%w", err)
		}
		before := len(p.documents)
		if err := p.add(root, 0); err != nil {
			return 0, err
		}
		if len(p.documents) > before {
			p.source.documents[p.documents[before].Node] = value
		}
		used, line = end, tree.line
	}
}

// jsonTree turns valid JSON into nodes that know their lines.
type jsonTree struct {
	text              []byte
	tokens            *json.Decoder
	line, read, nodes int
}

// next returns the next value, or nil at the end of an object or an array.
func (t *jsonTree) next() (*yaml.Node, error) {
	token, err := t.tokens.Token()
	if err != nil {
		return nil, err
	}
	end := int(t.tokens.InputOffset())
	t.line, t.read = t.line+newlines(t.text[t.read:end]), end
	if token == json.Delim('}') || token == json.Delim(']') {
		return nil, nil
	}
	t.nodes++
	if t.nodes > maxNodes {
		return nil, fmt.Errorf("the file holds more than %w of %d values", ErrLimit, maxNodes)
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for {
			child, err := t.next()
			if child == nil || err != nil {
				return n, err
			}
			n.Content = append(n.Content, child)
		}
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, nil
}
