package pattern_test

import (
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
)

const token = "Secret token"

// resized makes a child, and then edits it.
var resized = workload{steps: []string{exploretest.ApplyDemo, exploretest.ResizeDemo}, write: func(s *exploretest.Script) {
	s.Watch(operator, "Pod")
	s.Step()
	s.Put(user, "Cache demo", "spec: {size: 1}")
	s.Call(s.About(operator, "get", token), "404 not found")
	s.Call(s.About(operator, "get", token), "404 not found")
	s.Put(operator, "StatefulSet demo", "spec: {replicas: 1}")
	s.Put(cluster, "Pod demo-0", "")
	s.Put(operator, "Event made", "")
	s.Step()
	s.Put(user, "Cache demo", "spec: {size: 2}")
	s.Put(operator, "StatefulSet demo", "spec: {replicas: 2}")
	s.Put(operator, "StatefulSet demo", "spec: {replicas: 2}")
}}

// probed starts a pod that has a probe, and then deletes it.
var probed = workload{steps: []string{exploretest.ApplyDemo, exploretest.ResizeDemo}, write: func(s *exploretest.Script) {
	s.Step()
	s.Put(user, "Cache demo", "spec: {size: 1}")
	s.Put(operator, "Pod demo-0", "spec: {containers: [{name: a, readinessProbe: {tcpSocket: {port: 1}}}]}")
	s.Step()
	s.Put(user, "Cache demo", "spec: {size: 2}")
	s.Delete(operator, "Pod demo-0")
}}

// unsteady has a name that varies, a write that comes twice, and one that only one run makes.
var unsteady = workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
	s.Step()
	s.Put(user, "Cache demo", "")
	s.Put(operator, fmt.Sprintf("ConfigMap demo-h%dx", s.Number), "")
	s.PutStatus(operator, "Cache demo", "status: {up: 0}")
	s.PutStatus(operator, "Cache demo", "status: {up: 1}")
	if s.Number == 2 {
		s.Put(operator, "Cache demo", "status: {up: 2}")
	}
}}

// generating watches what it makes: under a fixed name, under names that vary, and last of all.
var generating = workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
	for _, kind := range []string{"Secret", "ConfigMap", "Pod"} {
		s.Watch(operator, kind)
	}
	s.Step()
	s.Put(user, "Cache demo", "")
	s.Put(operator, "Secret demo", "")
	s.Put(operator, fmt.Sprintf("ConfigMap demo-h%dx", s.Number), "")
	s.Put(operator, fmt.Sprintf("Pod demo-h%dx", s.Number), "")
}}

// recreated has a finalizer, and an operator that lists from the API server's cache or not.
func recreated(mayBeStale bool) workload {
	return workload{steps: []string{exploretest.ApplyDemo, exploretest.DeleteDemo, exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
		list := s.About(operator, "list", "Cache")
		list.MayBeStale = mayBeStale
		s.Call(list, "")
		s.Step()
		s.Put(user, "Cache demo", "metadata: {finalizers: [a]}")
		s.Step()
		s.MarkDeleted(user, "Cache demo")
		s.Write(s.About(operator, "patch", "Cache demo"), nil)
		s.Step()
		s.Put(user, "Cache demo", "metadata: {finalizers: [a]}")
	}}
}

// awaited waits for the operator between its two steps.
var awaited = workload{steps: []string{exploretest.ApplyDemo, "wait: size(objects) > 1", exploretest.ResizeDemo}, write: resized.write}

// parent has children of several sorts.
var parent = workload{steps: []string{exploretest.ApplyToken, exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
	s.Step()
	s.Put(user, token, "")
	s.Step()
	s.Put(user, "Cache demo", "")
	s.Put(operator, "Deployment demo", "spec: {paused: false, selector: {app: token}, strategy: Recreate, secret: token}")
	s.Put(operator, "ConfigMap demo", fmt.Sprintf("data: {id: r%d, redis.conf: a}", s.Number))
	s.Put(operator, "Secret demo", "data: {a: b}")
	s.Put(operator, "PersistentVolumeClaim demo", "")
	s.Put(operator, "Pod setup", "")
	s.Delete(operator, "Pod setup")
}}

// stored uses Postgres in its step, and has a lease.
var stored = workload{keys: "postgres: {}\netcd: {}", steps: []string{"exec: [./client]"}, write: func(s *exploretest.Script) {
	s.Put(operator, "Lease lock", "spec: {leaseDurationSeconds: 15}")
	s.Step()
	s.Call(history.Call{Client: operator, Store: history.Postgres, Verb: "select", Kind: "accounts", Statement: "SELECT * FROM accounts WHERE id = 7", MayConflict: true}, "")
	s.Row(operator, "accounts/1", "balance: 1")
}}

// collected has a second program, which reads one of the keys that the operator writes.
var collected = workload{keys: "etcd: {}\nprograms: [{name: collector, command: [./collector]}]", steps: []string{"exec: [./client]"}, write: func(s *exploretest.Script) {
	s.Step()
	s.Key(operator, "/blobs/a", "1")
	s.Key(operator, "/index/a", "1")
	s.Call(history.Call{Client: collector, Store: history.Etcd, Verb: "get", Key: "/blobs/", Prefix: true}, "")
}}

var varied = workload{steps: []string{exploretest.ApplyDemo, "vary: {" + exploretest.Demo + ", edits: 2}"}, write: unsteady.write}

var replicated = workload{replicas: 2, steps: unsteady.steps, write: unsteady.write}

// paired ends with two objects of a kind that the operator watches.
var paired = workload{steps: []string{exploretest.ApplyDemo}, write: func(s *exploretest.Script) {
	s.Step()
	s.Put(user, "Cache demo", "")
	s.Put(cluster, "Cache spare", "")
}}
