package check_test

import (
	"fmt"

	"github.com/racelab/racelab/internal/explore/state"
)

// deletesHeld deletes the cache, to which a client has added a finalizer.
func (r *run) deletesHeld(client string) {
	r.applyCache("")
	r.Put(client, "Cache demo", "metadata: {finalizers: [example.com/data]}")
	r.Step()
	r.MarkDeleted(user, "Cache demo")
}

// staysBeside has the cache stay in the flawed run, beside another object of the user's.
func staysBeside(object, fields string) func(*run) {
	return func(r *run) {
		r.Step()
		r.Put(user, object, fields)
		if r.deletesHeld(operator); !r.flawed {
			r.Delete(operator, "Cache demo")
		}
	}
}

func (r *run) deletesCache() {
	r.Step()
	r.Delete(user, "Cache demo")
}

var cleansUpTwins = []twins{
	{name: "a finalizer stays", fails: "Cache demo was deleted, and stays: its finalizer example.com/data is not removed", write: staysBeside("Secret token", "")},
	{name: "a like name is no reference", fails: "stays", write: staysBeside("Secret demo-token", "")},
	{name: "the same name is no reference", fails: "stays", write: staysBeside("Secret demo", "")},
	{name: "it is still in use", warns: "while Pod client refers to it", write: staysBeside("Pod client", "spec: {cache: demo}")},
	{name: "it is in use by way of a label", warns: "while Pod client refers to it", write: staysBeside("Pod client", "metadata: {labels: {example.com/cache: demo}}")},
	{name: "another's finalizer", fails: "stays", write: func(r *run) { r.deletesHeld(either(r, cluster, operator)) }},
	{name: "a child is left", warns: "Service demo-peers was made for Cache demo, and is still there", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "Service demo-peers", "")
		if r.deletesCache(); !r.flawed {
			r.Delete(operator, "Service demo-peers")
		}
	}},
	{name: "Kubernetes keeps a claim", warns: "PersistentVolumeClaim data-demo-0 was made for", write: func(r *run) {
		r.applyCache("")
		r.Put(either(r, cluster, operator), "PersistentVolumeClaim data-demo-0", "")
		r.deletesCache()
	}},
	{name: "what all caches share", warns: "ConfigMap settings was made for", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "ConfigMap settings", either(r, "data: {mode: demonstration}", "data: {cache: demo}"))
		r.deletesCache()
	}},
	{name: "another cache wants it", warns: "ConfigMap members was made for", write: func(r *run) {
		r.applyCache("")
		r.Put(user, "Cache spare", "")
		r.Put(operator, "ConfigMap members", either(r, "data: {all: demo spare}", "data: {all: demo}"))
		r.deletesCache()
	}},
	{name: "a row is left", warns: "tenants row 1 was made for Cache demo", write: func(r *run) {
		r.applyCache("")
		r.Row(either(r, user, operator), "tenants/1", "cache: demo")
		r.deletesCache()
	}},
	{name: "a key is left", warns: "key /caches/demo was made for Cache demo", write: func(r *run) {
		r.applyCache("")
		r.Key(operator, "/caches/demo", "up")
		r.deletesCache()
		r.Key(operator, "/caches/demo", either(r, "", "down"))
	}},
	{name: "the user ignores it", warns: "Secret demo was made for", write: func(r *run) {
		r.told.Masks.Ignore = []state.Rule{{Kind: either(r, "Secret", "Service")}}
		r.applyCache("")
		r.Put(operator, "Secret demo", "")
		r.deletesCache()
	}},
}

// reports gives the cache, at generation 2, a status.
func (r *run) reports(client, status string) {
	r.applyCache("metadata: {generation: 2}")
	r.PutStatus(client, "Cache demo", "metadata: {generation: 2}, status: {"+status+"}")
}

