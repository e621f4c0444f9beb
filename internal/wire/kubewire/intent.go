package kubewire

import (
	"net/http"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Intent is what a request can do to a cluster.
type Intent int

const (
	// Unclear could change anything.
	Unclear Intent = iota
	// Reads stores nothing.
	Reads
	// Writes changes its target.
	Writes
	// Connects reaches into its target, as an exec or a proxy does, whatever its method.
	Connects
)

// IntentOf reads a request to an API server that is served under the path base.
func IntentOf(request *http.Request, base string) (Intent, Target) {
	urlPath, isUnder := strings.CutPrefix(request.URL.Path, base)
	// A proxy on the way may read such a path in another way than ParsePath does.
	if !isUnder || len(urlPath) > 1 && path.Clean(urlPath) != strings.TrimSuffix(urlPath, "/") {
		return Unclear, Target{}
	}
	target, isResource := ParsePath(urlPath)
	// A delete that has a body takes its options from there alone.
	isDryRun := request.Method != http.MethodDelete && target.Subresource == "" && slices.Equal(request.URL.Query()["dryRun"], []string{metav1.DryRunAll})
	switch {
	case target.Subresource != "" && target.Subresource != "log" && (target.Streams() || request.Header.Get("Upgrade") != ""):
		return Connects, target
	case slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, request.Method):
		return Reads, target
	case !isResource || target.Watch:
	case request.Method == http.MethodDelete:
		return Writes, target
	case request.Method == http.MethodPost || target.Name != "" && (request.Method == http.MethodPut || request.Method == http.MethodPatch):
		if isDryRun || target.onlyAsks() {
			return Reads, target
		}
		return Writes, target
	}
	return Unclear, target
}
