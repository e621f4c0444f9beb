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

// Annotate writes, on GitHub Actions, the commands that show each finding at its
// line in a pull request. A known one is a notice. Elsewhere it writes nothing.
func Annotate(w io.Writer, results Results) {
	if !terminal.IsGitHubLog() {
		return
	}
	escape := func(escaper *strings.Replacer, text string) string { return terminal.Printable(escaper.Replace(text)) }
	for _, f := range errorsFirst(results.Findings) {
		command, where := string(f.Level), ""
		if f.Known != nil {
			command = "notice"
		}
		if file, line := f.place(); file != "" {
			where = fmt.Sprintf("file=%s,line=%d,", escape(propertyEscaper, file), line)
		}
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", command, where, escape(propertyEscaper, "racelab "+f.Check+" "+f.ID),
			escape(messageEscaper, shorten.Text(f.message(), maxDetailRunes)))
	}
}
