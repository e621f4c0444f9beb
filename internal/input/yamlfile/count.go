package yamlfile

import (
	"bytes"
	"strings"
)

// checkCount refuses a text with too many values before it is parsed. The YAML
// library builds a whole document first, at about 200 bytes for each value.
func checkCount(file string, text []byte) error {
	c := counter{text: text, parent: -1}
	for c.at < len(text) {
		c.next()
		if c.values > maxNodes {
			return Place{file, 1 + newlines(text[:min(c.at, len(text))])}.Errorf("the file holds more than %w of %d values", ErrLimit, maxNodes)
		}
	}
	return nil
}

// CheckLimits refuses a file that is too large for a tool, such as helm, to read safely.
func CheckLimits(path string) error {
	data, err := ReadFile(path, MaxBytes)
	if err != nil {
		return err
	}
	return checkCount(path, data)
}

// counter counts the items, keys and values of YAML or JSON by their punctuation.
// It knows enough to pass over text and comments, and leaves mistakes to the parser.
type counter struct {
	text       []byte
	at, values int
	// line is where the line starts, and word where the latest scalar does.
	line, word int
	// parent is the column of the latest key or dash. A text goes on in the lines that are further in.
	parent int
	// open has the brackets that have yet to be closed.
	open []byte
	// paired tells that the entry in braces has had its colon.
	paired bool
}

func (c *counter) next() {
	char, inFlow := c.text[c.at], len(c.open) > 0
	switch {
	case char == '\n' || char == '\r':
		c.at++
		c.line = c.at
	case char == ' ' || char == '\t':
		c.at++
	case char == '#':
		c.skipUntil("\r\n")
	case char == '[' || char == '{' || inFlow && (char == ']' || char == '}' || char == ','):
		c.punctuation(char)
	case char == ':' && (inFlow || c.isBlank(c.at+1)):
		c.values, c.parent, c.paired = c.values+2, c.word-c.line, true
		c.at++
	case (char == '-' || char == '?') && c.isBlank(c.at+1):
		c.values, c.parent = c.values+1, c.at-c.line
		c.at++
	case c.at == c.line && bytes.HasPrefix(c.text[c.at:], []byte("---")):
		c.values, c.parent, c.at = c.values+1, -1, c.at+3
	case char == '"' || char == '\'':
		c.skipQuoted(char)
	case (char == '&' || char == '!' || char == '%') && !inFlow:
		c.skipUntil(" \t\r\n")
	case (char == '|' || char == '>') && !inFlow:
		c.skipUntil("\r\n")
		c.skipIndented()
	default:
		c.skipPlain(inFlow)
	}
}

func (c *counter) punctuation(char byte) {
	switch last := len(c.open) - 1; {
	case char == '[':
		c.values, c.open = c.values+1, append(c.open, char)
	case char == '{':
		c.open = append(c.open, char)
	case char != ',':
		c.open = c.open[:last]
	case c.open[last] == '[':
		c.values++
	case !c.paired:
		c.values += 2
	}
	c.paired = char == ']' || char == '}'
	c.at++
}

func (c *counter) isBlank(at int) bool {
	return at >= len(c.text) || c.text[at] == ' ' || c.text[at] == '\t' || c.text[at] == '\r' || c.text[at] == '\n'
}

func (c *counter) skipUntil(chars string) {
	for c.at < len(c.text) && strings.IndexByte(chars, c.text[c.at]) < 0 {
		c.at++
	}
}

func (c *counter) skipQuoted(quote byte) {
	c.word = c.at
	for c.at++; c.at < len(c.text) && c.text[c.at] != quote; c.at++ {
		if quote == '"' && c.text[c.at] == '\\' {
			c.at++
		}
	}
	c.at++
}

func (c *counter) skipPlain(inFlow bool) {
	c.word = c.at
	for c.at++; c.at < len(c.text); c.at++ {
		switch char := c.text[c.at]; {
		case char == ':' && c.isBlank(c.at+1), char == '#' && c.isBlank(c.at-1), inFlow && strings.IndexByte(",[]{}", char) >= 0:
			return
		case (char == '\n' || char == '\r') && !inFlow:
			c.skipIndented()
			return
		}
	}
}

// skipIndented goes from the end of a line to the next one that is not further in than parent.
func (c *counter) skipIndented() {
	for c.at < len(c.text) {
		c.at++
		c.line = c.at
		for c.at < len(c.text) && c.text[c.at] == ' ' {
			c.at++
		}
		isSeparator := c.at == c.line && bytes.HasPrefix(c.text[c.at:], []byte("---"))
		if isSeparator || !c.isBlank(c.at) && c.at-c.line <= c.parent {
			return
		}
		c.skipUntil("\r\n")
	}
}
