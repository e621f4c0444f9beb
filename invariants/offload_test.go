package invariants_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

var offloaded = invariants.Offload{Workflows: "workflows", Table: "nodes", Retention: time.Minute}

const (
	demoKey  = "workflows/ns/demo"
	noneDone = `{"a": {"phase": "Running"}, "b": {"phase": "Running"}}`
	aDone    = `{"a": {"phase": "Succeeded"}, "b": {"phase": "Running"}}`
	bDone    = `{"a": {"phase": "Running"}, "b": {"phase": "Succeeded"}}`
	bothDone = `{"a": {"phase": "Succeeded"}, "b": {"phase": "Succeeded"}}`
)

func (s *story) saveRow(version, nodes string) {
	s.set(history.Postgres, "nodes/"+version, fmt.Sprintf(`{"uid": "u1", "version": %q, "nodes": %s, "updatedat": %q}`,
		version, nodes, storyStart.Add(s.now).Format(time.RFC3339)))
}

func (s *story) point(version string) {
	s.commit(history.Call{Client: "writer", Store: history.Kubernetes, Verb: "update", Key: demoKey},
		fmt.Sprintf(`{"metadata": {"uid": "u1"}, "status": {"offloadNodeStatusVersion": %q}}`, version))
}

func (s *story) offload(version, nodes string) {
	s.saveRow(version, nodes)
	s.point(version)
}

func (s *story) collect(version string) {
	s.call(history.Call{Client: "collector", Store: history.Postgres, Verb: "delete", Input: history.ValueOf([]string{"u1", version})}, succeeded)
	s.set(history.Postgres, "nodes/"+version, "")
}

func (s *story) resolve(version, nodes string) {
	s.call(history.Call{Server: "reader", Verb: "resolve", Key: demoKey},
		history.Return{Outcome: history.OK, Output: history.Value(fmt.Sprintf(`{"uid": "u1", "version": %q, "nodes": %s}`, version, nodes))})
}

func TestNoLostUpdate(t *testing.T) {
	invariant := invariants.NoLostUpdate{Offload: offloaded}
	t.Run("acknowledged and never stored", func(t *testing.T) {
		twinStories(t, invariant, func(s *story, flawed bool) {
			s.offload("v1", bDone)
			s.call(history.Call{Verb: "update", Key: demoKey, Input: history.Value(`{"nodes": {"a": {"phase": "Succeeded"}}}`)},
				history.Return{Outcome: either(flawed, history.Unknown, history.OK)})
		}, "node a", "lost")
	})
	t.Run("goes back", func(t *testing.T) {
		twinStories(t, invariant, func(s *story, flawed bool) {
			s.offload("v1", aDone)
			s.offload("v2", either(flawed, bothDone, bDone))
		}, "Node a", "went back")
	})
}

func TestVersionResolves(t *testing.T) {
	for name, tell := range map[string]func(*story, bool){
		"other nodes": func(s *story, flawed bool) {
			s.offload("v1", aDone)
			s.resolve("v1", either(flawed, aDone, noneDone))
		},
		"gone within the retention": func(s *story, flawed bool) {
			s.offload("v1", noneDone)
			s.offload("v2", aDone)
			s.now = either(flawed, 61*time.Second, 59*time.Second)
			s.collect("v1")
			s.resolve("v1", "null")
		},
		"deleted while pointed to": func(s *story, flawed bool) {
			s.offload("v1", noneDone)
			s.offload("v2", aDone)
			s.collect(either(flawed, "v1", "v2"))
			s.offload("v3", bothDone)
		},
		"never written": func(s *story, flawed bool) {
			s.saveRow("v1", noneDone)
			s.point(either(flawed, "v1", "v2"))
		},
	} {
		t.Run(name, func(t *testing.T) { twinStories(t, invariants.VersionResolves{Offload: offloaded}, tell) })
	}
}

func TestALaggingObserverIsNoDeletedLiveRow(t *testing.T) {
	s := &story{}
	s.offload("v1", noneDone)
	s.saveRow("v2", aDone)
	s.call(history.Call{Store: history.Kubernetes, Verb: "update"}, history.Return{Outcome: history.OK, Committed: true, Revision: s.revision + 2})
	s.collect("v1")
	s.set(history.Kubernetes, demoKey, `{"metadata": {"uid": "u1"}, "status": {"offloadNodeStatusVersion": "v2"}}`)
	if got := s.judge(t, invariants.VersionResolves{Offload: offloaded}); got.Verdict != invariants.Held {
		t.Fatal(got)
	}
}

func TestOrphansCollected(t *testing.T) {
	twinStories(t, invariants.OrphansCollected{Offload: offloaded}, func(s *story, flawed bool) {
		s.offload("v1", noneDone)
		s.offload("v2", aDone)
		if s.now = 2 * time.Minute; !flawed {
			s.collect("v1")
		}
	}, "v1")
}

func TestSurvivesOutage(t *testing.T) {
	twinStories(t, invariants.SurvivesOutage{Offload: offloaded}, func(s *story, flawed bool) {
		s.set(history.Kubernetes, demoKey, `{"status": {"phase": "`+either(flawed, "Running", "Error")+`"}}`)
	}, "demo")
}

func TestMigrationComplete(t *testing.T) {
	for name, flaw := range map[string]string{
		"not filled": `{"nodes": 1, "version": null}`, "changed": `{"nodes": 2, "version": "v"}`, "dropped": "",
	} {
		t.Run(name, func(t *testing.T) {
			twinStories(t, invariants.MigrationComplete{Table: "nodes", Columns: []string{"version"}}, func(s *story, flawed bool) {
				s.set(history.Postgres, "nodes/u1", `{"nodes": 1}`)
				s.set(history.Postgres, "nodes/u1", either(flawed, `{"nodes": 1, "version": "v"}`, flaw))
			}, "nodes/u1")
		})
	}
}
