package toxics

import (
	"errors"
	"slices"
	"sync"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
)

// link is one proxy of toxiproxy.
type link struct {
	proxy             *toxiproxy.Proxy
	requests, replies *flow
}

func newLink(proxy *toxiproxy.Proxy) *link {
	return &link{proxy: proxy, requests: &flow{proxy: proxy, stream: "upstream"}, replies: &flow{proxy: proxy, stream: "downstream"}}
}

type toxic struct {
	name, kind string
	attributes toxiproxy.Attributes
}

func (t toxic) isCut() bool     { return t.kind == "timeout" }
func (t toxic) holdsData() bool { return t.kind == "latency" || t.kind == "bandwidth" }

// heldClose follows the toxic of a cut, which discards data but would pass on a FIN.
var heldClose = toxic{name: "held-close", kind: "slow_close", attributes: toxiproxy.Attributes{"delay": time.Hour.Milliseconds()}}

// flow is one direction of a link. Its data passes its toxics in the order in
// which they were added.
type flow struct {
	proxy  *toxiproxy.Proxy
	stream string

	mu      sync.Mutex
	holders []toxic
	cuts    int
}

// change runs edit with heldClose off the flow. Toxiproxy loses track of the toxics
// behind one that has closed a connection, and would hold that close for good.
func (f *flow) change(edit func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cuts > 0 {
		if err := f.detach(heldClose); err != nil {
			return err
		}
	}
	err := edit()
	if f.cuts > 0 {
		err = errors.Join(err, f.attach(heldClose))
	}
	return err
}

// add keeps the toxics that hold data behind all others. In front of one that
// ends connections they are left with data that nobody takes, and toxiproxy
// hangs on removing them.
func (f *flow) add(t toxic) error {
	if t.isCut() {
		f.cuts++
	}
	if t.holdsData() {
		f.holders = append(f.holders, t)
		return f.attach(t)
	}
	for _, holder := range f.holders {
		if err := f.detach(holder); err != nil {
			return err
		}
	}
	for _, next := range append([]toxic{t}, f.holders...) {
		if err := f.attach(next); err != nil {
			return err
		}
	}
	return nil
}

func (f *flow) remove(t toxic) error {
	if t.isCut() {
		f.cuts--
	}
	f.holders = slices.DeleteFunc(f.holders, func(holder toxic) bool { return holder.name == t.name })
	return f.detach(t)
}

func (f *flow) attach(t toxic) error {
	_, err := f.proxy.AddToxic(t.name+f.stream, t.kind, f.stream, 1, t.attributes)
	return err
}

func (f *flow) detach(t toxic) error { return f.proxy.RemoveToxic(t.name + f.stream) }
