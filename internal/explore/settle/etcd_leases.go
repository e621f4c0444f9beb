package settle

import (
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// etcdLeases follows the actors' leases in etcd, and the keys that end with them.
type etcdLeases struct {
	grants map[int64]*grant
	// keys has those with a lease, the oldest first. contested has those that a transaction has tried to put.
	keys      []leasedKey
	contested map[string]bool
	// elects has the actors that have held a contested key under a lease which they renew.
	elects map[string]bool
	// lastFault is the position at which one last fired or ended.
	lastFault int
}

type grant struct {
	client    string
	isRenewed bool
	// confirmed is the position of the grant or the last renewal, and ends when that runs out.
	confirmed int
	ends      time.Time
	// orphaned is the position at which its client ended, or 0.
	orphaned int
}

type leasedKey struct {
	key   string
	lease int64
}

func newEtcdLeases() etcdLeases {
	return etcdLeases{grants: map[int64]*grant{}, contested: map[string]bool{}, elects: map[string]bool{}}
}

// observe reports whether a leased key has gone since a fault, which gives the actors cause to act.
func (l *etcdLeases) observe(e *history.Event, events []*history.Event, actors traffic.Actors, now time.Time) (hasEnded bool) {
	switch {
	case e.Call != nil && e.Call.Verb == "txn":
		for _, write := range e.Call.Writes {
			l.contested[write.Key] = l.contested[write.Key] || write.Lease != 0
		}
	case e.Return != nil && e.Return.TTL > 0:
		call := events[e.Return.Call].Call
		if actors.Of(call.Client) != "" && call.Verb != history.LeaseTTL {
			l.grants[e.Return.Lease] = &grant{client: call.Client, isRenewed: call.Verb == history.LeaseKeepAlive, confirmed: e.Seq, ends: now.Add(e.Return.TTL)}
		}
	case e.Fault != nil && e.Fault.Phase != history.Planned:
		l.lastFault = e.Seq
	case e.Process != nil && (e.Process.State == history.Stopped || e.Process.State == history.Exited):
		for _, g := range l.grants {
			if g.client == e.Process.Name && g.orphaned == 0 {
				g.orphaned = e.Seq
			}
		}
	case e.Change != nil && e.Change.Store == history.Etcd:
		return l.observeChange(e.Change.Record)
	}
	return false
}

func (l *etcdLeases) observeChange(record history.Record) (hasEnded bool) {
	at := slices.IndexFunc(l.keys, func(k leasedKey) bool { return k.key == record.Key })
	if at >= 0 && l.keys[at].lease == record.Lease {
		return false
	}
	if at >= 0 {
		g := l.grants[l.keys[at].lease]
		hasEnded = g != nil && g.confirmed < l.lastFault
		l.keys = slices.Delete(l.keys, at, at+1)
	}
	if record.Lease != 0 {
		l.keys = append(l.keys, leasedKey{record.Key, record.Lease})
	}
	return hasEnded
}

// expiryMargin is how late etcd may be in ending a lease.
const expiryMargin = 2 * time.Second

// left is for [Status.LeaseLeft]. Of several, it goes by the first to end.
func (l *etcdLeases) left(now time.Time) (least time.Duration) {
	for _, k := range l.keys {
		if g := l.grants[k.lease]; g != nil && g.confirmed < l.lastFault {
			if left := g.ends.Add(expiryMargin).Sub(now); left > 0 && (least == 0 || left < least) {
				least = left
			}
		}
	}
	return least
}

// leader returns the replica that has held a contested key for longest. In etcd's own recipes, the others wait behind that.
func (l *etcdLeases) leader(actor string, actors traffic.Actors) (client string, elects bool) {
	for _, k := range l.keys {
		if g := l.grants[k.lease]; g != nil && g.isRenewed && l.contested[k.key] && actors.Of(g.client) == actor {
			l.elects[actor] = true
			return g.client, true
		}
	}
	return "", l.elects[actor]
}

// Orphan is an etcd lease that has keys, and whose client has ended.
type Orphan struct {
	Lease  int64
	Client string
	// Since is the position of that end.
	Since int
	Keys  []string
	// WasRenewed tells that the client had kept it alive. Left is how long it would yet last.
	WasRenewed bool
	Left       time.Duration
}

// Orphans returns those that there are.
func (t *Tracker) Orphans(now time.Time) (orphans []Orphan) {
	for _, k := range t.etcd.keys {
		g := t.etcd.grants[k.lease]
		if g == nil || g.orphaned == 0 {
			continue
		}
		at := slices.IndexFunc(orphans, func(o Orphan) bool { return o.Lease == k.lease })
		if at < 0 {
			at, orphans = len(orphans), append(orphans, Orphan{Lease: k.lease, Client: g.client, Since: g.orphaned, WasRenewed: g.isRenewed, Left: g.ends.Sub(now)})
		}
		orphans[at].Keys = append(orphans[at].Keys, k.key)
	}
	return orphans
}
