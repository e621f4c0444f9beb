package invariants_test

import (
	"testing"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

var scaled = invariants.Scaling{Clusters: "clusters", Children: "sets", Operator: "operator"}

func (s *story) spec(client string, datacenters ...string) {
	s.commit(history.Call{Client: client, Store: history.Kubernetes, Verb: "update", Kind: "clusters", Key: "clusters/my-ns/demo"},
		`{"spec": {"datacenters": `+history.ValueOf(datacenters).String()+`}}`)
}

func (s *story) child(datacenter string, exists bool) {
	s.set(history.Kubernetes, "sets/my-ns/demo-"+datacenter, either(exists, "", "{}"))
}

func (s *story) threeDatacenters() {
	s.spec("user", "dc1", "dc2", "dc3")
	for _, datacenter := range []string{"dc1", "dc2", "dc3"} {
		s.child(datacenter, true)
	}
}

func TestReachesIntent(t *testing.T) {
	twinStories(t, invariants.ReachesIntent{Scaling: scaled}, func(s *story, flawed bool) {
		s.threeDatacenters()
		s.spec("user", "dc1")
		s.spec(either(flawed, "user", "operator"), "dc1", "dc2", "dc3")
	}, "asked for 1 datacenter", "3 remain", "back into the spec")
}

func TestOneStepAtATime(t *testing.T) {
	twinStories(t, invariants.OneStepAtATime{Scaling: scaled}, func(s *story, flawed bool) {
		s.threeDatacenters()
		s.child("dc3", false)
		s.spec(either(flawed, "operator", "user"), "dc1")
		s.child("dc2", false)
	}, "dc3 and dc2")
}

func TestNoResurrection(t *testing.T) {
	twinStories(t, invariants.NoResurrection{Scaling: scaled}, func(s *story, flawed bool) {
		s.threeDatacenters()
		s.spec("user", "dc1", "dc2")
		s.child("dc3", false)
		s.spec(either(flawed, "user", "operator"), "dc1", "dc2", "dc3")
		s.child("dc3", true)
	}, "dc3")
}
