package check_test

import (
	"fmt"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// generates gives a Secret a value that no other run has, nor another draw.
func (r *run) generates(key string, draw int, fields string) {
	r.Put(operator, "Secret demo", fmt.Sprintf("data: {%s: r%dd%d}, %s", key, r.Number, draw, fields))
}

func replaces(key string) func(*run) {
	return func(r *run) {
		r.applyCache("")
		r.generates(key, 1, "")
		r.generates(key, either(r, 1, 2), "type: Opaque")
	}
}

var keepsGeneratedTwins = []twins{
	{name: "a password", compared: true, fails: "The generated data.password of Secret demo is replaced", write: replaces("password")},
	{name: "a certificate may be renewed", compared: true, warns: "data.cert of Secret demo is replaced", write: replaces("cert")},
	{name: "a password that is replaced without a fault too", compared: true, warns: "is replaced", write: replaces("password"), reference: func(r *run) {
		r.flawed = true
		replaces("password")(r)
	}},
	{name: "a checksum follows its source", compared: true, fails: "data.password", write: func(r *run) {
		r.applyCache("")
		r.generates("password", 1, fmt.Sprintf("sum: a%d", r.Number))
		r.generates("password", either(r, 1, 2), fmt.Sprintf("sum: b%d", r.Number))
	}},
	{name: "what others delete is made anew", compared: true, fails: "is replaced", reference: replaces("password"), write: func(r *run) {
		r.applyCache("")
		r.generates("password", 1, "")
		r.Delete(either(r, other, operator), "Secret demo")
		r.generates("password", 2, "")
	}},
	{name: "the user may replace one", compared: true, fails: "is replaced", reference: replaces("password"), write: func(r *run) {
		r.applyCache("")
		r.generates("password", 1, "")
		r.Put(either(r, user, operator), "Secret demo", "data: {password: chosen}")
	}},
	{name: "what goes with the user's object is made anew", compared: true, fails: "is replaced", reference: replaces("password"), write: func(r *run) {
		r.applyCache("")
		r.generates("password", 1, "metadata: {finalizers: [a]}")
		if !r.flawed {
			r.Delete(user, "Cache demo")
		}
		r.generates("password", 1, "")
		r.Delete(operator, "Secret demo")
		r.Put(user, "Cache demo", "")
		r.generates("password", 2, "")
	}},
}

const annotated = "metadata: {annotations: {" + model.OtherWriterKey + ": a}}, "

var keepsOthersChangesTwins = []twins{
	{name: "the user's object", compared: true, fails: "Cache demo loses the annotation that another client gave it, in a write of the operator", write: func(r *run) {
		r.applyCache("")
		r.Put(other, "Cache demo", annotated)
		r.Put(operator, "Cache demo", either(r, annotated, "")+"spec: {size: 1}")
	}},
	{name: "the operator's own child", compared: true, warns: "Service demo loses the annotation", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "Service demo", "")
		r.Put(other, "Service demo", annotated)
		r.Put(operator, "Service demo", either(r, annotated, "")+"spec: {port: 1}")
	}},
	{name: "the user may take it away", compared: true, fails: "in a write of collector", write: func(r *run) {
		r.applyCache("")
		r.Put(other, "Cache demo", annotated)
		r.Put(either(r, user, collector), "Cache demo", "")
		r.Put(operator, "Cache demo", "spec: {size: 1}")
	}},
}

// counts changes an object after each of the pauses, which are in seconds.
func (r *run) counts(object string, seconds ...int) {
	for i, pause := range seconds {
		r.Pass(time.Duration(pause) * time.Second)
		r.Put(operator, object, fmt.Sprintf("data: {count: %d}", i))
	}
}

var stopsWritingTwins = []twins{
	{name: "one pause is enough", fails: "never stops writing: data.count of ConfigMap demo", write: func(r *run) {
		r.isRestless = true
		r.counts("ConfigMap demo", 0, 1, either(r, 2, 1), 1, 1)
	}},
	{name: "many objects are slow work", fails: "never stops", write: func(r *run) {
		r.isRestless = true
		for i := range 5 {
			r.Pass(time.Second)
			r.Put(operator, fmt.Sprint("ConfigMap c", either(r, i, 0)), fmt.Sprintf("data: {count: %d}", i))
		}
	}},
	{name: "many objects of one generated name are too", fails: "never stops", write: func(r *run) {
		r.isRestless = true
		for i := range 9 {
			r.Pass(time.Second)
			r.Put(operator, fmt.Sprintf("ConfigMap part-bcdf%c", "bcd"[either(r, i%3, 0)]), fmt.Sprintf("metadata: {generateName: part-}, data: {count: %d}", i))
		}
	}},
	{name: "the step settles", fails: "never stops", write: func(r *run) {
		r.isRestless = either(r, false, true)
		r.counts("ConfigMap demo", 0, 1, 1, 1, 1)
	}},
	{name: "it ends", fails: "never stops", write: func(r *run) {
		r.isRestless = true
		r.counts("ConfigMap demo", 0, 1, 1, 1, 1)
		r.Pass(either(r, 2*time.Second, time.Second))
	}},
	{name: "a leader renews its lease", fails: "never stops", write: func(r *run) {
		r.isRestless = true
		r.counts(either(r, "Lease lock", "ConfigMap lock"), 0, 1, 1, 1, 1)
	}},
	{name: "the user ignores it", fails: "never stops", write: func(r *run) {
		r.isRestless = true
		r.told.Masks.Ignore = []state.Rule{{Path: either(r, "data.count", "data.size")}}
		r.counts("ConfigMap demo", 0, 1, 1, 1, 1)
	}},
}

