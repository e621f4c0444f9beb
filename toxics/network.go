package toxics

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
	"golang.org/x/sync/errgroup"

	"github.com/racelab/racelab/history"
)

// Network is one scenario's links in a toxiproxy server, which other
// scenarios may share.
type Network struct {
	toxiproxy *toxiproxy.Client
	recorder  *history.Recorder

	mu     sync.Mutex
	links  map[Path][]*link // by who dials whom
	faults []*Fault
}

// NewNetwork uses the toxiproxy server whose API is at address.
func NewNetwork(address string, recorder *history.Recorder) *Network {
	return &Network{toxiproxy: toxiproxy.NewClient(address), recorder: recorder, links: map[Path][]*link{}}
}

// Link makes the link on which dials.From reaches dials.To. It carries
// connections from the address listen to the address upstream.
func (n *Network) Link(ctx context.Context, dials Path, listen, upstream string) error {
	return untilDone(ctx, func() error {
		proxy, err := n.toxiproxy.CreateProxy(rand.Text(), listen, upstream)
		if err != nil {
			return fmt.Errorf("create the toxiproxy link from %s to %s: %w", dials.From, dials.To, err)
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.links[dials] = append(n.links[dials], newLink(proxy))
		return nil
	})
}

// Cut discards all that is sent along the paths, so that senders hang as they
// do in a real partition. Nor does one end learn that the other has closed, until
// a fault on that path begins or ends. Healing closes the connections that it
// touched. What a latency or a bandwidth limit still holds is delivered before
// the cut begins.
func (n *Network) Cut(ctx context.Context, paths Paths) (*Fault, error) {
	what := history.Fault{Kind: "partition", Text: "cut " + paths.String(), Permit: permitLoss}
	return n.injectToxic(ctx, what, paths, "timeout", toxiproxy.Attributes{"timeout": 0})
}

// Slow delays all that is sent along the paths by latency, give or take up to
// jitter. Healing delivers at once what is still on its way.
func (n *Network) Slow(ctx context.Context, paths Paths, latency, jitter time.Duration) (*Fault, error) {
	if latency < time.Millisecond || jitter < 0 {
		return nil, fmt.Errorf("latency %s with jitter %s: latency must be at least 1ms, and jitter not negative", latency, jitter)
	}
	text := fmt.Sprintf("delay %s by %s", paths, latency)
	if jitter > 0 {
		text += " ± " + jitter.String()
	}
	return n.injectToxic(ctx, history.Fault{Kind: "latency", Text: text, Permit: permitDelay}, paths,
		"latency", toxiproxy.Attributes{"latency": latency.Milliseconds(), "jitter": jitter.Milliseconds()})
}

// Throttle limits each connection's bandwidth along the paths.
func (n *Network) Throttle(ctx context.Context, paths Paths, kilobytesPerSecond int) (*Fault, error) {
	if kilobytesPerSecond < 1 {
		return nil, fmt.Errorf("bandwidth of %d kB/s: it must be at least 1; use Cut for none", kilobytesPerSecond)
	}
	what := history.Fault{Kind: "bandwidth", Text: fmt.Sprintf("limit %s to %d kB/s", paths, kilobytesPerSecond), Permit: permitDelay}
	return n.injectToxic(ctx, what, paths, "bandwidth", toxiproxy.Attributes{"rate": kilobytesPerSecond})
}

// Reset resets each connection as soon as it sends along the paths.
func (n *Network) Reset(ctx context.Context, paths Paths) (*Fault, error) {
	what := history.Fault{Kind: "reset", Text: "reset connections " + paths.String(), Permit: permitReset}
	return n.injectToxic(ctx, what, paths, "reset_peer", toxiproxy.Attributes{"timeout": 0})
}

func (n *Network) flows(paths Paths) ([]*flow, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(paths) == 0 {
		return nil, errors.New("a network fault needs at least one path")
	}
	var flows []*flow
	for i, path := range paths {
		if slices.Index(paths, path) < i {
			continue
		}
		requests, replies := n.links[path], n.links[path.reverse()]
		if len(requests)+len(replies) == 0 {
			return nil, fmt.Errorf("no link joins %q and %q", path.From, path.To)
		}
		for _, l := range requests {
			flows = append(flows, l.requests)
		}
		for _, l := range replies {
			flows = append(flows, l.replies)
		}
	}
	return flows, nil
}

func (n *Network) injectToxic(ctx context.Context, what history.Fault, paths Paths, kind string, attributes toxiproxy.Attributes) (*Fault, error) {
	flows, err := n.flows(paths)
	if err != nil {
		return nil, err
	}
	what.Parts = paths.parts()
	t := toxic{name: rand.Text(), kind: kind, attributes: attributes}
	onEachFlow := func(ctx context.Context, edit func(*flow, toxic) error) error {
		var group errgroup.Group
		for _, f := range flows {
			group.Go(func() error { return f.change(func() error { return edit(f, t) }) })
		}
		if err := untilDone(ctx, group.Wait); err != nil {
			return fmt.Errorf("%s: toxiproxy: %w", what.Text, err)
		}
		return nil
	}
	fault, err := inject(n.recorder, what,
		func() error { return onEachFlow(ctx, (*flow).add) },
		func(ctx context.Context) error { return onEachFlow(ctx, (*flow).remove) })
	if err == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.faults = append(n.faults, fault)
	}
	return fault, err
}

// Heal ends every network fault that is still in force.
func (n *Network) Heal(ctx context.Context) error {
	n.mu.Lock()
	faults := n.faults
	n.faults = nil
	n.mu.Unlock()
	var err error
	for _, fault := range faults {
		err = errors.Join(err, fault.Heal(ctx))
	}
	return err
}

// Close deletes the links, which closes their connections.
func (n *Network) Close(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var group errgroup.Group
	for _, links := range n.links {
		for _, l := range links {
			group.Go(l.proxy.Delete)
		}
	}
	clear(n.links)
	return untilDone(ctx, group.Wait)
}

// untilDone stops waiting for call when ctx ends. The toxiproxy client takes no
// context, and gives up by itself after 30 s.
func untilDone(ctx context.Context, call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
			return fmt.Errorf("its API timed out, as it does when a link's data is stuck: %w", err)
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
