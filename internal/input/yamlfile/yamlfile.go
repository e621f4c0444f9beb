// Package yamlfile reads YAML as people save it, and reports every mistake with
// its file and line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on any YAML file. The largest CRDs in use have about 3 MiB,
// 100,000 nodes and 40 levels.
const (
	MaxBytes = 32 << 20
	maxDepth = 200
	maxNodes = 2_000_000
)

// Place is a line of a file. Line is 0 for the file as a whole.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error that starts with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Node is a YAML value without aliases, and the file that it came from.
type Node struct {
	*yaml.Node
	File string
}

// Place returns where the value starts.
func (n Node) Place() Place { return Place{n.File, n.Line} }

// Items returns the elements of a list.
func (n Node) Items() []Node {
	items := make([]Node, len(n.Content))
	for i, child := range n.Content {
		items[i] = Node{child, n.File}
	}
	return items
}

// IsText reports whether the value is a single word, number or text.
func (n Node) IsText() bool { return n.Kind == yaml.ScalarNode && !n.isNull() }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.Kind == yaml.SequenceNode }

func (n Node) isNull() bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Field returns the value of a mapping's key.
func (n Node) Field(key string) (Node, bool) {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return Node{n.Content[i+1], n.File}, true
		}
	}
	return Node{}, false
}

// ReadFile returns a file's content, unless it is longer than limit.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", path, limit>>20)
	}
	return data, err
}

// Text returns data as UTF-8, without a byte order mark and with LF line ends.
func Text(file string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n")) // files that were joined
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Place{file, i + 1}.Errorf("this line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return data, nil
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// Parse returns the documents of a file, leaving out the empty ones.
func Parse(file string, data []byte) ([]Node, error) {
	data, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	var documents []Node
	expansion := expander{file: file}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, describeSyntax(file, data, err)
		}
		root, err := expansion.expand(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if node := (Node{root, file}); !node.isNull() {
			documents = append(documents, node)
		}
	}
}

func describeSyntax(file string, data []byte, err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	line, _ := strconv.Atoi(parts[1])
	hint := ""
	switch {
	case bytes.Contains(data, []byte("\n\t")):
		hint = "; indent with spaces, not tabs"
	case bytes.Contains(data, []byte(":\u00a0")):
		hint = "; a colon is followed by a no-break space, so type a plain one"
	case strings.Contains(parts[2], "expected ','") && bytes.Contains(data, []byte("${")):
		hint = `; inside [...] or {...}, put quotes round a value that holds ${...}`
	}
	return Place{file, max(line, 1)}.Errorf("invalid YAML: %s%s", parts[2], hint)
}

// expander copies a tree with its aliases and merge keys resolved.
type expander struct {
	file  string
	nodes int
}

func (x *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	place := Place{x.file, n.Line}
	if x.nodes++; x.nodes > maxNodes {
		return nil, place.Errorf("with its aliases expanded, the file holds more than the limit of %d values", maxNodes)
	}
	if depth > maxDepth {
		return nil, place.Errorf("values are nested deeper than the limit of %d levels", maxDepth)
	}
	if n.Kind == yaml.AliasNode {
		return x.expand(n.Alias, depth+1)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	for _, child := range n.Content {
		copied, err := x.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, copied)
	}
	if n.Kind == yaml.MappingNode {
		return out, x.merge(out)
	}
	return out, nil
}

func (x *expander) merge(mapping *yaml.Node) error {
	var own, merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case lines[key.Value] != 0:
			return Place{x.file, key.Line}.Errorf("the key %q is already set on line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value], own = key.Line, append(own, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return Place{x.file, source.Line}.Errorf("<< merges only mappings")
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if lines[pair[0].Value] == 0 {
				lines[pair[0].Value], own = pair[0].Line, append(own, pair...)
			}
		}
	}
	mapping.Content = own
	return nil
}

// Closest returns the choice that word is most likely a misspelling of, or "".
func Closest(word string, choices []string) string {
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		if len(word) > 2*len(choice)+2 {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// Suggest ends an error about an unknown word with the likely one, or with all.
func Suggest(word string, choices []string) string {
	if best := Closest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}
