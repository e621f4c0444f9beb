package pgwire

import (
	"slices"
	"strings"
)

var (
	rowWrites = []string{"insert", "update", "delete", "merge"}
	// queries write only through a function, and controls not at all.
	queries  = []string{"select", "values", "table", "fetch", "move", "declare", "copy"}
	controls = []string{
		"begin", "commit", "rollback", "rollback to", "savepoint", "release", "set", "reset", "show", "discard", "lock",
		"prepare", "deallocate", "close", "listen", "unlisten", "notify", "vacuum", "analyze", "checkpoint",
	}
	otherWrites = []string{"create", "alter", "drop", "truncate", "grant", "revoke", "do", "call", "refresh", "comment"}
)

// command is what one SQL statement does, as far as its text tells. A function
// that writes is not seen through.
type command struct {
	verb, table string
	writes      bool
	reach       reach
	// locksRows is set if it waits for, and then rechecks, rows that others changed.
	locksRows bool
	// isolation is the level that it gives its transaction, if any.
	isolation isolation
	// chains marks an end of a transaction that begins the next.
	chains bool
}

// reach is the most that a statement can do to the store.
type reach int

const (
	reachesNothing reach = iota
	// reachesFunctions writes only if it calls a function that does.
	reachesFunctions
	// reachesUnknown is for text that does not tell, such as EXECUTE.
	reachesUnknown
	reachesRows
	reachesSchema
)

// commands splits SQL text into its statements.
func commands(sql string) (all []command) {
	for s, found := NextStatement(sql, 0); found; s, found = NextStatement(sql, s.End) {
		if len(s.Words) > 0 {
			all = append(all, classify(s.Words))
		}
	}
	return all
}

func classify(words []string) command {
	c := command{verb: words[0], locksRows: locksRows(words), isolation: isolationSetBy(words)}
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
	c.reach = reachOf(c, words)
	c.chains = slices.Contains(words, "chain") && !slices.Contains(words, "no")
	for i, word := range words {
		leads := word == "from" || word == "into" || word == "table" || word == "on" && c.verb == "create" || i == 0 && (word == "update" || word == "copy" || word == "truncate")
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

func reachOf(c command, words []string) reach {
	switch {
	case c.writes && (slices.Contains(rowWrites, c.verb) || slices.Contains([]string{"copy", "truncate", "do", "call"}, c.verb)):
		return reachesRows
	case c.writes:
		return reachesSchema
	case slices.Contains(controls, c.verb):
		return reachesNothing
	case !slices.Contains(queries, c.verb), c.verb == "copy" && !slices.Contains(words, "stdout"), slices.ContainsFunc(words, hintsAtWrite):
		return reachesUnknown
	}
	return reachesFunctions
}

// hintsAtWrite finds SELECT INTO, a write inside COPY, and the server's functions
// for large objects.
func hintsAtWrite(word string) bool {
	word = strings.TrimPrefix(word, "pg_catalog.")
	return word == "into" || word == "returning" || word == "lowrite" || strings.HasPrefix(word, "lo_")
}

// locksRows finds UPDATE, DELETE, MERGE, an upsert, and FOR UPDATE or FOR SHARE.
func locksRows(words []string) bool {
	if !slices.Contains([]string{"with", "select", "insert", "update", "delete", "merge"}, words[0]) {
		return false
	}
	for i, word := range words {
		before := words[max(i-1, 0)]
		if word == "update" || word == "delete" || word == "merge" && (i == 0 || words[0] == "with") ||
			word == "conflict" && before == "on" || word == "share" && (before == "for" || before == "key") {
			return true
		}
	}
	return false
}
