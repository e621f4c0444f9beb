package check_test

import (
	"fmt"

	"github.com/racelab/racelab/internal/explore/check"
)

// applyCache is a step that makes the object which most runs are about.
func (r *run) applyCache(fields string) {
	r.Step()
	r.Put(user, "Cache demo", fields)
}

var matchesReferenceTwins = []twins{
	{name: "a child is missing", compared: true, fails: "After step 1, compared with a run without faults, Service demo is missing", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, either(r, "Service demo", "Event failed"), "owner: Cache demo")
	}},
	{name: "a later step hides it", compared: true, fails: `After step 1, compared with a run without faults, key /a has value = "0" instead of "1"`, write: func(r *run) {
		r.Step()
		r.Key(operator, "/a", either(r, "1", "0"))
		r.Step()
		r.Key(operator, "/a", "2")
	}},
	{name: "what varies must still be there", compared: true, fails: "data.password = nothing", write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "Secret demo", fmt.Sprintf("data: {%s: p%d}", either(r, "password", "token"), r.Number))
	}},
	{name: "a row is made twice", compared: true, fails: "event row * should not be there (2 instead of 1)", write: func(r *run) {
		r.Step()
		for i := range either(r, 1, 2) {
			r.Row(operator, fmt.Sprint("event/", 100*r.Number+i), "text: paid")
		}
	}},
}

func recreatesClaim(r *run) {
	r.applyCache("")
	r.Put(operator, "PersistentVolumeClaim data", "owner: Cache demo")
	if r.flawed {
		r.Delete(operator, "PersistentVolumeClaim data")
		r.Put(operator, "PersistentVolumeClaim data", "owner: Cache demo")
	}
}

// attempts makes a Job in one step. In the next it replaces that with the first of the others, and makes the rest.
func attempts(r *run, nextStep func(), others ...string) {
	r.applyCache("")
	r.Put(operator, "Job try-1", "")
	nextStep()
	r.Delete(operator, "Job try-1")
	for _, name := range others {
		r.Put(operator, name, "")
	}
}

func attemptsOneByOne(r *run) { attempts(r, r.Step, "Job try-2") }

var noExtraChurnTwins = []twins{
	{name: "steps that run together reuse a name", compared: true, reference: attemptsOneByOne, warns: "Job try-1 was created too often", write: func(r *run) {
		attempts(r, r.StepAtOnce, either(r, "Job try-2", "Job try-1"))
	}},
	{name: "steps one by one reuse a name", compared: true, reference: attemptsOneByOne, fails: "Job try-1 was created too often", write: func(r *run) {
		attempts(r, r.Step, either(r, "Job try-2", "Job try-1"))
	}},
	{name: "steps that run together make one more", compared: true, reference: attemptsOneByOne, fails: "Job try-1 was created too often", write: func(r *run) {
		attempts(r, r.StepAtOnce, "Job try-2", either(r, "Job try-2", "Job try-1"))
	}},
	{name: "steps that run together delete what should last", compared: true, reference: attemptsOneByOne, fails: "Job try-2 was", write: func(r *run) {
		r.applyCache("")
		r.StepAtOnce()
		if r.Put(operator, "Job try-2", ""); r.flawed {
			r.Delete(operator, "Job try-2")
			r.Put(operator, "Job try-2", "")
		}
	}},
	{name: "a claim that is deleted is never a mere warning", compared: true, fails: "PersistentVolumeClaim data was", write: func(r *run) {
		r.told.Oracle.ChurnWarns = true
		recreatesClaim(r)
	}},
	{name: "a claim is made twice", compared: true, fails: "PersistentVolumeClaim data was created too often (2 instead of 1)", write: recreatesClaim},
	{name: "after a view of the past", compared: true, warns: "was created too often", write: func(r *run) {
		r.told.Oracle.ChurnWarns = true
		r.applyCache("")
		if r.Put(operator, "Service demo", ""); r.flawed {
			r.Delete(operator, "Service demo")
			r.Put(operator, "Service demo", "")
		}
	}},
	{name: "a child that comes back after its owner has gone", compared: true, fails: "Service demo was created too often", reference: func(r *run) {
		r.applyCache("")
		r.Put(operator, "Service demo", "owner: Cache demo")
		r.Delete(user, "Cache demo")
		r.Delete(cluster, "Service demo")
	}, write: func(r *run) {
		r.applyCache("")
		r.Put(operator, "Service demo", "owner: Cache demo")
		r.Delete(user, "Cache demo")
		r.Delete(cluster, "Service demo")
		r.Put(operator, "Service demo", either(r, "owner: Cache demo", ""))
		r.Delete(cluster, "Service demo")
	}},
	{name: "its own child is seen before it", compared: true, fails: "ConfigMap part was created too often", reference: func(r *run) {
		r.applyCache("")
		r.Delete(user, "Cache demo")
	}, write: func(r *run) {
		r.applyCache("")
		r.Delete(user, "Cache demo")
		r.Foresee("Service demo")
		r.Put(cluster, "ConfigMap part", either(r, "owner: Service demo", ""))
		r.Put(operator, "Service demo", "owner: Cache demo")
		r.Delete(cluster, "Service demo")
		r.Delete(cluster, "ConfigMap part")
	}},
}

