package toxics

import (
	"context"
	"fmt"
	"sync"

	"github.com/racelab/racelab/history"
)

// Turnstile paces a loop, such as a periodic repair, by stopping the call that
// starts each round. It only chooses when the loop's timer seems to fire, so it
// is no fault, and a call is recorded when it is let through.
type Turnstile struct {
	gate  *Gate
	match Match
	// A stopped call sends on waiting whenever asked, and goes on once it has
	// sent on through.
	waiting, through, opened chan struct{}
	open                     sync.Once
}

// Turnstile stops every fitting call from now on.
func (g *Gate) Turnstile(m Match) *Turnstile {
	t := &Turnstile{gate: g, match: m, waiting: make(chan struct{}), through: make(chan struct{}), opened: make(chan struct{})}
	enlist(g, &g.turnstiles, t)
	return t
}

// Rounds lets the loop run n rounds. It returns when the loop is back at the turnstile.
func (t *Turnstile) Rounds(ctx context.Context, n int) error {
	for range n {
		if err := t.gate.await(ctx, t.through); err != nil {
			return fmt.Errorf("wait for %s: %w", t.match, err)
		}
	}
	if err := t.gate.await(ctx, t.waiting); err != nil {
		return fmt.Errorf("wait for the next of %s: %w", t.match, err)
	}
	return nil
}

// Open lets the loop run freely again.
func (t *Turnstile) Open() { t.open.Do(func() { close(t.opened) }) }

func (g *Gate) queueAtTurnstiles(ctx context.Context, call history.Call) error {
	g.mu.Lock()
	turnstiles := g.turnstiles
	g.mu.Unlock()
	for _, t := range turnstiles {
		if g.fits(t.match, call) {
			if err := t.queue(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Turnstile) queue(ctx context.Context) error {
	for {
		select {
		case t.waiting <- struct{}{}:
		case t.through <- struct{}{}:
			return nil
		case <-t.opened:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
