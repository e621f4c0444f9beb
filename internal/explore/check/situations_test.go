package check_test

import (
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
)

func (r *run) template(client, env string) {
	r.Put(client, "Deployment demo", "spec: {template: {spec: {containers: [{name: app, env: ["+env+"]}]}}}")
}

const inOrder, reversed = "{name: A}, {name: B}", "{name: B}, {name: A}"

var keepsOrderTwins = []twins{
	{name: "a list is shuffled", fails: "containers[app].env of Deployment demo gets another order", write: func(r *run) {
		r.applyCache("")
		r.template(operator, inOrder)
		r.template(operator, either(r, reversed+", {name: C}", reversed))
	}},
	{name: "the user may ask for an order, once", fails: "gets another order", write: func(r *run) {
		r.applyCache("")
		r.template(operator, inOrder)
		r.applyCache("spec: {env: [B, A]}")
		r.template(operator, reversed)
		r.template(operator, either(r, reversed, inOrder))
	}},
	{name: "another writer answers for itself", fails: "gets another order", write: func(r *run) {
		r.applyCache("")
		r.template(operator, inOrder)
		r.template(either(r, cluster, operator), reversed)
	}},
}

// restores has the user put back the Secret that the operator made in step 1.
func (r *run) restores(key string) {
	r.told.Oracle = check.Oracle{Restores: true, Round: 2}
	r.applyCache("")
	r.Put(operator, "Secret demo", fmt.Sprintf("data: {%s: first%d}", key, r.Number))
	r.Put(operator, "PersistentVolumeClaim demo", "")
	r.Step()
	r.Delete(user, "Secret demo")
	r.Put(user, "Secret demo", fmt.Sprintf("data: {%s: first%d}", key, r.Number))
}

func adopts(key string) func(*run) {
	return func(r *run) {
		r.restores(key)
		r.Put(operator, "Secret demo", fmt.Sprintf("owner: Cache demo, data: {%s: %s%d}", key, either(r, "first", "second"), r.Number))
	}
}

var keepsRestoredTwins = []twins{
	{name: "a password", compared: true, fails: "the generated data.password of Secret demo is replaced", write: adopts("password")},
	{name: "a certificate may be renewed", compared: true, warns: "data.cert of Secret demo is replaced", write: adopts("cert")},
	{name: "it is deleted, and made again", compared: true, fails: "data.password of Secret demo is replaced", write: func(r *run) {
		r.restores("password")
		r.Delete(operator, "Secret demo")
		r.Put(operator, "Secret demo", fmt.Sprintf("data: {password: %s%d}", either(r, "first", "second"), r.Number))
	}},
	{name: "what the restore has not brought back is made anew", compared: true, fails: "is replaced", write: func(r *run) {
		r.restores("password")
		r.Delete(either(r, user, operator), "Secret demo")
		r.Put(operator, "Secret demo", fmt.Sprintf("data: {password: second%d}", r.Number))
	}},
	{name: "a claim", compared: true, fails: "PersistentVolumeClaim demo is deleted", write: func(r *run) {
		r.restores("password")
		r.Delete(either(r, user, operator), "PersistentVolumeClaim demo")
	}},
}

// instance applies one, with a child of its own and its entry in a shared one.
func (r *run) instance(name, shared, status string) {
	r.told.Oracle = check.Oracle{Check: check.Coexists{}.Name(), Round: 2, Marks: [2]string{"demo", "twin"}}
	r.Step()
	r.Put(user, "Cache "+name, "")
	r.Put(operator, "Service "+name, "")
	r.Put(operator, "ConfigMap shared", "data: {members: "+shared+"}")
	r.PutStatus(operator, "Cache "+name, "status: {"+status+"}")
}

// eachAlone has the first instance, and then only the second.
func eachAlone(r *run) {
	r.instance("demo", "demo", ready)
	r.instance("twin", "twin", ready)
	r.Delete(cluster, "Cache demo")
	r.Delete(cluster, "Service demo")
}

var coexistsTwins = []twins{
	{name: "the second takes what the first had", compared: true, reference: eachAlone, warns: "ConfigMap shared has data.members", write: func(r *run) {
		r.instance("demo", "demo", ready)
		r.instance("twin", either(r, "demo twin", "twin"), ready)
	}},
	{name: "a singleton says so", compared: true, reference: eachAlone, warns: "Service twin is missing", write: func(r *run) {
		r.instance("demo", "demo", ready)
		r.instance("twin", "demo twin", either(r, refused, ready))
		r.Delete(operator, "Service twin")
	}},
	{name: "the first takes something with it", compared: true, warns: "ConfigMap shared is missing",
		reference: func(r *run) {
			eachAlone(r)
			r.Step()
		},
		write: func(r *run) {
			r.instance("demo", "demo", ready)
			r.instance("twin", "demo twin", ready)
			r.Step()
			r.Delete(user, "Cache demo")
			r.Delete(operator, either(r, "Service demo", "ConfigMap shared"))
		}},
}

