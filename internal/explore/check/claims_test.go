package check_test

import (
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
)

const claim = "PersistentVolumeClaim data"

func (r *run) provide() {
	r.applyCache("")
	r.Put(operator, claim, "")
}

var keepsClaimsTwins = []twins{
	{name: "made again within a step", fails: "PersistentVolumeClaim data is deleted and made again", write: func(r *run) {
		r.provide()
		r.applyCache("spec: {size: 0}")
		r.Delete(operator, claim)
		if !r.flawed {
			r.applyCache("spec: {size: 1}")
		}
		r.Put(operator, claim, "")
	}},
	{name: "after a pod's fault", fails: "although no step asks for that", write: func(r *run) {
		r.provide()
		r.Put(operator, "Pod db", "")
		r.told.Disrupted = r.Position()
		r.Delete(operator, either(r, "Pod db", claim))
	}},
	{name: "after another client's write", fails: "although no step asks for that", write: func(r *run) {
		r.told.Oracle.Check = either(r, "", check.RepairsDrift{}.Name())
		r.provide()
		r.applyCache("spec: {size: 0}")
		r.Put(other, "ConfigMap demo", "")
		r.Delete(operator, claim)
	}},
}

// usually tells the check what a run like the sound twin holds.
func usually(write func(r *run)) func(*run) {
	return func(r *run) {
		usual := &run{Script: exploretest.New(1)}
		write(usual)
		r.told.Usual = usual.Input().Censuses(usual.History())
		write(r)
	}
}

var runsAgreeTwins = []twins{
	{name: "a child is missing", fails: "Service db is missing", write: usually(func(r *run) {
		r.applyCache("")
		r.Put(either(r, operator, cluster), "Service db", "")
	})},
	{name: "either of two peers may be served", fails: "ConfigMap b should not be there", write: usually(func(r *run) {
		r.applyCache("")
		if r.Number == 1 || r.flawed {
			r.Put(operator, "ConfigMap a", "")
		}
		if r.Number > 1 {
			r.Put(operator, "ConfigMap b", "")
		}
	})},
	{name: "ready against failed", fails: "says Ready in one, and that it has failed in another", write: usually(func(r *run) {
		r.applyCache("")
		phase := "Ready"
		if r.Number > 1 {
			phase = either(r, "Healthy", "Failed")
		}
		r.PutStatus(operator, "Cache demo", "status: {phase: "+phase+"}")
	})},
}