func makesService(r *run) {
	r.told.Oracle.Check = check.RepairsDrift{}.Name()
	r.applyCache("")
	r.Put(operator, "Service demo", "spec: {port: 80}")
}

var repairsDriftTwins = []twins{
	{name: "a deleted child", compared: true, reference: makesService, warns: "Service demo is missing", write: func(r *run) {
		makesService(r)
		r.Delete(other, "Service demo")
		if !r.flawed {
			r.Put(operator, "Service demo", "spec: {port: 80}")
		}
	}},
	{name: "an edited field", compared: true, reference: makesService, warns: "spec.port = 81 instead of 80", write: func(r *run) {
		makesService(r)
		r.Put(other, "Service demo", "spec: {port: 81}")
		r.Put(operator, "Service demo", either(r, "spec: {port: 80}", "spec: {port: 81}"))
	}},
}

// resize takes the cache to a size. The operator answers with a status, and with a size for its child.
func (r *run) resize(size int, status string, childSize int) {
	r.told.Oracle.Check = check.PathIndependent{}.Name()
	r.applyCache(fmt.Sprintf("spec: {size: %d}", size))
	r.Put(operator, "ConfigMap demo", fmt.Sprintf("data: {size: %d}", childSize))
	r.PutStatus(operator, "Cache demo", fmt.Sprintf("spec: {size: %d}, status: {%s}", size, status))
}

const (
	ready    = `conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "False", message: fine}]`
	refused  = `conditions: [{type: Ready, status: "False", reason: InvalidSpec}, {type: Degraded, status: "False", message: fine}]`
	notReady = `conditions: [{type: Ready, status: "False"}, {type: Degraded, status: "False", message: fine}]`
)

// resizes follows each size.
func resizes(sizes ...int) func(*run) {
	return func(r *run) {
		for _, size := range sizes {
			r.resize(size, ready, size)
		}
	}
}

// declines has the operator leave its child as it is, and say so in one status but not in the other.
func declines(name, declining, silent string) twins {
	return twins{name: name, compared: true, reference: resizes(1, 2), warns: "compared with the same spec applied fresh", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, either(r, declining, silent), 1)
	}}
}

