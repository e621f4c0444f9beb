package pgwire

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// token finds comments, literals, names and semicolons. It does not find
	// the end of a dollar-quoted string, which repeats its start.
	token = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?:[A-Za-z_]\w*)?\$|(?:"(?:[^"]|"")*"|[\pL_][\pL\w$]*|\.)+|;`)

	rowWrites   = []string{"insert", "update", "delete", "merge"}
	otherWrites = []string{"create", "alter", "drop", "truncate", "grant", "revoke", "do", "call", "refresh", "comment"}
)

// command is what one SQL statement does, as far as its text tells. A function
// that writes is not seen through.
type command struct {
	verb, table string
	writes      bool
}

// commands splits SQL text into its statements.
func commands(sql string) []command {
	var all []command
	var words []string
	for sql += "\n;"; ; {
		at := token.FindStringIndex(sql)
		if at == nil {
			return all
		}
		word := sql[at[0]:at[1]]
		sql = sql[at[1]:]
		switch {
		case word == ";" && len(words) > 0:
			all, words = append(all, classify(words)), nil
		case word[0] == '$':
			_, sql, _ = strings.Cut(sql, word)
		case strings.Contains(word, `"`) && !strings.HasSuffix(word, "'") && word[0] != '-' && word[0] != '/':
			words = append(words, word)
		case !strings.ContainsAny(word, ";-/'"):
			words = append(words, strings.ToLower(word))
		}
	}
}

func classify(words []string) command {
	c := command{verb: words[0]}
	switch c.verb {
	case "with":
		c.verb = "select"
		for i, word := range words {
			// FOR UPDATE and FOR NO KEY UPDATE only lock.
			if slices.Contains(rowWrites, word) && words[i-1] != "for" && words[i-1] != "key" {
				c.verb, words = word, words[i:]
				break
			}
		}
	case "start":
		c.verb = "begin"
	case "end":
		c.verb = "commit"
	case "abort":
		c.verb = "rollback"
	}
	if c.verb == "rollback" && slices.Contains(words, "to") {
		c.verb = "rollback to"
	}
	c.writes = slices.Contains(rowWrites, c.verb) || slices.Contains(otherWrites, c.verb) ||
		c.verb == "copy" && slices.Contains(words, "stdin")
	for i, word := range words {
		leads := word == "from" || word == "into" || word == "table" || i == 0 && (word == "update" || word == "copy" || word == "truncate")
		if !leads {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(words[i+1:min(len(words), i+6)]), func(w string) bool {
			return slices.Contains([]string{"only", "if", "not", "exists", "table"}, w)
		})
		if len(rest) > 0 {
			c.table = strings.TrimPrefix(strings.ReplaceAll(rest[0], `"`, ""), "public.")
			break
		}
	}
	return c
}
