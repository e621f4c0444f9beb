package toxics

import "github.com/racelab/racelab/history"

// revisionIndex has the highest revision that the history shows of each
// Kubernetes object. The recorder's lock guards it.
type revisionIndex struct {
	// read is the number of events that it has taken in.
	read    int
	highest map[string]int64
}

// knownRevision returns a revision that the object of a write has had by now, or 0.
// It asks the history and not the server, which would double the write's latency.
func (g *Gate) knownRevision(call history.Call) (revision int64) {
	if !call.Commits || call.Verb == "create" {
		return 0
	}
	g.recorder.View(func(h *history.History) {
		g.revisions.catchUp(h)
		revision = g.revisions.highest[call.Key]
	})
	return revision
}

func (x *revisionIndex) catchUp(h *history.History) {
	if x.highest == nil {
		x.highest = map[string]int64{}
	}
	for _, e := range h.Events[x.read:] {
		switch {
		case e.Change != nil:
			x.add(e.Change.Store, e.Change.Record)
		case e.Shown != nil:
			x.add(h.Events[e.Shown.Call].Call.Store, e.Shown.Records...)
		case e.Return != nil:
			x.add(h.Events[e.Return.Call].Call.Store, e.Return.Records...)
		}
	}
	x.read = len(h.Events)
}

func (x *revisionIndex) add(store string, records ...history.Record) {
	if store != history.Kubernetes {
		return
	}
	for _, record := range records {
		x.highest[record.Key] = max(x.highest[record.Key], record.Revision)
	}
}
