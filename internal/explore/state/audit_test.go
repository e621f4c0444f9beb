package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

// audited shows a condition empty stores, a cluster alone, and an operator's work.
func audited(g Gomega, source string) *Audit {
	condition, err := Compile(source)
	g.Expect(err).NotTo(HaveOccurred())
	w, audit := newWorld(1), condition.NewAudit()
	for _, change := range []func(){func() {}, func() { w.put("Cluster", "demo", "", "") }, func() { w.healthy() }} {
		change()
		_, _ = audit.Holds(w.Run)
	}
	return audit
}

func TestAuditFindsAFieldThatNeverExisted(t *testing.T) {
	for source, want := range map[string]string{
		"object.Cluster.demo.data.replicas > 0":                            "<nil>",
		"object.Cluster.demo.data.replica > 0":                             "could never be evaluated",
		"objects.all(o, o.kind != 'Cluster' || o.data.replicas > 0)":       "<nil>",
		"objects.all(o, o.kind != 'Cluster' || o.data.replica > 0)":        "reads replica, which never existed",
		"objects.all(o, o.kind != 'Cluster' || o.metadata.replicas > 0)":   "reads metadata.replicas, which never existed",
		"objects.all(o, !has(o.data.replica) || o.data.replica > 0)":       "<nil>",
		"objects.all(o, o.data.?replica.orValue(1) > 0)":                   "<nil>",
		"!('accounts' in rows) || rows.accounts.all(r, r.name != '')":      "<nil>",
		"!('accounts' in rows) || rows.accounts.all(r, r.nickname != '')":  "reads nickname, which never existed",
		"!objects.exists(o, o.kind == 'Pod' && o.data.imagename == 'bad')": "reads imagename, which never existed",
	} {
		g := NewWithT(t)
		g.Expect(fmt.Sprint(audited(g, source).Err())).To(HavePrefix(want), source)
	}
}

func TestAuditFindsWhatWasOnlyTrueOfAnEmptyList(t *testing.T) {
	for source, vacuous := range map[string]bool{
		"objects.filter(o, o.kind == 'Pod').all(p, p.data.image == 'a')":                false,
		"objects.filter(o, o.kind == 'Job').all(p, p.data.image == 'a')":                true,
		"objects.filter(o, o.metadata.name == 'dmeo').all(p, false)":                    true,
		"objects.filter(o, o.kind == 'Job').size() <= 1":                                false,
		"objects.all(o, o.metadata.?finalizers.orValue([]).all(name, name != 'stuck'))": false,
	} {
		g := NewWithT(t)
		g.Expect(audited(g, source).IsVacuous()).To(Equal(vacuous), source)
	}
}

func TestAConditionTellsTheKindsThatItNames(t *testing.T) {
	for source, want := range map[string][]string{
		"object.Clustr.demo.data.replicas > 0":                            {"Clustr"},
		"'Job' in object && size(object['Pod']) > 0":                      {"Job", "Pod"},
		"objects.exists(o, 'Pod' == o.kind || o.kind != 'Job')":           {"Job", "Pod"},
		"objects.filter(o, true).all(p, p.kind in ['Pod', 'Secret'])":     {"Pod", "Secret"},
		"rows.pets.all(r, r.kind == 'cat')":                               nil,
		"objects.all(o, o.spec.source.kind == 'Git' && o.spec.a == 'Up')": nil,
	} {
		g := NewWithT(t)
		g.Expect(audited(g, source).condition.Kinds()).To(Equal(want), source)
	}
	g := NewWithT(t)
	audit := audited(g, "true")
	g.Expect([]bool{audit.Saw("Pod"), audit.Saw("Job")}).To(Equal([]bool{true, false}))
}
