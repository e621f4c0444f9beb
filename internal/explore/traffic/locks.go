package traffic

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// Lock is the item of a store by which replicas elect a leader.
type Lock struct {
	Store string `json:"store"`
	Key   string `json:"key"`
}

// WithLocks returns the actors with the locks that a run's events show. A read of
// a lock looks like any other, so only then is it known to be no work.
func (actors Actors) WithLocks(events []*history.Event) Actors {
	isLock := map[Lock]bool{}
	for _, e := range events {
		if c := e.Change; c != nil && !c.Deleted {
			isLock[Lock{c.Store, c.Key}] = model.Of(c.Store).IsLock(c.Record)
		}
	}
	known := slices.Clone(actors)
	for _, e := range events {
		if e.Call == nil || e.Call.Kind == model.Leases {
			continue
		}
		lock := Lock{e.Call.Store, e.Call.Key}
		for i, actor := range known {
			if isLock[lock] && slices.Contains(actor.Clients, e.Call.Client) && !slices.Contains(actor.Locks, lock) {
				known[i].Locks = append(slices.Clip(actor.Locks), lock)
			}
		}
	}
	return known
}

// usesLock is false for a write that is only fenced by a lock.
func (actors Actors) usesLock(call history.Call) bool {
	return slices.ContainsFunc(actors, func(actor Actor) bool { return slices.Contains(actor.Locks, Lock{call.Store, call.Key}) }) &&
		!slices.ContainsFunc(call.Writes, func(write history.Record) bool { return write.Key != call.Key })
}
