package check_test

import (
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
)

// upgrade lets the new release take over in the first step.
func (r *run) upgrade() {
	r.told.Oracle.Check, r.told.Upgrade = check.MatchesFreshInstall{}.Name(), &check.Upgrade{Began: r.Position(), Round: 1}
}

// installs is the fresh install of a release that makes one object.
func installs(object, fields string) func(*run) {
	return func(r *run) {
		r.applyCache("")
		r.Put(operator, object, fields)
	}
}

var matchesFreshInstallTwins = []twins{
	{name: "a renamed child stays", compared: true, reference: installs("ConfigMap new", ""),
		fails: "compared with a fresh install of the new release, ConfigMap old should not be there", write: func(r *run) {
			installs("ConfigMap old", "")(r)
			r.upgrade()
			r.Put(operator, "ConfigMap new", "")
			if !r.flawed {
				r.Delete(operator, "ConfigMap old")
			}
		}},
	{name: "a new label is not added", compared: true, reference: installs("Service demo", "metadata: {labels: {a: b}}"),
		fails: "metadata.labels.a = nothing", write: func(r *run) {
			installs("Service demo", "")(r)
			r.upgrade()
			r.Put(operator, "Service demo", either(r, "metadata: {labels: {a: b}}", ""))
		}},
	{name: "an old label stays", compared: true, reference: installs("Service demo", ""), warns: `metadata.labels.a = "b"`, write: func(r *run) {
		installs("Service demo", "metadata: {labels: {a: b}}")(r)
		r.upgrade()
		r.Put(operator, "Service demo", either(r, "", "metadata: {labels: {a: b}}"))
	}},
	{name: "an old pod runs on", compared: true, reference: installs("Pod demo", "spec: {priority: 2}"), warns: "spec.priority = 1", write: func(r *run) {
		installs("Pod demo", either(r, "spec: {priority: 2}", "spec: {priority: 1}"))(r)
		r.upgrade()
	}},
	{name: "a leftover hides no later damage", compared: true, fails: "After step 2", reference: func(r *run) {
		installs("Service demo", "")(r)
		r.Step()
		r.Delete(operator, "Service demo")
	}, write: func(r *run) {
		installs("Service demo", either(r, "", "metadata: {labels: {a: b}}"))(r)
		r.upgrade()
		if r.Step(); !r.flawed {
			r.Delete(operator, "Service demo")
		}
	}},
}

func template(release int, image, more string) string {
	return fmt.Sprintf("spec: {%stemplate: {metadata: {labels: {release: r%d}}, spec: {containers: [{name: db, image: %s}]}}}", more, release, image)
}

var upgradesInPlaceTwins = []twins{
	{name: "a template changes for a label alone", warns: `spec.template.metadata.labels.release of Deployment demo changes from "r1" to "r2"`, write: func(r *run) {
		installs("Deployment demo", template(1, "a", ""))(r)
		r.upgrade()
		r.Put(operator, "Deployment demo", template(2, either(r, "b", "a"), ""))
	}},
	{name: "the user decides when pods restart", warns: "of StatefulSet demo changes", write: func(r *run) {
		strategy := either(r, "updateStrategy: {type: OnDelete}, ", "")
		installs("StatefulSet demo", template(1, "a", strategy))(r)
		r.upgrade()
		r.Put(operator, "StatefulSet demo", template(2, "a", strategy))
	}},
	{name: "a workload is replaced with its pods", warns: "StatefulSet demo is deleted, and replaced", write: func(r *run) {
		installs("StatefulSet demo", template(1, "a", ""))(r)
		r.upgrade()
		r.Put(cluster, "StatefulSet demo", either(r, "metadata: {finalizers: [orphan]}, ", "")+template(1, "a", ""))
		r.Delete(operator, "StatefulSet demo")
		r.Put(operator, "StatefulSet demo", template(1, "a", "serviceName: new, "))
	}},
	{name: "a pod is replaced by the upgrade, not by a later step", warns: "Pod demo-a is deleted, and replaced", write: func(r *run) {
		installs("Pod demo-a", "spec: {containers: [{name: db, image: a}]}")(r)
		if r.upgrade(); !r.flawed {
			r.Step()
		}
		r.Delete(operator, "Pod demo-a")
		r.Put(operator, "Pod demo-b", "spec: {containers: [{name: db, image: a}]}")
	}},
	{name: "a claim is made anew", fails: "deletes PersistentVolumeClaim data and makes it anew", write: func(r *run) {
		object := either(r, "ConfigMap data", "PersistentVolumeClaim data")
		installs(object, "")(r)
		r.upgrade()
		r.Delete(operator, object)
		r.Put(operator, object, "")
	}},
	{name: "a cloud's volume is made anew", warns: "deletes cloud volumes/data and makes it anew", write: func(r *run) {
		change := func(record history.Record) {
			r.Add(history.Event{Change: &history.Change{Store: "cloud", Record: record}})
		}
		r.Step()
		change(history.Record{Key: "volumes/#vol-1", Value: history.Value(`{"name":"data"}`)})
		if r.upgrade(); r.flawed {
			change(history.Record{Key: "volumes/#vol-1", Deleted: true})
		}
		change(history.Record{Key: "volumes/#" + either(r, "vol-1", "vol-2"), Value: history.Value(`{"name":"data","tier":"new"}`)})
	}},
}
