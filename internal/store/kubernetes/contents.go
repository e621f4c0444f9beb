package kubernetes

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

const namespaceResource = "namespaces"

// contents is what a control plane holds now, as its observer has seen it. It keeps no past.
type contents struct {
	mu sync.Mutex
	// objects go by namespace and key. A Namespace counts as within itself.
	objects map[string]map[string]history.Record
	changed time.Time
}

// homeOf returns the namespace that the object with a key is in, or is.
func homeOf(key string) string {
	resource, namespace, name := splitKey(key)
	if resource == namespaceResource {
		return name
	}
	return namespace
}

func (c *contents) apply(record history.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed = time.Now()
	home := homeOf(record.Key)
	switch {
	case record.Deleted:
		if delete(c.objects[home], record.Key); len(c.objects[home]) == 0 {
			delete(c.objects, home)
		}
	case c.objects[home] == nil:
		c.objects[home] = map[string]history.Record{record.Key: record}
	default:
		c.objects[home][record.Key] = record
	}
}

func (c *contents) get(key string) (history.Record, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	record, exists := c.objects[homeOf(key)][key]
	return record, exists
}

func (c *contents) unchangedFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.changed)
}

// Values implements the kubelet's cache.
func (c *contents) Values(resource string) (values [][]byte) {
	for _, record := range c.in("") {
		if resourceOf(record.Key) == resource {
			values = append(values, record.Value)
		}
	}
	return values
}

// Value implements the kubelet's cache.
func (c *contents) Value(resource string, name cache.ObjectName) []byte {
	record, _ := c.get(kubewire.Key(resource, name.Namespace, name.Name))
	return record.Value
}

func (c *contents) in(namespace string) []history.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.objects[namespace]))
}

func (c *contents) all() (records []history.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, objects := range c.objects {
		records = slices.AppendSeq(records, maps.Values(objects))
	}
	return records
}
