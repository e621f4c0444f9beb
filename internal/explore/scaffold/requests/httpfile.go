package requests

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"strings"
)

const methods = `GET|POST|PUT|PATCH|DELETE`

var (
	isMethod    = regexp.MustCompile(`^(` + methods + `)$`)
	separator   = regexp.MustCompile(`(?m)^###.*$`)
	definition  = regexp.MustCompile(`(?m)^@([\w.-]+)[ \t]*=[ \t]*(.*\S)[ \t]*$`)
	comment     = regexp.MustCompile(`(?m)^[ \t]*(#|//).*\n?`)
	handler     = regexp.MustCompile(`(?ms)^[<>] \{%.*?%\}|^>>?!? [^\n]*`)
	requestLine = regexp.MustCompile(`^(?:(` + methods + `) +)?(.+?)(?: +HTTP/[\d.]+)?\s*$`)
	queryLine   = regexp.MustCompile(`\n[ \t]*([?&])`)
)

// InHTTPFile returns the requests of a file for the HTTP client of an editor.
func InHTTPFile(file string, read func(file string) string) (found []Request) {
	text := read(file)
	definitions := definition.FindAllStringSubmatch(text, -1)
	text = definition.ReplaceAllString(text, "")
	for i := range definitions { // A later one may use an earlier one.
		d := definitions[len(definitions)-1-i]
		text = strings.NewReplacer("{{"+d[1]+"}}", d[2], "{{ "+d[1]+" }}", d[2]).Replace(text)
	}
	for _, block := range separator.Split(text, -1) {
		head, body, _ := strings.Cut(strings.TrimSpace(handler.ReplaceAllString(comment.ReplaceAllString(block, ""), "")), "\n\n")
		lines := strings.Split(queryLine.ReplaceAllString(head, "$1"), "\n")
		m := requestLine.FindStringSubmatch(lines[0])
		r := Request{Header: http.Header{}, Body: strings.TrimSpace(body), File: file}
		if m == nil || !r.setURL(m[2]) {
			continue
		}
		if name, isFile := strings.CutPrefix(r.Body, "< "); isFile {
			r.Body = strings.TrimSpace(read(path.Join(path.Dir(file), name)))
		}
		for _, line := range lines[1:] {
			r.addHeader(line)
		}
		r.Method = cmp.Or(m[1], http.MethodGet)
		found = append(found, r)
	}
	return found
}
