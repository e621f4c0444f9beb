package state

import (
	"slices"

	"github.com/racelab/racelab/internal/store/model"
)

// withClusterTraces adds what the kubelet and the stock controllers keep of the path to a
// state, or of the time of day.
var withClusterTraces = slices.Concat(bookkeeping, []builtInRule{
	{"", Rule{Kind: "Pod", Path: "status.*ontainerStatuses[*].restartCount"}},
	{"", Rule{Kind: "Pod", Path: "status.*ontainerStatuses[*].lastState"}},
	{"", Rule{Kind: "ResourceQuota", Path: "status"}},
	{"batch", Rule{Kind: "CronJob", Path: "status"}},
})

// isScheduledJob spots a Job that a CronJob started because its time had come.
func (e *entry) isScheduledJob() bool {
	return e.kind == "Job" && e.group == "batch" && text(e.tree, "metadata", "annotations", "batch.kubernetes.io/cronjob-scheduled-timestamp") != ""
}

// isScheduled spots such a Job and its pods, which a run has or lacks by the time of day.
func (r *Run) isScheduled(e *entry) bool {
	if e.kind != "Pod" || e.group != "" {
		return e.isScheduledJob()
	}
	return r.scheduled[text(e.tree, "metadata", "labels", "batch.kubernetes.io/controller-uid")]
}

// isProvisioned spots a volume that racelab made for a claim.
func (e *entry) isProvisioned() bool {
	return e.kind == "PersistentVolume" && e.group == "" && text(e.tree, "spec", "csi", "driver") == model.VolumeDriver
}

// followsItsClaim spots a volume that tells no more than its claim does: it goes
// with the claim, and nobody has labelled it.
func (e *entry) followsItsClaim() bool {
	return e.isProvisioned() && text(e.tree, "spec", "persistentVolumeReclaimPolicy") == "Delete" && lookup(e.tree, "metadata", "labels") == nil
}
