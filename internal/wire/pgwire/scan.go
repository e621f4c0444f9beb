package pgwire

import (
	"regexp"
	"slices"
	"strings"
)

// Statement is the outline of one SQL statement, or of one line of psql's own,
// which starts with a backslash.
type Statement struct {
	// Start and End are its place in the text, without leading comments.
	Start, End int
	// Words are its keywords and names, in lower case unless they are quoted. Those
	// of a SET include the words in its strings.
	Words []string
}

// NextStatement finds the first statement at or after an offset. It ends one
// where psql would, and leaves all errors to the server.
func NextStatement(sql string, from int) (s Statement, found bool) {
	// depth counts parentheses, and the blocks of a function's BEGIN ATOMIC.
	depth := 0
	for at := from; at < len(sql); {
		kind, size := nextToken(sql[at:])
		text := sql[at : at+size]
		if !found && kind != blank && text != ";" {
			s.Start, found = at, true
			if text == `\` {
				line, _, _ := strings.Cut(sql[at:], "\n")
				return Statement{Start: at, End: at + len(line), Words: strings.Fields(line)}, true
			}
		}
		at += size
		if s.End = at; found && text == ";" && depth <= 0 {
			break
		}
		depth += s.add(kind, text, depth)
	}
	return s, found
}

// add takes a token, and returns how it changes the depth.
func (s *Statement) add(kind tokenKind, text string, depth int) int {
	switch {
	case text == "(":
		return 1
	case text == ")":
		return -1
	case kind == quotedText && len(s.Words) > 0 && s.Words[0] == "set":
		s.Words = append(s.Words, strings.Fields(strings.ToLower(strings.Trim(text, "'")))...)
	case kind == name && strings.Contains(text, `"`):
		s.Words = append(s.Words, text)
	case kind == name:
		word := strings.ToLower(text)
		s.Words = append(s.Words, word)
		switch {
		case s.Words[0] != "create":
		case word == "atomic" && s.Words[len(s.Words)-2] == "begin", word == "case" && depth > 0:
			return 1
		case word == "end" && depth > 0:
			return -1
		}
	}
	return 0
}

type tokenKind int

const (
	other tokenKind = iota
	// blank is white space or a comment.
	blank
	// name may be qualified, and quoted in part.
	name
	quotedText
)

var dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_\x{80}-\x{10FFFF}][\w\x{80}-\x{10FFFF}]*)?\$`)

// nextToken returns the kind and size of the first token. One that is not closed
// takes the rest of the text.
func nextToken(sql string) (tokenKind, int) {
	switch c := sql[0]; {
	case c <= ' ':
		return blank, 1
	case strings.HasPrefix(sql, "--"):
		if end := strings.IndexAny(sql, "\r\n"); end >= 0 {
			return blank, end
		}
		return blank, len(sql)
	case strings.HasPrefix(sql, "/*"):
		return commentAt(sql)
	case c == '\'':
		return quotedText, quotedSize(sql, false)
	case (c == 'e' || c == 'E') && strings.HasPrefix(sql[1:], "'"):
		return quotedText, 1 + quotedSize(sql[1:], true)
	case c == '$':
		if quote := dollarQuote.FindString(sql); quote != "" {
			_, rest, _ := strings.Cut(sql[len(quote):], quote)
			return quotedText, len(sql) - len(rest)
		}
	case c == '"' || isLetter(c):
		return name, nameSize(sql)
	}
	return other, 1
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func nameSize(sql string) (size int) {
	for size < len(sql) {
		switch c := sql[size]; {
		case c == '"':
			size += quotedSize(sql[size:], false)
		case isLetter(c) || slices.Contains([]byte("0123456789$."), c):
			size++
		default:
			return size
		}
	}
	return size
}

// quotedSize measures a text in which the quote that opens it is doubled.
func quotedSize(sql string, backslashes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case backslashes && sql[i] == '\\', sql[i] == sql[0] && i+1 < len(sql) && sql[i+1] == sql[0]:
			i++
		case sql[i] == sql[0]:
			return i + 1
		}
	}
	return len(sql)
}

// commentAt measures a comment, which may hold others. One that is not closed is
// no blank, since the server will object to it.
func commentAt(sql string) (tokenKind, int) {
	for i, depth := 0, 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return blank, i + 1
			}
		}
	}
	return other, len(sql)
}
