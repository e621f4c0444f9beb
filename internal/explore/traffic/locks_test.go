package traffic

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestReadingALockIsNoWork(t *testing.T) {
	const key = "/app/lock"
	read := history.Call{Client: "a", Store: history.Etcd, Verb: "get", Key: key}
	fenced := history.Call{Client: "a", Store: history.Etcd, Verb: "txn", Key: key, Writes: []history.Record{{Key: "/done"}}}
	for value, isWork := range map[string]bool{`{"holder":"a","renewed":1}`: false, `{"holder":"a","renewed":1,"balance":7}`: true} {
		g, actors := NewWithT(t), Actors{{Name: Operator, Clients: []string{"a"}}}
		known := actors.WithLocks([]*history.Event{
			{Call: &read}, {Change: &history.Change{Store: history.Etcd, Record: history.Record{Key: key, Value: history.Value(value)}}},
		})
		g.Expect(known.IsWork(read)).To(Equal(isWork), value)
		g.Expect(known.IsWork(fenced)).To(BeTrue(), value)
		g.Expect(actors[0].Locks).To(BeEmpty())
	}
}
