package scaffold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/requests"
)

func (s *service) render() []byte {
	var out page
	out.line("operator:")
	out.part("  ", s.parts[0])
	var names []string
	for _, g := range s.parts[1:] {
		if names == nil {
			out.line("programs:")
		}
		names = append(names, programName(g.name, names))
		out.line("  - name: %s", quote(names[len(names)-1]))
		out.part("    ", g)
	}
	s.renderStores(&out)
	if len(s.requests) == 0 && s.parts[0].once {
		return out.Bytes()
	}
	out.line("workloads:\n  - name: requests\n    steps:")
	if len(s.requests) == 0 {
		out.line(`      - wait: {until: "true"}`)
	}
	for i, r := range s.requests {
		if i == 0 || r.File != s.requests[i-1].File {
			out.line("      # From %s.", quote(r.File))
		}
		out.request(r, s.portFor(r))
	}
	return out.Bytes()
}

func (p *page) part(indent string, g *part) {
	whole := g.program
	whole.args = slices.Concat(g.firstArgs, g.args, g.lastArgs)
	p.program(indent, whole)
	if copies, _ := strconv.Atoi(g.container.Deploy.Replicas); copies > 1 {
		p.line("%sreplicas: 2", indent)
	}
	if g.once {
		p.line("%sonce: true", indent)
	} else if g.readyPort != "" {
		p.line("%sreadyPort: %s", indent, g.readyPort)
	}
}

var (
	unfitInName = regexp.MustCompile(`[^a-z0-9]+`)
	// needsPrefix matches the names that a config refuses.
	needsPrefix = regexp.MustCompile(`^(\d.*|operator.*|user|other-writer|racelab|apiserver|controller-manager|postgres|etcd.*|m\d+|)$`)
)

func programName(wish string, taken []string) string {
	name := strings.Trim(unfitInName.ReplaceAllString(strings.ToLower(wish), "-"), "-")
	if needsPrefix.MatchString(name) {
		name = "app-" + name
	}
	name = strings.TrimRight(name[:min(len(name), 36)], "-")
	if slices.Contains(taken, name) {
		return fmt.Sprint(name, "-", len(taken)+1)
	}
	return name
}

func (s *service) renderStores(out *page) {
	files := s.initFiles()
	if s.needsCopy() {
		files = []string{s.schema.copyName}
	}
	switch {
	case len(files) > 0:
		out.line("postgres:\n  init:")
		for _, file := range files {
			out.line("    - %s", quote(file))
		}
	case s.stores.Postgres && len(s.stores.Replicas) > 0:
		out.line("postgres:")
	case s.stores.Postgres:
		out.line("postgres: {}")
	}
	if s.stores.Postgres && len(s.stores.Replicas) > 0 {
		out.line("  replicas: 1")
	}
	switch {
	case s.members > 3:
		out.line("etcd: {members: 5}")
	case s.members > 1:
		out.line("etcd: {members: 3}")
	case s.stores.Etcd:
		out.line("etcd: {}")
	}
}

// sameInYAML matches JSON that YAML reads alike: an object or a list with no escape, and no number that it would respell.
var sameInYAML = regexp.MustCompile(`^[{\[](?:"[ !#-\[\]-~\pL]*"|[{}\[\]:,]|true|false|null|-?\d{1,15}(?:\.\d{0,8}[1-9])?\b)*$`)

func (p *page) request(r requests.Request, port string) {
	literally := func(text string) string {
		text = literally(text)
		for _, name := range r.Uses {
			text = strings.ReplaceAll(text, "$${"+name+"}", "${"+name+"}")
		}
		return text
	}
	url := "http://127.0.0.1:" + port + literally(r.Path)
	header, body := maps.Clone(r.Header), strconv.Quote(literally(r.Body))
	var compact bytes.Buffer
	if kind := header.Get("Content-Type"); json.Compact(&compact, []byte(r.Body)) == nil && (kind == "" || kind == "application/json") {
		if sameInYAML.Match(compact.Bytes()) {
			body = literally(compact.String())
			header.Del("Content-Type")
		} else if header == nil {
			header = http.Header{"Content-Type": {"application/json"}}
		}
	}
	if r.Body == "" && len(header) == 0 && len(r.Keep) == 0 {
		p.line("      - http: %q", r.Method+" "+url)
		return
	}
	p.line("      - http:\n          method: %s\n          url: %q", r.Method, url)
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		fields = append(fields, fmt.Sprintf("%s: %q", quote(name), literally(header.Get(name))))
	}
	if fields != nil {
		p.line("          headers: {%s}", strings.Join(fields, ", "))
	}
	if r.Body != "" {
		p.line("          body: %s", body)
	}
	if len(r.Keep) > 0 {
		var kept []string
		for _, name := range slices.Sorted(maps.Keys(r.Keep)) {
			kept = append(kept, fmt.Sprintf("%s: %q", name, r.Keep[name]))
		}
		p.line("          keep: {%s}", strings.Join(kept, ", "))
	}
}
