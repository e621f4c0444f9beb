package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
)

// mostStatements bounds those that a finding quotes of one transaction.
const mostStatements = 4

// comment matches one that has a line to itself, and so would swallow the rest of a statement in one line.
var comment = regexp.MustCompile(`(?m)^\s*--.*$`)

// quoteSQL returns a call's statement or, for a commit, those of its transaction that may have written.
func quoteSQL(h *history.History, op history.Operation) string {
	all := h.Statements(op)
	writes := slices.DeleteFunc(slices.Clone(all), func(statement history.Operation) bool {
		return slices.Contains([]string{"begin", "commit", "select", "set", "show", "savepoint", "release", "ping"}, statement.Verb)
	})
	if len(writes) > 0 {
		all = writes
	}
	var texts []string
	for _, statement := range all[:min(len(all), mostStatements)] {
		texts = append(texts, shorten.Text(strings.TrimSuffix(strings.Join(strings.Fields(comment.ReplaceAllString(statement.Statement, "")), " "), ";"), 200))
	}
	if len(all) > mostStatements {
		texts = append(texts, fmt.Sprintf("and %d more", len(all)-mostStatements))
	}
	return strings.Join(texts, "; ")
}

func (t *trail) committerOf(change *history.Event) (history.Operation, bool) {
	if change.Change.Store != history.Postgres {
		return history.Operation{}, false
	}
	return t.History.Committer(change)
}
