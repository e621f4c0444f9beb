package judge

import (
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// news knows which runs made the actors do something that no run before them had: make a sort of write, or enter a branch of their code.
type news struct {
	done    map[deed]bool
	reached reach.Set
	first   map[*ledger.Record]bool
}

// deed is a sort of write, and whether it changed something. A read is none: clients have many ways to ask again.
type deed struct {
	actor, store, verb, kind, subresource string
	changed                               bool
}

func (n *news) add(record *ledger.Record, run baseline.Run) {
	if n.done == nil {
		n.done, n.first = map[deed]bool{}, map[*ledger.Record]bool{}
	}
	n.first[record] = n.reached.Add(record.Reached)
	for op := range run.History.Operations() {
		d := deed{run.Actors.Of(op.Client), op.Store, op.Verb, op.Kind, op.Subresource, traffic.Changed(*op.Result)}
		if d.actor != "" && op.Commits && !n.done[d] {
			n.done[d], n.first[record] = true, true
		}
	}
}

func (n *news) has(record *ledger.Record) bool { return n.first[record] }
