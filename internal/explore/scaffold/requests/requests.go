// Package requests finds the HTTP requests that a project shows its users, and orders them into a workload.
package requests

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is one to a program of the project's.
type Request struct {
	Method string
	// Port is the one that the text names, if any. Path has the query too.
	Port, Path string
	Header     http.Header
	Body       string
	// Keep has the part of its answer for each variable that it sets, and Uses names those in its texts.
	Keep map[string]string
	Uses []string
	// File is where it was found.
	File string
}

func (r Request) String() string { return r.Method + " " + r.Path }

// IsRead reports whether its method promises to change nothing.
func (r Request) IsRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

var (
	// localURL matches one whose host is this machine, or is left to the reader.
	localURL = regexp.MustCompile(`^(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|\$\{?\w+\}?|\{\{[^{}]*\}\}|<[\w-]+>|)(?::(\d+)|:[^/]+)?([/?][^#]*)?(?:#.*)?$`)
	// parameter matches the ways in which routers and manuals leave a part of a path open.
	parameter = regexp.MustCompile(`\{\{[^{}]*\}\}|\$?\{[^/]*\}|<[^<>/]*>|\$\w+|(?:^|\B):[A-Za-z_]\w*|\*\w+`)
	isNumeric = regexp.MustCompile(`(?i)id\W*$|id:|\d|\\d|number|page|limit|offset|count`)
)

// setURL reports whether the URL is one of the project's own.
func (r *Request) setURL(url string) bool {
	m := localURL.FindStringSubmatch(url)
	if m == nil || url == "" {
		return false
	}
	r.Port, r.Path = m[1], FillPath("/"+strings.TrimPrefix(m[2], "/"))
	return true
}

// Word is what stands for a name that is left open, in a path and in a body alike.
const Word = "sample"

// FillPath gives each parameter a value. An id is that of a table's first row.
func FillPath(pattern string) string {
	filled := parameter.ReplaceAllStringFunc(strings.TrimSuffix(pattern, "{$}"), func(name string) string {
		if isNumeric.MatchString(name) {
			return "1"
		}
		return Word
	})
	return strings.ReplaceAll(filled, " ", "%20")
}

// Fits reports whether the request is one for a route.
func (r Request) Fits(method, pattern string) bool {
	path, _, _ := strings.Cut(r.Path, "?")
	return r.Method == method && slices.EqualFunc(strings.Split(strings.Trim(path, "/"), "/"), strings.Split(strings.Trim(pattern, "/"), "/"),
		func(have, want string) bool { return have == want || parameter.MatchString(want) })
}

var (
	// unfit matches the paths that stream, stop the program, or tell of the process and not of the data.
	unfit = regexp.MustCompile(`(?i)/(metrics|debug|pprof|swagger[\w.-]*|openapi[\w.]*|docs|static|assets|favicon\.ico|ws|websocket|sse|stream|watch|subscribe|shutdown|quit)(/|\?|$)|\*`)
	// namesOne matches a path that is about one thing.
	namesOne = regexp.MustCompile(`/(\d+|` + Word + `|[\da-f-]{36})(/|\?|$)`)
)

// The most writes and reads in a workload. Each adds plans to an exploration.
const mostWrites, mostReads = 10, 8

// Arrange returns a workload: the writes, the reads of single things, the deletions, and then the other reads.
func Arrange(found []Request) []Request {
	var kept []Request
	counts := map[bool]int{}
	for _, r := range found {
		isRepeat := slices.ContainsFunc(kept, func(k Request) bool { return k.String() == r.String() && k.Body == r.Body })
		if !isRepeat && !unfit.MatchString(r.Path) && (r.IsRead() && counts[true] < mostReads || !r.IsRead() && counts[false] < mostWrites) {
			kept = append(kept, r)
			counts[r.IsRead()]++
		}
	}
	slices.SortStableFunc(kept, func(a, b Request) int { return a.turn() - b.turn() })
	return kept
}

func (r Request) turn() int {
	switch {
	case r.Method == http.MethodDelete:
		return 2
	case !r.IsRead():
		return 0
	case namesOne.MatchString(r.Path):
		return 1
	}
	return 3
}

// isOpen matches a value that the reader is to fill in.
var isOpen = regexp.MustCompile(`\$\{?[A-Za-z_]|\{\{|<[\w -]+>`)

// addHeader leaves out one that is open, or that a client works out.
func (r *Request) addHeader(line string) {
	name, value, _ := strings.Cut(line, ":")
	name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
	if value != "" && !isOpen.MatchString(value) && !slices.Contains([]string{"Host", "Content-Length", "Accept-Encoding", "Connection"}, name) {
		r.Header.Set(name, value)
	}
}
