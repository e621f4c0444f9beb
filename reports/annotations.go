package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/internal/terminal"
)

var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// maxAnnotations is how many of one level GitHub shows for a step. It drops the rest in silence.
const maxAnnotations = 10

// Annotate writes, on GitHub Actions, the commands that show each finding at its
// line in a pull request. A known one is a notice. If a level has too many, its
// last annotation lists the rest. Elsewhere it writes nothing.
func Annotate(w io.Writer, results Results) {
	if !terminal.IsGitHubLog() {
		return
	}
	byLevel := map[string][]Finding{}
	for _, f := range results.Findings {
		level := string(f.Level)
		if f.Known != nil {
			level = "notice"
		}
		byLevel[level] = append(byLevel[level], f)
	}
	for _, level := range []string{"error", "warning", "notice"} {
		findings := byLevel[level]
		alone := len(findings)
		if alone > maxAnnotations {
			alone = maxAnnotations - 1
		}
		for _, f := range findings[:alone] {
			file, line := f.place()
			annotation{level, file, line, "racelab " + f.Check + " " + f.ID, f.message()}.write(w)
		}
		if alone < len(findings) {
			listing(level, findings[alone:]).write(w)
		}
	}
}

type annotation struct {
	level, file    string
	line           int
	title, message string
}

// listing is one annotation, on the config, for several findings.
func listing(level string, findings []Finding) annotation {
	lines := []string{"The job's summary and the report have these in full."}
	for _, f := range findings {
		file, line := f.place()
		lines = append(lines, fmt.Sprintf("%s %s at %s:%d", f.ID, f.Check, file, line))
	}
	return annotation{level, findings[0].Config, 1, fmt.Sprintf("racelab: %d more findings", len(findings)), strings.Join(lines, "\n")}
}

func (a annotation) write(w io.Writer) {
	escape := func(escaper *strings.Replacer, text string) string { return terminal.Printable(escaper.Replace(text)) }
	where := ""
	if a.file != "" {
		where = fmt.Sprintf("file=%s,line=%d,", escape(propertyEscaper, a.file), a.line)
	}
	fmt.Fprintf(w, "::%s %stitle=%s::%s\n", a.level, where, escape(propertyEscaper, a.title), escape(messageEscaper, shorten.Text(a.message, maxDetailRunes)))
}