// pod puts one below the cache.
func (r *run) pod(name, restartPolicy, ready string) {
	r.Put(operator, "StatefulSet demo", "owner: Cache demo")
	r.Put(cluster, "Pod "+name, fmt.Sprintf(
		`owner: StatefulSet demo, spec: {restartPolicy: %s}, status: {phase: Running, conditions: [{type: Ready, status: %q}]}`, restartPolicy, ready))
}

// evictsSlowly leaves the one pod of a Ready cache Terminating.
func (r *run) evictsSlowly(byFault bool) {
	r.reports(operator, "phase: Ready")
	r.pod("demo-0", "Always", "True")
	if byFault {
		r.told.Disrupted = r.Position()
	}
	r.MarkDeleted(cluster, "Pod demo-0")
}

func claims(condition string, generation int) string {
	return fmt.Sprintf(`conditions: [{type: %s, status: "True", observedGeneration: %d}]`, condition, generation)
}

var honestStatusTwins = []twins{
	{name: "observedGeneration catches up", warns: "The status.observedGeneration of Cache demo does not catch up", write: func(r *run) {
		r.reports(operator, either(r, "observedGeneration: 2", "observedGeneration: 1"))
	}},
	{name: "an old condition beside a new one", warns: "does not catch up", write: func(r *run) {
		r.reports(operator, fmt.Sprintf("conditions: [{type: Made, observedGeneration: 1}, {type: Synced, observedGeneration: %d}]", either(r, 2, 1)))
	}},
	{name: "another's status", warns: "does not catch up", write: func(r *run) {
		r.reports(either(r, cluster, operator), "observedGeneration: 1")
	}},
	{name: "it is being deleted", warns: "does not catch up", write: func(r *run) {
		if r.reports(operator, "observedGeneration: 1"); !r.flawed {
			r.MarkDeleted(user, "Cache demo")
		}
	}},
	{name: "Ready ahead of its pods", warns: "Cache demo says Ready while its pods are not Ready", write: func(r *run) {
		r.reports(operator, "phase: "+either(r, "Starting", "Ready"))
		r.pod("demo-0", "Always", "False")
		r.told.Unready = append(r.told.Unready, r.Moment())
		r.pod("demo-0", "Always", "True")
	}},
	{name: "it reports once its pods are up", warns: "says Ready", write: func(r *run) {
		r.reports(operator, claims("Ready", either(r, 1, 2)))
		r.pod("demo-0", "Always", "False")
		r.told.Unready = append(r.told.Unready, r.Moment())
		r.pod("demo-0", "Always", "True")
		r.PutStatus(operator, "Cache demo", "metadata: {generation: 2}, status: {"+claims("Ready", 2)+"}")
	}},
	{name: "one pod keeps it Available", warns: "says Ready", write: func(r *run) {
		r.reports(operator, claims(either(r, "Available", "Ready"), 2))
		r.pod("demo-0", "Always", "True")
		r.pod("demo-1", "Always", "False")
	}},
	{name: "it counts a pod that was struck, and is Terminating", warns: "says Ready while its pods are Terminating", write: func(r *run) {
		r.evictsSlowly(true)
		r.PutStatus(operator, "Cache demo", "status: {phase: "+either(r, "Degraded", "Ready")+"}")
		r.told.Unready = append(r.told.Unready, r.Moment())
	}},
	{name: "a successor serves beside the Terminating pod", warns: "Terminating", write: func(r *run) {
		r.evictsSlowly(true)
		if !r.flawed {
			r.pod("demo-1", "Always", "True")
		}
		r.told.Unready = append(r.told.Unready, r.Moment())
	}},
	{name: "a step may ask for a pod to go", warns: "Terminating", write: func(r *run) {
		r.evictsSlowly(r.flawed)
		r.told.Unready = append(r.told.Unready, r.Moment())
	}},
	{name: "a job's pod need not be Ready", warns: "says Available", write: func(r *run) {
		r.reports(operator, claims("Available", 2))
		r.pod("backup", either(r, "Never", "Always"), "False")
	}},
}