func (r *run) refreshes(second int, fields string) {
	r.PutStatus(operator, "Cache demo", fmt.Sprintf(`status: {seen: "2026-01-01T00:00:%02dZ", %s}`, second, fields))
}

// repeats calls do for three seconds, with pauses that grow by a factor.
func (r *run) repeats(pause time.Duration, factor float64, do func()) {
	for spent := time.Duration(0); spent < 3*time.Second; spent, pause = spent+pause, time.Duration(float64(pause)*factor) {
		do()
		r.Pass(pause)
	}
}

var hotLoopTwins = []twins{
	{name: "only a time changes", warns: "only the time in status.seen changes", write: func(r *run) {
		r.applyCache("")
		for i := range 6 {
			r.refreshes(i, fmt.Sprint("up: ", either(r, i, 0)))
		}
	}},
	{name: "each write answers the user", warns: "written again and again", write: func(r *run) {
		r.applyCache("")
		for i := range 6 {
			r.Call(r.About(either(r, user, operator), "get", "Cache demo"), "")
			r.refreshes(i, "")
		}
	}},
	{name: "back-off", warns: "(create services) is retried by the operator with no back-off", write: func(r *run) {
		r.repeats(20*time.Millisecond, either(r, 2.0, 1), func() { r.Call(r.About(operator, "create", "Service demo"), "500 InternalError") })
	}},
	{name: "each failure answers the user", warns: "with no back-off", write: func(r *run) {
		r.repeats(100*time.Millisecond, 1, func() {
			r.Call(r.About(either(r, user, "other-writer"), "get", "Cache demo"), "")
			r.Call(r.About(operator, "create", "Service demo"), "500 InternalError")
		})
	}},
	{name: "a poll for what is not there", warns: "repeats a call (get secrets) several times a second", write: func(r *run) {
		r.repeats(either(r, time.Second, 100*time.Millisecond), 1, func() { r.Call(r.About(operator, "get", "Secret demo"), "404 NotFound") })
	}},
	{name: "a standby asks for the lease", warns: "repeats a call", write: func(r *run) {
		r.repeats(100*time.Millisecond, 1, func() { r.Call(r.About(operator, "get", either(r, "Lease lock", "Cache demo")), "") })
	}},
	{name: "a batch of transactions gets on", warns: "repeats a call", write: func(r *run) {
		for range 2 {
			r.Process(operator, history.Started)
			version := 0
			r.repeats(100*time.Millisecond, 1, func() {
				version += either(r, 1, 0)
				r.Call(history.Call{Client: operator, Store: history.Postgres, Verb: "begin"}, "")
				r.Call(history.Call{Client: operator, Store: history.Postgres, Verb: "update", Input: history.ValueOf([]int{version})}, "")
			})
		}
	}},
	{name: "each read follows a change", warns: "repeats a call", write: func(r *run) {
		r.repeats(100*time.Millisecond, 1, func() {
			r.Put(cluster, "Pod demo", fmt.Sprint("restarts: ", either(r, r.Position(), 0)))
			r.Call(r.About(operator, "list", "Pod"), "")
		})
	}},
}

// detour has a client change a field of a child, and the operator change it back.
func (r *run) detour(client, top string, meanwhile func()) {
	r.applyCache("")
	r.Put(operator, "StatefulSet demo", top+": {replicas: 3}")
	r.Put(client, "StatefulSet demo", top+": {replicas: 1}")
	meanwhile()
	r.Put(operator, "StatefulSet demo", top+": {replicas: 3}")
}

var staysPutTwins = []twins{
	{name: "a status may come and go", warns: "spec.replicas of StatefulSet demo is changed, and changed back", write: func(r *run) {
		r.detour(operator, either(r, "status", "spec"), func() {})
	}},
	{name: "it repairs drift", warns: "changed back", write: func(r *run) {
		r.detour(either(r, other, operator), "spec", func() {})
	}},
	{name: "a further step asks for it", warns: "changed back", write: func(r *run) {
		r.detour(operator, "spec", either(r, r.Step, func() {}))
	}},
	{name: "it catches up with two steps", warns: "changed back", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "StatefulSet demo", "spec: {replicas: 3}")
		r.Step()
		either(r, r.StepAtOnce, r.Step)()
		r.Put(operator, "StatefulSet demo", "spec: {replicas: 1}")
		r.Put(operator, "StatefulSet demo", "spec: {replicas: 3}")
	}},
	{name: "it makes no more changes than two steps ask for", warns: "changed back", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "StatefulSet demo", "spec: {replicas: 3}")
		r.Step()
		r.StepAtOnce()
		r.Put(operator, "StatefulSet demo", "spec: {replicas: 1}")
		r.Put(operator, "StatefulSet demo", either(r, "spec: {replicas: 1}", "spec: {replicas: 0}"))
		r.Put(operator, "StatefulSet demo", either(r, "spec: {replicas: 3}", "spec: {replicas: 1}"))
	}},
}
