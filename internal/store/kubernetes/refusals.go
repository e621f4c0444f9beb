package kubernetes

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// refusal is a write that was kept from an existing cluster.
type refusal struct {
	// write has the verb and the object, as in "delete secrets team/db".
	write string
	why   reason
}

func (r refusal) String() string { return r.write + ": " + string(r.why) }

// reason tells the user why a write is refused. The empty one permits it.
type reason string

// refusals has each refusal once. It is safe for concurrent use.
type refusals struct {
	mu   sync.Mutex
	list []refusal
}

func (r *refusals) add(refused refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.list, refused) {
		r.list = append(r.list, refused)
	}
}

// mostNamed bounds the refusals that an error names.
const mostNamed = 50

// err is nil if nothing was refused.
func (r *refusals) err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.list) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, refused := range r.list[:min(len(r.list), mostNamed)] {
		fmt.Fprintf(&lines, "\n  %s", refused)
	}
	if more := len(r.list) - mostNamed; more > 0 {
		fmt.Fprintf(&lines, "\n  and %d more", more)
	}
	return fmt.Errorf("racelab refused these writes to the existing cluster; keep the programs to ${NAMESPACE}, or run without --kubeconfig:%s", &lines)
}
