package yamlfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// source is what a file's nodes were before they were parsed and merged.
type source struct {
	documents map[*yaml.Node][]byte
	// unmerged holds the pairs of each mapping with a merge key or a repeated key.
	// kubectl lets the later pair win, even if that one is merged in.
	unmerged map[*yaml.Node][]*yaml.Node
}

// JSON converts the value as kubectl would. A whole document goes to kubectl's
// library as the user's own bytes.
func (n Node) JSON() ([]byte, error) {
	text, isDocument := n.source.documents[n.Node]
	if !isDocument {
		return n.convertPart()
	}
	if text[0] == '{' && text[len(text)-1] == '}' && json.Valid(text) { // A YAML document ends with a line break.
		return text, nil
	}
	data, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return nil, n.locate(err)
	}
	return data, nil
}

// convertPart converts a value within a document. Its bytes cannot be cut out,
// since they depend on the indentation and the anchors round them.
func (n Node) convertPart() ([]byte, error) {
	list, err := kubeyaml.YAMLToJSON(append(n.source.spell([]byte("["), n.Node), ']'))
	if err != nil {
		return nil, n.locate(err)
	}
	return list[1 : len(list)-1], nil
}

// locate gives a failed conversion the place of the innermost value that fails.
func (n Node) locate(err error) error {
	for _, item := range n.Items() {
		if _, inner := item.convertPart(); inner != nil {
			return inner
		}
	}
	if n.IsText() {
		return n.Place().Errorf("%s has no form in JSON; if it is text, put it in quotes (%w)", n.describe(), err)
	}
	return n.Place().Errorf("%w", err)
}

var (
	// Every number, boolean, null and merge key is such a word.
	bareWord    = regexp.MustCompile(`^-?[+.\w~<][-+.\w<]*$`)
	standardTag = regexp.MustCompile(`^!![a-z]+$`)
)

// spell appends n on one line, and leaves each choice of type to the reader: bare
// words and tags stay as they were typed, and all other text is escaped. The YAML
// library's printer would change some text.
func (s *source) spell(out []byte, n *yaml.Node) []byte {
	switch {
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range n.Content {
			out = append(s.spell(out, item), ", "...)
		}
		return append(out, ']')
	case n.Kind == yaml.MappingNode:
		pairs, merges := s.unmerged[n]
		if !merges {
			pairs = n.Content
		}
		out = append(out, '{')
		for pair := range slices.Chunk(pairs, 2) {
			out = append(s.spell(append(out, "? "...), pair[0]), " : "...)
			out = append(s.spell(out, pair[1]), ", "...)
		}
		return append(out, '}')
	case n.Style == 0 && n.Value == "":
		return append(out, '~')
	case n.Style == 0 && bareWord.MatchString(n.Value):
		return append(out, n.Value...)
	case n.Style&yaml.TaggedStyle != 0 && standardTag.MatchString(n.Tag):
		out = append(out, n.Tag+" "...)
	}
	return strconv.AppendQuoteToASCII(out, n.Value)
}
