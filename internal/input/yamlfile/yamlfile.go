// Package yamlfile reads YAML and JSON with the values that kubectl would read,
// reports every mistake with its file and line, and writes YAML that reads back
// the same.
package yamlfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on any YAML file, also once its aliases are expanded. The largest
// CRDs in use have about 3 MiB, 100,000 nodes and 40 levels.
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

	source *source
}

// Place returns where the value starts.
func (n Node) Place() Place { return Place{n.File, n.Line} }

// Items returns the elements of a list.
func (n Node) Items() []Node {
	items := make([]Node, len(n.Content))
	for i, child := range n.Content {
		items[i] = Node{child, n.File, n.source}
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
			return Node{n.Content[i+1], n.File, n.source}, true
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
		return nil, fmt.Errorf("%s: the file is larger than %w of %d MiB", path, ErrLimit, limit>>20)
	}
	return data, err
}

// Text returns data as UTF-8. It may be that already, or UTF-16 with a byte order mark.
func Text(file string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, Place{file, 1 + newlines(text)}.Errorf("this line is not UTF-8 text; save the file as UTF-8")
	}
	return text, nil
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }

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
