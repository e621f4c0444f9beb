package plan

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// HTTP sends a request to a program.
type HTTP struct {
	// Method is GET by default, or POST with a body.
	Method string `yaml:"method"`
	// URL must lead to loopback.
	URL string `yaml:"url"`
	// Headers are a mapping.
	Headers map[string]string `yaml:"headers,omitempty"`
	// Body is sent as JSON, unless it is a text.
	Body *JSON `yaml:"body,omitempty"`
	// Keep gives later http and exec steps a variable for each part of the answer that it names, as in `{ID: body.id}`.
	Keep map[string]Part `yaml:"keep,omitempty"`
	// Retry sends it again if it fails during a fault (true).
	Retry bool `yaml:"retry"`
}

var (
	httpMethod = regexp.MustCompile(`^[A-Z]+$`)
	httpURL    = regexp.MustCompile(`^((?i:https?)://[^\s/]|\$\{\w+_URL\})\S*$`)
)

// DecodeYAML also accepts a URL alone, or after its method. The default is GET, or with a body POST.
func (h *HTTP) DecodeYAML(n yamlfile.Node) error {
	h.Retry = true
	if words := strings.Fields(n.Value); n.IsText() && len(words) == 2 {
		h.Method, h.URL = words[0], words[1]
	} else if n.IsText() {
		h.URL = n.Value
	} else if err := n.DecodeFields(h); err != nil {
		return err
	}
	if h.Method == "" && h.Body != nil {
		h.Method = http.MethodPost
	}
	h.Method = strings.ToUpper(cmp.Or(h.Method, http.MethodGet))
	switch {
	case !httpMethod.MatchString(h.Method):
		return n.Place().Errorf("%q is no HTTP method", h.Method)
	case !httpURL.MatchString(h.URL) && !strings.HasPrefix(h.URL, referenceStart):
		return n.Place().Errorf(`http needs a url with no space in it, as in "http://127.0.0.1:${PORT_1}/orders"; found %q`, h.URL)
	}
	return nil
}

// String leaves out the headers, which may hold credentials.
func (h HTTP) String() string {
	if h.Body == nil {
		return h.Method + " " + h.URL
	}
	return fmt.Sprintf("%s %s with %s", h.Method, h.URL, history.ValueOf(h.Body.Value))
}

// SQL is statements that the user runs in Postgres.
type SQL string

// DecodeYAML insists on a text.
func (s *SQL) DecodeYAML(n yamlfile.Node) error {
	if !n.IsText() || strings.TrimSpace(n.Value) == "" {
		return n.Place().Errorf("sql needs a statement, as in sql: SELECT count(*) FROM orders; put it in quotes if it has a colon")
	}
	*s = SQL(n.Value)
	return nil
}
