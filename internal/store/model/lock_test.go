package model

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

const annotated = `{"metadata":{"annotations":{"a.example/b":"{\"holderIdentity\":\"x\",\"leaseDurationSeconds\":15}"}}`

func TestALockIsKnownByWhatItHolds(t *testing.T) {
	const k8s, etcd, sql = history.Kubernetes, history.Etcd, history.Postgres
	const ofPod = `{"metadata":{"ownerReferences":[{"kind":"Pod"}]}`
	for _, c := range []struct {
		store, key, value string
		isLock            bool
	}{
		{k8s, Leases + "/n/a", `{"spec":{}}`, true},
		{k8s, "configmaps/n/a", annotated + `}`, true},
		{k8s, "endpoints/n/a", annotated + `}`, true},
		{k8s, "configmaps/n/a", annotated + `,"data":{"job":"a"}}`, false},
		{k8s, "endpoints/n/a", annotated + `,"subsets":[{}]}`, false},
		{k8s, "configmaps/n/lock", `{"metadata":{}}`, false},
		{k8s, "configmaps/n/a", ofPod + `}`, true},
		{k8s, "configmaps/n/a", ofPod + `,"data":{"job":"a"}}`, false},
		{k8s, "configmaps/n/a", `{"metadata":{"ownerReferences":[{"kind":"Cache"}]}}`, false},
		{k8s, "configmaps/n/a", `{"metadata":{"annotations":{"leader":"x","renewTime":"t","ttl":"30"}}}`, true},
		{k8s, "configmaps/n/a", `{"data":{"holder":"x","renewedAt":"t"}}`, true},
		{k8s, "configmaps/n/a", `{"data":{"lock":"{\"owner\":\"x\",\"expires\":1}"}}`, true},
		{k8s, "configmaps/n/a", `{"data":{"leader":"db-0"}}`, false},
		{k8s, "configmaps/n/a", `{"data":{"lastSeen":"t"}}`, false},
		{k8s, "mutexes.example.com/n/a", `{"spec":{"holderIdentity":"x","renewTime":"t"}}`, true},
		{k8s, "caches.example.com/n/a", `{"spec":{"size":1},"status":{"leader":"x","renewTime":"t"}}`, false},
		{etcd, "/app/leader/694d7a1b2c3d4e05", `"x"`, true},
		{etcd, "/app/blocks/694d7a1b2c3d4e05", `"x"`, false},
		{etcd, "/app/leader/address", `"x"`, false},
		{etcd, "/app/lock", `"{\"owner\":\"x\",\"expiresAt\":1}"`, true},
		{sql, "job_locks/a", `{"name":"a","locked_by":null,"lock_until":"t"}`, true},
		{sql, "jobs/1", `{"id":1,"locked_by":"x","heartbeat":"t","state":"due"}`, false},
		{sql, "reservations/1", `{"id":1,"holder":"x","expires_at":"t"}`, false},
		{sql, "subscriptions/1", `{"id":1,"owner":"x","renews_at":"t"}`, false},
		{sql, "teams/1", `{"id":1,"leader":"x","created_at":"t"}`, false},
		{"cloud", "locks/a", `{"holder":"x","renewed":"t"}`, false},
	} {
		NewWithT(t).Expect(Of(c.store).IsLock(history.Record{Key: c.key, Value: history.Value(c.value)})).To(Equal(c.isLock), "%s %s", c.key, c.value)
	}
}

func TestRenewingALockIsNoWork(t *testing.T) {
	const key, candidate = "configmaps/n/a", "/leader/694d7a1b2c3d4e05"
	update := func(value string) history.Call {
		return history.Call{Store: history.Kubernetes, Verb: "update", Key: key, Writes: []history.Record{{Key: key, Value: history.Value(value)}}}
	}
	patch := func(value string) history.Call {
		return history.Call{Store: history.Kubernetes, Verb: "patch", Key: key, Input: history.Value(value)}
	}
	txn := func(written string) history.Call {
		return history.Call{Store: history.Etcd, Verb: "txn", Key: candidate, Writes: []history.Record{{Key: written}}}
	}
	statement := func(table string) history.Call {
		return history.Call{Store: history.Postgres, Kind: table, Statement: "UPDATE " + table + " SET expires_at = now() WHERE owner = $1"}
	}
	for _, twins := range [][2]history.Call{
		{update(annotated + `}`), update(annotated + `,"data":{"job":"a"}}`)},
		{patch(annotated + `}`), patch(`{"metadata":{"ownerReferences":[{"kind":"Pod"}]}}`)},
		{txn(candidate), txn("/done/a")},
		{statement("leader_lock"), statement("orders")},
	} {
		g, store := NewWithT(t), Of(twins[0].Store)
		g.Expect(store.IsBackground(twins[0])).To(BeTrue(), "%v", twins[0])
		g.Expect(store.IsBackground(twins[1])).To(BeFalse(), "%v", twins[1])
	}
}

func TestALeaseAndAnAnnotationHaveTheSameTerms(t *testing.T) {
	for _, value := range []string{annotated + `}`, `{"spec":{"holderIdentity":"x","leaseDurationSeconds":15}}`} {
		duration, isHeld := LeaseOf(history.Record{Value: history.Value(value)})
		g := NewWithT(t)
		g.Expect(duration).To(Equal(15 * time.Second))
		g.Expect(isHeld).To(BeTrue())
	}
}

func TestOnlyALockThatRunsOutIsALease(t *testing.T) {
	for value, isLease := range map[string]bool{annotated + `}`: true, `{"metadata":{"ownerReferences":[{"kind":"Pod"}]}}`: false} {
		call := history.Call{Store: history.Kubernetes, Commits: true, Writes: []history.Record{{Key: "configmaps/n/a", Value: history.Value(value)}}}
		NewWithT(t).Expect(IsLeaseCall(call)).To(Equal(isLease), value)
	}
}
