package scaffold

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
	"github.com/racelab/racelab/internal/explore/scaffold/requests"
)

var (
	httpFile   = regexp.MustCompile(`(?i)\.(http|rest)$`)
	manualName = regexp.MustCompile(`(?i)\.(mdx?|rst|adoc)$|^readme(\.txt)?$`)
)

// findRequests takes those that the project shows, and makes one up for each route that they miss.
func (s *service) findRequests() []requests.Request {
	var found []requests.Request
	for _, file := range s.named(manualName) {
		if areaOf(file) != inNotes {
			found = append(found, requests.InPage(file, s.ownText)...)
		}
	}
	for _, file := range s.named(httpFile) {
		found = append(found, requests.InHTTPFile(file, s.ownText)...)
	}
	found = slices.DeleteFunc(found, func(r requests.Request) bool { return s.portFor(r) == "" })
	if first := s.parts[0]; first.source != nil && first.readyPort != "" {
		var made []requests.Request
		for _, route := range first.source.Routes() {
			if !slices.ContainsFunc(found, func(r requests.Request) bool { return r.Fits(route.Method, route.Pattern) }) {
				made = append(made, requests.Request{Method: route.Method, Path: requests.FillPath(route.Pattern), Body: route.Body, File: route.File})
			}
		}
		// What is made comes before what is changed, and a whole before its parts.
		slices.SortStableFunc(made, func(a, b requests.Request) int {
			return depth(strings.TrimSuffix(a.Path, "/")) - depth(strings.TrimSuffix(b.Path, "/"))
		})
		found = append(found, made...)
	}
	return requests.Arrange(found)
}

// ownText is empty for a file that is not the project's, which a page may name too.
func (s *service) ownText(file string) string {
	if !slices.Contains(s.files, file) {
		return ""
	}
	return strings.TrimPrefix(s.text(file), "\ufeff")
}

// portFor returns the one in a run of the program that a request is for, or "".
func (s *service) portFor(r requests.Request) string {
	for _, g := range s.parts {
		isPublished := slices.ContainsFunc(g.container.Ports, func(p compose.Port) bool { return p.Published == r.Port && p.Target == g.ownPort })
		if r.Port != "" && (isPublished || r.Port == g.ownPort) {
			return g.readyPort
		}
	}
	if r.Port != "" && slices.Contains(s.foreignPorts, r.Port) || r.Port == "2379" {
		return ""
	}
	return s.parts[0].readyPort
}

// answer is how a request fared. Its status is 0 if it failed outright.
type answer struct {
	requests.Request
	status int
	body   []byte
	detail string
}

func (a answer) isFailure() bool { return a.status == 0 }
func (a answer) isRefusal() bool { return a.isFailure() || a.status >= http.StatusBadRequest }

func (a answer) String() string {
	return fmt.Sprintf("%s (%s): %s", a.Request, a.File, cmp.Or(a.detail, http.StatusText(a.status)))
}

func (s *service) workloadWarnings() (warnings []string) {
	if s.needsCopy() {
		warnings = append(warnings, fmt.Sprintf("the migrations have down parts, so their up parts were copied to %s; add later ones there", s.schema.copyName))
	}
	const example = `- http: {method: POST, url: "http://127.0.0.1:%s/PATH", body: {KEY: VALUE}}`
	switch port := s.parts[0].readyPort; {
	case slices.ContainsFunc(s.leftOut, func(a answer) bool { return a.status == http.StatusUnauthorized || a.status == http.StatusForbidden }):
		warnings = append(warnings, "requests that need a login were left out; give the login keep: {TOKEN: body.token}, and add them with headers: {Authorization: \"Bearer ${TOKEN}\"}")
	case s.parts[0].once || slices.ContainsFunc(s.requests, func(r requests.Request) bool { return !r.IsRead() }):
	case port != "":
		warnings = append(warnings, "the workload has no request that writes; add one:\n  "+fmt.Sprintf(example, port))
	default:
		warnings = append(warnings, "found no port that the program listens on, so the workload only starts it; give it work with a step sql or exec")
	}
	return warnings
}
