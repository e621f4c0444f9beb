// Package nemesis injects random faults. One seed gives one sequence of choices;
// what they do to the servers depends on timing.
package nemesis

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/toxics"
)

// Process is a server or operator that can be killed and paused.
type Process interface {
	toxics.Killable
	toxics.Pausable
}

// Nemesis knows what it may disturb in one site.
type Nemesis struct {
	site      *fixtures.Site
	rand      *rand.Rand
	links     toxics.Paths
	processes []Process
	cluster   *fixtures.Etcd
}

// New returns a nemesis with no targets.
func New(site *fixtures.Site, seed int64) *Nemesis {
	const stream = 1 << 63 // apart from the writers'
	return &Nemesis{site: site, rand: rand.New(rand.NewPCG(uint64(seed), stream))}
}

// Links adds clients' links to their servers.
func (n *Nemesis) Links(links ...toxics.Path) { n.links = append(n.links, links...) }

// Processes adds programs to kill and pause.
func (n *Nemesis) Processes(processes ...Process) { n.processes = append(n.processes, processes...) }

// Cluster adds an etcd cluster's members, whoever they are at the time, and their peer links.
func (n *Nemesis) Cluster(cluster *fixtures.Etcd) { n.cluster = cluster }

// IntN makes a choice in the nemesis's sequence.
func (n *Nemesis) IntN(choices int) int { return n.rand.IntN(choices) }

// Round injects a severe fault and a mild one, calls during, heals both, and
// rests. during may be nil. It runs beside the faults and may outlast them.
func (n *Nemesis) Round(ctx context.Context, during func() error) error {
	length, rest := n.duration(200*time.Millisecond, 1200*time.Millisecond), n.duration(100*time.Millisecond, 500*time.Millisecond)
	var heals []heal
	for _, moves := range [][]move{n.severeMoves(), n.mildMoves()} {
		h, err := pick(n, moves)(ctx)
		if err != nil {
			return err
		}
		heals = append(heals, h)
	}
	finished := make(chan error, 1)
	if during == nil {
		finished <- nil
	} else {
		go func() { finished <- during() }()
	}
	err := wait(ctx, length)
	// A paused process resumes first, since toxiproxy can hang on a peer that does not read.
	for _, h := range heals {
		err = errors.Join(err, h(ctx))
	}
	if err != nil {
		return err
	}
	return errors.Join(<-finished, wait(ctx, rest))
}

func (n *Nemesis) duration(least, most time.Duration) time.Duration {
	return (least + time.Duration(n.rand.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func pick[T any](n *Nemesis, choices []T) T { return choices[n.rand.IntN(len(choices))] }

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
