package yamlfile

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ErrLimit is in the error for a file whose values are too many, large or deep.
var ErrLimit = errors.New("the limit")

// expand copies a tree with its aliases and merge keys resolved, and offset added
// to its lines.
func (p *parser) expand(n *yaml.Node, offset, depth int) (*yaml.Node, error) {
	place := Place{p.file, offset + n.Line}
	p.nodes++
	p.size += len(n.Value)
	switch {
	case p.nodes > maxNodes:
		return nil, place.Errorf("with its aliases expanded, the file holds more than %w of %d values", ErrLimit, maxNodes)
	case p.size > MaxBytes:
		return nil, place.Errorf("with its aliases expanded, the file is larger than %w of %d MiB", ErrLimit, MaxBytes>>20)
	case depth > maxDepth:
		return nil, place.Errorf("values are nested deeper than %w of %d levels", ErrLimit, maxDepth)
	case n.Kind == yaml.AliasNode:
		return p.expand(n.Alias, offset, depth+1)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: place.Line}
	for _, child := range n.Content {
		copied, err := p.expand(child, offset, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, copied)
	}
	if n.Kind == yaml.MappingNode {
		return out, p.merge(out, p.allowRepeats && depth > 0)
	}
	return out, nil
}

func (p *parser) merge(mapping *yaml.Node, allowRepeats bool) error {
	var own, merged []*yaml.Node
	index := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		switch at, repeated := index[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated && allowRepeats:
			own[at+1] = value
		case repeated:
			return Place{p.file, key.Line}.Errorf("the key %q is already set on line %d", key.Value, own[at].Line)
		default:
			index[key.Value], own = len(own), append(own, key, value)
		}
	}
	if len(own) == len(mapping.Content) {
		return nil
	}
	for _, other := range merged {
		if other.Kind != yaml.MappingNode {
			return Place{p.file, other.Line}.Errorf("<< merges only mappings")
		}
		for pair := range slices.Chunk(other.Content, 2) {
			if _, set := index[pair[0].Value]; !set {
				index[pair[0].Value], own = len(own), append(own, pair...)
			}
		}
	}
	p.source.unmerged[mapping], mapping.Content = mapping.Content, own
	return nil
}