// named applies an object, for which the operator makes a child of the kind.
func (r *run) named(name, kind, status string) {
	r.told.Oracle = check.Oracle{Check: check.EndsAlike{}.Name(), Round: 1}
	r.Step()
	r.Put(user, "Cache "+name, "")
	r.Put(operator, kind+" "+name, "")
	r.PutStatus(operator, "Cache "+name, "status: {"+status+"}")
}

func plainly(r *run) { r.named("demo", "Service", ready) }

var endsAlikeTwins = []twins{
	{name: "a child is not made", compared: true, reference: plainly, warns: "Service demo is missing", write: func(r *run) {
		r.named("long", either(r, "Service", "Event"), ready)
	}},
	{name: "the name is declined", compared: true, reference: plainly, warns: "Service demo is missing", write: func(r *run) {
		r.named("long", "Event", either(r, refused, notReady))
	}},
	{name: "it does not get Ready", compared: true, reference: plainly, warns: "not Ready", write: func(r *run) {
		r.named("long", "Service", either(r, ready, notReady))
	}},
}

// scaled has the user patch a child, which the operator then leaves with each of the specs.
func (r *run) scaled(specs ...string) {
	r.told.Oracle = check.Oracle{Check: check.SharesFields{}.Name(), Round: 2}
	r.applyCache("")
	r.Put(operator, "Deployment demo", "spec: {replicas: 1}")
	r.Step()
	r.PutByPatch(user, "Deployment demo", "spec: {replicas: 2}")
	for _, spec := range specs {
		r.Put(operator, "Deployment demo", "spec: {"+spec+"}")
	}
}

var sharesFieldsTwins = []twins{
	{name: "the change is undone", warns: "spec.replicas of Deployment demo, and that is undone", write: func(r *run) {
		r.scaled(either(r, "replicas: 2, paused: true", "replicas: 1, paused: true"))
	}},
	{name: "only the end counts", warns: "is undone", write: func(r *run) {
		r.scaled("replicas: 1", either(r, "replicas: 2", "replicas: 3"))
	}},
}

func (r *run) restartsAtRest() {
	r.applyCache("")
	r.PutStatus(operator, "Cache demo", "status: {phase: Running, seen: 1}")
	r.told.Restarted = r.Position()
	r.Process(operator, history.Started)
}

var missesNothingTwins = []twins{
	{name: "an object is overdue", warns: "Cache demo should not be there", write: func(r *run) {
		if r.restartsAtRest(); r.flawed {
			r.Delete(operator, "Cache demo")
		}
	}},
	{name: "a start may note that it has looked", warns: "status.phase", write: func(r *run) {
		r.restartsAtRest()
		r.PutStatus(operator, "Cache demo", "status: {seen: 2, phase: "+either(r, "Running", "Expired")+"}")
	}},
}

// edits has the user change a field, which the operator passes on or not.
func (r *run) edits(isPassedOn bool) {
	r.told.Oracle = check.Oracle{Field: "spec.mode", Round: 2}
	r.applyCache("spec: {mode: a}")
	r.Put(operator, "ConfigMap demo", "data: {mode: a}")
	r.applyCache("spec: {mode: b}")
	if isPassedOn {
		r.Put(operator, "ConfigMap demo", "data: {mode: b}")
	}
}

var takesEffectTwins = []twins{
	{name: "a field is dead", compared: true, reference: func(r *run) { r.edits(false) }, warns: "An edit of spec.mode changes nothing", write: func(r *run) {
		r.edits(!r.flawed)
	}},
	{name: "a mounted ConfigMap", warns: "ConfigMap demo is changed, and no pod that mounts it restarts", write: func(r *run) {
		const pod = `owner: Cache demo, spec: {restartPolicy: Always, volumes: [{name: a, configMap: {name: demo}}]}, status: {conditions: [{type: Ready, status: "True"}]}`
		r.applyCache("")
		r.Put(operator, "ConfigMap demo", "data: {mode: a}")
		r.Put(cluster, "Pod demo-0", pod)
		r.Step()
		if r.Put(operator, "ConfigMap demo", "data: {mode: b}"); !r.flawed {
			r.Delete(cluster, "Pod demo-0")
			r.Put(cluster, "Pod demo-0", pod)
		}
	}},
}
