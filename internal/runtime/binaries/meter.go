package binaries

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// meter shows downloads that run side by side as one, from when the first begins.
type meter struct {
	cache *Cache

	mu        sync.Mutex
	transfers []*transfer
	stop      func()
}

// transfer is how far one download is.
type transfer struct {
	pin Pin
	// size is not positive while it is unknown.
	received, size atomic.Int64
}

// Write counts p as received.
func (t *transfer) Write(p []byte) (int, error) {
	t.received.Add(int64(len(p)))
	return len(p), nil
}

func (m *meter) add(pin Pin) *transfer {
	m.mu.Lock()
	defer m.mu.Unlock()
	added := &transfer{pin: pin}
	m.transfers = append(m.transfers, added)
	if m.stop == nil {
		m.stop = m.cache.show(display{status: m.status, measured: true}, 0)
	}
	return added
}

// close follows the end of every download.
func (m *meter) close() {
	if m.stop != nil {
		m.stop()
	}
}

func (m *meter) status() (text string, share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []string
	var received, size int64
	for _, t := range m.transfers {
		got := t.received.Load()
		names, received, size = append(names, t.pin.String()), received+got, size+max(t.size.Load(), got)
	}
	if size == 0 {
		return "downloading servers, once for this machine", 0
	}
	slices.Sort(names)
	// The amounts come first, since a narrow terminal cuts the end.
	text = fmt.Sprintf("downloaded %.1f of %.1f MB of %s", float64(received)/1e6, float64(size)/1e6, strings.Join(names, ", "))
	return text, float64(received) / float64(size)
}
