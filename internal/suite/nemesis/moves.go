package nemesis

import (
	"context"
	"slices"
	"time"

	"github.com/racelab/racelab/toxics"
)

type (
	heal func(context.Context) error
	move func(context.Context) (heal, error)
)

func healing(fault *toxics.Fault, err error) (heal, error) {
	if err != nil {
		return nil, err
	}
	return fault.Heal, nil
}

// mildMoves slow things down.
func (n *Nemesis) mildMoves() []move { return []move{n.slow, n.delayAtGate} }

// severeMoves stop things.
func (n *Nemesis) severeMoves() []move {
	moves := []move{n.kill, n.pause, n.cutLink, n.cutOneWay, n.reset}
	if n.cluster != nil {
		moves = append(moves, n.isolateLeader, n.isolateMinority, n.bridge)
	}
	return moves
}

// members returns the names of the running members, in a random order.
func (n *Nemesis) members() []string {
	var names []string
	for _, m := range n.runningMembers() {
		names = append(names, m.Name())
	}
	n.rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func (n *Nemesis) runningMembers() []Process {
	var running []Process
	if n.cluster != nil {
		for _, m := range n.cluster.Members() {
			if m.Running() {
				running = append(running, m)
			}
		}
	}
	return running
}

// path returns a client's link or a peer link, in either direction.
func (n *Nemesis) path() toxics.Path {
	paths := slices.Clone(n.links)
	if members := n.members(); len(members) > 1 {
		paths = append(paths, toxics.OneWay(members[0], members...)...)
	}
	path := pick(n, paths)
	if n.rand.IntN(2) == 0 {
		path.From, path.To = path.To, path.From
	}
	return path
}

func (n *Nemesis) bothWays() toxics.Paths {
	path := n.path()
	return toxics.Between(path.From, path.To)
}

func (n *Nemesis) process() Process { return pick(n, slices.Concat(n.processes, n.runningMembers())) }

func (n *Nemesis) slow(ctx context.Context) (heal, error) {
	latency := n.duration(5*time.Millisecond, 100*time.Millisecond)
	return healing(n.site.Network.Slow(ctx, n.bothWays(), latency, (latency / 2).Round(time.Millisecond)))
}

func (n *Nemesis) delayAtGate(context.Context) (heal, error) {
	trap := n.site.Gate.Delay(toxics.Match{Commits: true}, n.duration(5*time.Millisecond, 100*time.Millisecond))
	return func(ctx context.Context) error {
		// A planned fault must fire, and the writers are still at work.
		_, err := trap.Reached(ctx)
		trap.Release()
		return err
	}, nil
}

func (n *Nemesis) kill(ctx context.Context) (heal, error) {
	return healing(toxics.Kill(ctx, n.site.Recorder, n.process()))
}

func (n *Nemesis) pause(ctx context.Context) (heal, error) {
	return healing(toxics.Pause(ctx, n.site.Recorder, n.process()))
}

func (n *Nemesis) cutLink(ctx context.Context) (heal, error) {
	return healing(n.site.Network.Cut(ctx, n.bothWays()))
}

func (n *Nemesis) cutOneWay(ctx context.Context) (heal, error) {
	return healing(n.site.Network.Cut(ctx, toxics.Paths{n.path()}))
}

func (n *Nemesis) reset(ctx context.Context) (heal, error) {
	return healing(n.site.Network.Reset(ctx, n.bothWays()))
}

func (n *Nemesis) isolateLeader(ctx context.Context) (heal, error) {
	leader, _, err := n.cluster.Leader(ctx)
	if err != nil {
		return nil, err
	}
	return healing(n.site.Network.Cut(ctx, toxics.Between(leader.Name(), n.members()...)))
}

func (n *Nemesis) isolateMinority(ctx context.Context) (heal, error) {
	members := n.members()
	minority := max(1, (len(members)-1)/2)
	return healing(n.site.Network.Cut(ctx, toxics.Split(members[:minority], members[minority:])))
}

// bridge splits the members in two, but for one that hears both sides.
func (n *Nemesis) bridge(ctx context.Context) (heal, error) {
	members := n.members()
	if len(members) > 2 {
		members = members[1:]
	}
	return healing(n.site.Network.Cut(ctx, toxics.Split(members[:len(members)/2], members[len(members)/2:])))
}
