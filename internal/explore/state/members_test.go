package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestMembersAreComparedUpToRenaming(t *testing.T) {
	// database has pods with these indexes, a claim for each, and a status that names the leader.
	database := func(renames bool, leader int, indexes ...int) []Item {
		run := NewRun(Setting{Namespace: "lab-1", Members: renames})
		put := func(key, format string, args ...any) {
			run.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: key, Value: fmt.Appendf(nil, format, args...)}})
		}
		for _, i := range indexes {
			put(fmt.Sprint("pods/lab-1/db-", i), `{"kind":"Pod","metadata":{"labels":{"leads":"%t"}},"spec":{"hostname":"db-%d"}}`, i == leader, i)
			put(fmt.Sprint("persistentvolumeclaims/lab-1/data-db-", i), `{"kind":"PersistentVolumeClaim"}`)
		}
		put("dbs.example.com/lab-1/db", `{"kind":"Db","status":{"leader":"db-%d.peers"}}`, leader)
		return run.View(NewMasks(nil)).Items
	}
	g, usual := NewWithT(t), database(true, 0, 0, 1, 2)

	g.Expect(database(true, 2, 0, 1, 2)).To(Equal(usual), "another leads")
	g.Expect(database(true, 10, 1, 2, 10)).To(Equal(usual), "one has been replaced")

	g.Expect(database(true, 0, 0, 1)).NotTo(Equal(usual), "one is missing")
	g.Expect(database(true, 3, 0, 1, 2)).To(ContainElement(HaveField("Fields", ContainElement(Field{"status.leader", `"db-<gone>.peers"`}))))
	g.Expect(database(false, 2, 0, 1, 2)).NotTo(Equal(database(false, 0, 0, 1, 2)), "simulated pods elect nobody")
}
