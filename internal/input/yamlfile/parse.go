package yamlfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubectl "k8s.io/apimachinery/pkg/util/yaml"
)

// Parse returns the documents of a YAML or JSON file, leaving out the empty ones.
// It refuses a key that is set twice.
func Parse(file string, data []byte) ([]Node, error) { return parse(parser{file: file}, data) }

// ParseManifest is Parse for Kubernetes objects, in which the last of a repeated
// key counts, as it does for kubectl. A repeat at the top level is still refused:
// there it means a missing "---", and an object would be lost.
func ParseManifest(file string, data []byte) ([]Node, error) {
	return parse(parser{file: file, allowRepeats: true}, data)
}

// parser collects the documents of one file.
type parser struct {
	file         string
	allowRepeats bool
	source       *source
	documents    []Node
	// nodes and size are what the documents hold, with their aliases expanded.
	nodes, size int
}

func parse(p parser, data []byte) ([]Node, error) {
	text, err := Text(p.file, data)
	if err != nil {
		return nil, err
	}
	if err := checkCount(p.file, text); err != nil {
		return nil, err
	}
	p.source = &source{documents: map[*yaml.Node][]byte{}, unmerged: map[*yaml.Node][]*yaml.Node{}}
	used, err := p.readJSON(text)
	if err != nil {
		return nil, err
	}
	text, offset := text[used:], newlines(text[:used])
	split := p
	if err := split.readEach(text, offset); err == nil || errors.Is(err, ErrLimit) {
		return split.documents, err
	}
	// YAML allows more than kubectl can split: directives, a value on the line of
	// its "---", and an alias of an earlier document's anchor.
	if err := p.readYAML(text, offset); err != nil {
		return nil, err
	}
	return p.documents, nil
}

// readEach splits text as kubectl does, and keeps each document's bytes. The
// offset is the number of lines before text.
func (p *parser) readEach(text []byte, offset int) error {
	// With a smaller buffer, the reader drops a last line that just fills it.
	reader := kubectl.NewYAMLReader(bufio.NewReaderSize(bytes.NewReader(text), len(text)+1))
	for {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		before := len(p.documents)
		if err := p.readYAML(part, offset); err != nil {
			return err
		}
		// kubectl would read only the first document of a part that holds several.
		if len(p.documents) == before+1 && !innerSeparator.Match(part) {
			p.source.documents[p.documents[before].Node] = part
		}
		offset += newlines(part) + 1
	}
}

var innerSeparator = regexp.MustCompile(`[\r\x{85}\x{2028}\x{2029}]---`)

func (p *parser) readYAML(text []byte, offset int) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return p.describeSyntax(text, offset, err)
		}
		if err := p.add(document.Content[0], offset); err != nil {
			return err
		}
	}
}

func (p *parser) add(document *yaml.Node, offset int) error {
	root, err := p.expand(document, offset, 0)
	if node := (Node{root, p.file, p.source}); err == nil && !node.isNull() {
		p.documents = append(p.documents, node)
	}
	return err
}

var (
	syntaxError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	slashComment = regexp.MustCompile(`(?m)^\s*//`)
)

func (p *parser) describeSyntax(text []byte, offset int, err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	hint := ""
	switch {
	case strings.Contains(parts[2], "control characters"):
		line, hint = 1+newlines(text[:max(0, bytes.IndexFunc(text, isControl))]), "; save the file as UTF-8 text"
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		hint = "; remove the ``` lines round the text"
	case kubectl.IsJSONBuffer(text) && slashComment.Match(text):
		hint = "; JSON has no // comments"
	case bytes.Contains(text, []byte("\n\t")):
		hint = "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte(":\u00a0")):
		hint = "; a colon is followed by a no-break space, so type a plain one"
	case strings.Contains(parts[2], "expected ','") && bytes.Contains(text, []byte("${")):
		hint = `; inside [...] or {...}, put quotes round a value that holds ${...}`
	}
	return Place{p.file, offset + max(line, 1)}.Errorf("invalid YAML: %s%s", parts[2], hint)
}

func isControl(r rune) bool {
	return (r < ' ' || r >= 0x7f && r < 0xa0) && !strings.ContainsRune("\t\r\n\u0085", r)
}
