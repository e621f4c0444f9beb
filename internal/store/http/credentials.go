package http

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// credentials are those that clients have shown. A history keeps no header, but a
// service may repeat one in a reply or in its state. It is safe for concurrent use.
type credentials struct {
	mu sync.Mutex
	// values has the longest first.
	values []string
}

// minCredential is the length below which a value turns up in a text by chance.
const minCredential = 6

var (
	credentialName = regexp.MustCompile(`(?i)auth(orization)?$|cookie|token|secret|passw|credential|signature|^sig$|(api|access|auth|subscription|account)[-_]?key`)
	// These name a request or a page, and are often an object's UID.
	publicName = regexp.MustCompile(`(?i)idempoten|(client|request|page|next|continuation)[-_]?token`)
)

func (c *credentials) learn(request *http.Request) {
	var found []string
	for _, named := range []map[string][]string{request.Header, request.URL.Query()} {
		for name, values := range named {
			if credentialName.MatchString(name) && !publicName.MatchString(name) {
				found = append(found, values...)
			}
		}
	}
	if _, rest, hasScheme := strings.Cut(request.Header.Get("Authorization"), " "); hasScheme {
		found = append(found, strings.TrimSpace(rest))
	}
	if _, password, ok := request.BasicAuth(); ok {
		found = append(found, password)
	}
	for _, cookie := range request.Cookies() {
		found = append(found, cookie.Value)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, value := range found {
		if len(value) >= minCredential && !slices.Contains(c.values, value) {
			c.values = append(c.values, value)
		}
	}
	slices.SortStableFunc(c.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// hide puts digests in their place, in the form that a history uses.
func (c *credentials) hide(text string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, value := range c.values {
		if strings.Contains(text, value) {
			sum := sha256.Sum256([]byte(value))
			text = strings.ReplaceAll(text, value, fmt.Sprintf("sha256:%x", sum[:8]))
		}
	}
	return text
}

// hideIn returns a copy of decoded JSON without them.
func (c *credentials) hideIn(node any) any {
	switch n := node.(type) {
	case string:
		return c.hide(n)
	case []any:
		out := make([]any, len(n))
		for i := range n {
			out[i] = c.hideIn(n[i])
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(n))
		for key, child := range n {
			out[c.hide(key)] = c.hideIn(child)
		}
		return out
	}
	return node
}
