package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestBookkeepingGoesByGroupAndStore(t *testing.T) {
	const k8s = history.Kubernetes
	for _, c := range []struct {
		store, key, value string
		ignored           bool
	}{
		{k8s, "events/n/a", `{"kind":"Event"}`, true},
		{k8s, "events.events.k8s.io/n/a", `{"kind":"Event"}`, true},
		{k8s, "events.example.com/n/a", `{"kind":"Event"}`, false},
		{k8s, "leases.coordination.k8s.io/n/a", `{"kind":"Lease"}`, true},
		{k8s, "leases.example.com/n/a", `{"kind":"Lease"}`, false},
		{k8s, "serviceaccounts/n/default", `{"kind":"ServiceAccount"}`, true},
		{k8s, "serviceaccounts/n/manager", `{"kind":"ServiceAccount"}`, false},
		{k8s, "ipaddresses.ipam.example.com/n/a", `{"kind":"IPAddress"}`, false},
		{history.Postgres, "event/1", `{"id":1}`, false},
		{history.Postgres, "billing.Lease/1", `{"id":1}`, false},
		{history.Etcd, "events/n/a", `{"kind":"Event"}`, false},
	} {
		g, run := NewWithT(t), NewRun(Setting{})
		change := history.Change{Store: c.store, Record: history.Record{Key: c.key, Value: []byte(c.value)}}
		g.Expect(run.Touches(change, nil) == "").To(Equal(c.ignored), c.key)
		run.Apply(change)
		g.Expect(len(run.View(NewMasks(nil)).Items) == 0).To(Equal(c.ignored), c.key)
	}
}

func TestOnlyACoreServicesAddressIsIgnored(t *testing.T) {
	for key, fields := range map[string]int{"services/n/a": 0, "services.example.com/n/a": 1} {
		run := NewRun(Setting{})
		run.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: key, Value: []byte(`{"kind":"Service","spec":{"clusterIP":"a"}}`)}})
		NewWithT(t).Expect(run.View(NewMasks(nil)).Items).To(ConsistOf(HaveField("Fields", HaveLen(fields))), key)
	}
}

func TestANameThatVariesIsKnownBeforeItsObjectExists(t *testing.T) {
	for _, namespace := range []string{"", "team/"} {
		masks := NewMasks(nil)
		masks.Names = []NameMask{{Identity: Identity{Store: history.Kubernetes, Kind: "Job", Name: namespace + "run-*"}, Except: []string{namespace + "run-base"}}}
		g, stable := NewWithT(t), newWorld(1).Namer(masks)
		g.Expect(stable(history.Kubernetes, "run-966ca")).To(Equal("run-*"))
		g.Expect(stable(history.Kubernetes, "run-base")).To(Equal("run-base"))
	}
}

func TestAHashCollisionIsNoDifference(t *testing.T) {
	// The Deployment's first ReplicaSet goes, and it makes a second.
	view := func(masks Masks, collisions, hash, image string) View {
		run := NewRun(Setting{})
		put := func(key, value string, deleted bool) {
			run.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: key, Value: []byte(value), Deleted: deleted}})
		}
		const replicaSet = `{"kind":"ReplicaSet","metadata":{"labels":{"pod-template-hash":%q}},
			"spec":{"template":{"metadata":{"labels":{"pod-template-hash":%[1]q}},"spec":{"image":%q}}}}`
		put("replicasets.apps/n/demo-54bc7", fmt.Sprintf(replicaSet, "54bc7", "a"), false)
		put("replicasets.apps/n/demo-54bc7", "{}", true)
		put("deployments.apps/n/demo", `{"kind":"Deployment","status":{`+collisions+`}}`, false)
		put("replicasets.apps/n/demo-"+hash, fmt.Sprintf(replicaSet, hash, image), false)
		put("pods/n/demo-"+hash+"-x2x4z", `{"kind":"Pod","metadata":{"generateName":"demo-`+hash+`-"}}`, false)
		return run.View(masks)
	}
	g, masks := NewWithT(t), NewMasks(nil)
	const once = `"collisionCount":1`
	g.Expect(view(masks, once, "6d95d", "a")).To(Satisfy(view(masks, "", "54bc7", "a").Equal))
	g.Expect(view(masks, "", "6d95d", "b").Items).To(ContainElement(HaveField("Name", "demo-6d95d")), "another template keeps its hash")
	masks.Collisions = false
	g.Expect(view(masks, once, "6d95d", "a")).NotTo(Satisfy(view(masks, "", "54bc7", "a").Equal), "a stored history is judged as it was")
}
