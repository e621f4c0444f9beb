package netns

import (
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Pool keeps closed namespaces for the next use, since a new one costs as much as a
// program's start. The zero value works, and it is safe for concurrent use.
type Pool struct {
	mu     sync.Mutex
	closed bool
	idle   []*keeper

	strayed atomic.Bool

	// The namespaces share a list of the machine's listeners, which takes milliseconds to make.
	scanning sync.Mutex
	scanned  time.Time
	found    []netip.AddrPort
}

// HasStrayed reports whether a program in a namespace, now closed, tried to leave it.
func (p *Pool) HasStrayed() bool { return p.strayed.Load() }

func (p *Pool) take() (*keeper, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		taken := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return taken, nil
	}
	p.mu.Unlock()
	return startKeeper()
}

func (p *Pool) put(k *keeper) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return k.stop()
	}
	p.idle = append(p.idle, k)
	return nil
}

func (p *Pool) listeners(age time.Duration) ([]netip.AddrPort, error) {
	oldest := time.Now().Add(-age)
	p.scanning.Lock()
	defer p.scanning.Unlock()
	if began := time.Now(); p.scanned.Before(oldest) {
		found, err := loopbackListeners()
		if err != nil {
			return nil, err
		}
		p.scanned, p.found = began, found
	}
	return p.found, nil
}

// Close ends the idle namespaces, and the others as they are closed.
func (p *Pool) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, k := range p.idle {
		err = errors.Join(err, k.stop())
	}
	p.closed, p.idle = true, nil
	return err
}
