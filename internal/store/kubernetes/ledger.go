package kubernetes

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// created is an object that racelab, or a client behind its gate, has made.
type created struct {
	key string
	uid types.UID
}

// ledger has what one run, or the manifests, made in an existing cluster. It is safe for concurrent use.
type ledger struct {
	mu sync.Mutex
	// objects are in the order of their creation. A run lists none inside its own namespaces.
	objects []created
	// written has the keys of what a run wrote inside its own namespaces.
	written map[string]bool
}

func (l *ledger) add(o created) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects = append(l.objects, o)
}

func (l *ledger) all() []created {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.objects)
}

func (l *ledger) has(uid types.UID) bool {
	return uid != "" && slices.ContainsFunc(l.all(), func(o created) bool { return o.uid == uid })
}

func (l *ledger) hasNamespace(name string) bool {
	return slices.ContainsFunc(l.all(), func(o created) bool { return o.key == namespaceKey(name) })
}

func (l *ledger) noteWritten(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written == nil {
		l.written = map[string]bool{}
	}
	l.written[key] = true
}

func (l *ledger) writtenIn(namespace string) (keys []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.written {
		if _, home, _ := splitKey(key); home == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}
