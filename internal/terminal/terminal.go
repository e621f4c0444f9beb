// Package terminal keeps names and logs from steering a terminal, or a CI job.
package terminal

import (
	"os"
	"regexp"
	"strings"
	"unicode"
)

// workflowCommand matches the start of either form of GitHub's.
var workflowCommand = regexp.MustCompile(`(?m)^([\s\pZ]*:)(:)|(#)(#\[)`)

// IsGitHubLog reports whether GitHub Actions reads the output.
func IsGitHubLog() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

// Printable replaces every control character but newline and tab. On GitHub
// Actions it also parts what the runner would take for a command.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if IsGitHubLog() {
		return workflowCommand.ReplaceAllString(text, "$1$3 $2$4")
	}
	return text
}