var pathIndependentTwins = []twins{
	{name: "an edit is not passed on", compared: true, warns: "ConfigMap demo has data.size = 1 instead of 2", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, ready, either(r, 2, 1))
	}},
	{name: "a pod that waits holds up its rollout", compared: true, reference: resizes(1, 2), warns: "Pod new should not be there", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, ready, 2)
		r.Put(cluster, "Pod new", "status: {phase: "+either(r, "Pending", "Running")+"}")
	}},
	{name: "a pod that waits excuses nothing else", compared: true, warns: "ConfigMap demo has data.size = 1 instead of 2", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, ready, either(r, 2, 1))
		r.Put(cluster, "Pod new", "status: {phase: Pending}")
	}},
	{name: "a pod with a bad image is the operator's to replace", compared: true, reference: resizes(1, 2), warns: "Pod new should not be there", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, ready, 2)
		r.Put(cluster, "Pod new", "status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: "+either(r, "ContainerCreating", "ImagePullBackOff")+"}}}]}")
	}},
	declines("to be unready declines nothing", refused, notReady),
	declines("declined in a message", ready+", message: size is immutable", ready+", message: resized"),
	declines("declined in a condition",
		`conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True", message: stuck}]`,
		`conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "False", message: no error}]`),
	{name: "the good value must be accepted again", compared: true, reference: resizes(1, 2, 1), warns: "After step 3", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, refused, 1)
		r.resize(1, either(r, ready, notReady), 1)
	}},
	{name: "an invalid spec need not undo what a valid one made", compared: true, warns: "ConfigMap demo has data.size = 1 instead of 0",
		reference: func(r *run) {
			r.resize(1, ready, 1)
			r.resize(2, refused, 0)
			r.resize(3, ready, 0)
		},
		write: func(r *run) {
			r.resize(1, ready, 1)
			r.resize(2, refused, 1)
			r.resize(3, ready, either(r, 0, 1))
		}},
	{name: "what the status always says declines nothing", compared: true, warns: "ConfigMap demo has data.size = 1 instead of 2",
		reference: func(r *run) {
			r.resize(1, refused, 1)
			r.resize(2, refused, 2)
		},
		write: func(r *run) {
			r.resize(1, refused, 1)
			r.resize(2, refused, either(r, 2, 1))
		}},
	{name: "a field that a webhook kept voids only itself", compared: true, reference: resizes(1, 2), warns: "ConfigMap demo has data.size = 1 instead of 2", write: func(r *run) {
		r.resize(1, ready, 1)
		r.resize(2, ready, 2)
		r.Put(operator, "ConfigMap demo", fmt.Sprintf("data: {size: %d, mode: fast}", either(r, 2, 1)))
		r.PutStatus(operator, "Cache demo", "spec: {size: 2, mode: fast}, status: {"+ready+"}")
	}},
	{name: "Kubernetes keeps a claim", compared: true, reference: resizes(2, 1), warns: "PersistentVolumeClaim data-demo-1 should not be there", write: func(r *run) {
		r.resize(2, ready, 2)
		r.resize(1, ready, 1)
		r.Put(either(r, cluster, operator), "PersistentVolumeClaim data-demo-1", "")
	}},
}

var alwaysTwins = []twins{
	{name: "a passing moment counts", fails: `"at most two" stopped being true`, write: func(r *run) {
		r.told.Always = []check.Always{{Title: "at most two", CEL: "object.Cache.demo.status.up <= 2"}}
		r.applyCache("") // The field is not there yet.
		r.PutStatus(operator, "Cache demo", either(r, "status: {up: 1}", "status: {up: 3}"))
		r.PutStatus(operator, "Cache demo", "status: {up: 2}")
	}},
}

var eventuallyTwins = []twins{
	{name: "only the end counts", fails: "is not true in the end", write: func(r *run) {
		r.told.Eventually = []check.Eventually{{CEL: "keys['/a'] == '2'"}}
		r.Key(operator, "/a", either(r, "1", "2"))
		r.Key(operator, "/a", either(r, "2", "1"))
	}},
	{name: "a missing field is false", fails: `"up" is not true in the end`, write: func(r *run) {
		r.told.Eventually = []check.Eventually{{Title: "up", CEL: "object.Cache.demo.status.up"}}
		r.applyCache(either(r, "status: {up: true}", ""))
	}},
}
