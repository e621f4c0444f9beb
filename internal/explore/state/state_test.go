package state

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	guid "github.com/google/uuid"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
)

// TestMain seeds the property tests. -rapid.seed tries other cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// world builds one run, in which all that may be arbitrary is.
type world struct {
	*Run
	n int
}

func newWorld(n int) world {
	return world{NewRun(Setting{Namespace: fmt.Sprintf("racelab-%05d", n), Started: time.Now()}), n}
}

func (w world) key(kind, name string) string {
	return strings.ToLower(kind) + "s/" + w.setting.Namespace + "/" + name
}

// put creates an object, and returns its UID.
func (w world) put(kind, name, metadata, body string) string {
	uid := guid.NewString()
	w.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: w.key(kind, name), Value: fmt.Appendf(nil,
		`{"kind":%q,"metadata":{%s"name":%q,"namespace":%q,"uid":%q,"resourceVersion":"%d"},"data":{%s}}`, kind, metadata, name, w.setting.Namespace, uid, w.n, body)}})
	return uid
}

func (w world) remove(kind, name string) {
	w.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: w.key(kind, name), Deleted: true}})
}

func (w world) row(id int, name string) {
	w.Apply(history.Change{Store: history.Postgres, Record: history.Record{
		Key: fmt.Sprint("accounts/", id), Value: fmt.Appendf(nil, `{"id":%d,"name":%q}`, id, name),
	}})
}

func ownedBy(uid string) string { return `"ownerReferences":[{"name":"demo","uid":"` + uid + `"}],` }

// healthy is an operator's ordinary work. It returns the owner's UID.
func (w world) healthy() string {
	owner := w.put("Cluster", "demo", "", `"replicas":2`)
	pod, hashed := fmt.Sprintf("demo-p%04d", w.n), fmt.Sprintf("demo-conf-h%dx", w.n)
	w.put("Pod", pod, `"generateName":"demo-",`+ownedBy(owner), `"image":"a"`)
	w.put("ConfigMap", hashed, "", `"size":2`)
	w.put("ConfigMap", "demo-conf-base", "", `"size":1`)
	w.put("Secret", "demo", ownedBy(owner), fmt.Sprintf(
		`"password":"p%d","host":"%s.%s.svc","config":%q,"at":"2026-01-01T00:00:%02dZ","unix":%d,"byID":{"k%d":1},"list":[%d,%d]`,
		w.n, pod, w.setting.Namespace, hashed, w.n%60, time.Now().Unix()+int64(w.n), w.n, w.n%2, 1-w.n%2))
	w.put("Event", fmt.Sprint("e", w.n), "", "")
	w.row(1000*w.n+1, "acme")
	return owner
}

func learnt(ignore ...Rule) Reference {
	var runs [][]*Run
	for n := 1; n <= 3; n++ {
		w := newWorld(n)
		w.healthy()
		runs = append(runs, []*Run{w.Run})
	}
	return NewReference([][]*Run{slices.Concat(runs...)}, Learn(runs, NewMasks(ignore)))
}

func damage(reference Reference, w world) string {
	view := w.View(reference.Masks)
	return fmt.Sprint(append(reference.StateDiff(0, view), reference.ChurnDiff(0, view)...))
}

func TestArbitraryValuesAreNoDamage(t *testing.T) {
	reference := learnt()
	NewWithT(t).Expect(reference.Steps[0]).To(HaveLen(1))
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.IntRange(4, 9999).Draw(t, "run"))
		w.healthy()
		if found := damage(reference, w); found != "[]" {
			t.Fatal(found)
		}
	})
}

func TestDamageShowsThroughTheMasks(t *testing.T) {
	for want, harm := range map[string]func(w world, owner string){
		"Pod demo-* should not be there (2 instead of 1)": func(w world, owner string) {
			w.put("Pod", "demo-again", `"generateName":"demo-",`+ownedBy(owner), `"image":"a"`)
		},
		"accounts row * should not be there":              func(w world, _ string) { w.row(77, "acme") },
		`accounts row * has name = "x" instead of "acme"`: func(w world, _ string) { w.row(9001, "x") },
		"ConfigMap demo-conf-* is missing":                func(w world, _ string) { w.remove("ConfigMap", "demo-conf-h9x") },
		"data.password = nothing instead of <varies>":     func(w world, owner string) { w.put("Secret", "demo", ownedBy(owner), "") },
		`uid = "<uid of a deleted Cluster demo>"`:         func(w world, _ string) { w.put("Cluster", "demo", "", `"replicas":2`) },
		"ConfigMap demo-conf-base was deleted too often": func(w world, _ string) {
			w.remove("ConfigMap", "demo-conf-base")
			w.put("ConfigMap", "demo-conf-base", "", `"size":1`)
		},
	} {
		w := newWorld(9)
		harm(w, w.healthy())
		NewWithT(t).Expect(damage(learnt(), w)).To(ContainSubstring(want))
	}
}

func TestOnlyAChildOfALiveOwnerCountsAsChurn(t *testing.T) {
	g := NewWithT(t)
	for _, ownerIsGone := range []bool{true, false} {
		w := newWorld(1)
		owner := w.put("Cluster", "demo", "", "")
		if ownerIsGone {
			w.remove("Cluster", "demo")
		}
		w.put("Pod", "child", ownedBy(owner), "")
		w.remove("Pod", "child")
		g.Expect(len(w.View(Masks{}).Churn) == 1).To(Equal(ownerIsGone))
	}
}

func TestRulesIgnoreJustWhatTheyName(t *testing.T) {
	for rule, ignores := range map[Rule]bool{
		{Path: "data.size"}: true, {Path: `.data["size"]`}: true, {Path: "*.size"}: true, {Kind: "configmap", Path: "data"}: true,
		{Name: "demo-conf-b*"}: true, {Path: "data.siz"}: false, {Kind: "Secret", Path: "data"}: false,
	} {
		w := newWorld(9)
		w.healthy()
		change := history.Change{Store: history.Kubernetes, Record: history.Record{Key: w.key("ConfigMap", "demo-conf-base")}}
		change.Value = []byte(strings.Replace(history.ValueOf(w.live["kubernetes:"+change.Key].tree).String(), `"size":1`, `"size":5`, 1))
		g := NewWithT(t)
		g.Expect(w.Touches(change, []Rule{rule}) == "").To(Equal(ignores), "%+v", rule)
		w.Apply(change)
		g.Expect(damage(learnt(rule), w) == "[]").To(Equal(ignores), "%+v", rule)
	}
}

func TestConditionsSeeEveryStore(t *testing.T) {
	g, w := NewWithT(t), newWorld(1)
	w.healthy()
	w.Apply(history.Change{Store: history.Etcd, Record: history.Record{Key: "/a", Value: history.ValueOf("b")}})
	for source, want := range map[string]bool{
		"object.Cluster.demo.data.replicas + 1 == 3":    true,
		"objects.filter(o, o.kind == 'Pod').size() > 1": false,
		"rows.accounts.exists(r, r.name == 'acme')":     true,
		"keys['/a'] == 'c'":                             false,
	} {
		condition, err := Compile(source)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(condition.Holds(w.Run)).To(Equal(want), source)
	}
}
