package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// viewOf takes keys and values in turns.
func viewOf(masks Masks, records ...string) View {
	run := NewRun(Setting{Namespace: "lab-1"})
	for i := 0; i < len(records); i += 2 {
		run.Apply(history.Change{Store: history.Kubernetes, Record: history.Record{Key: records[i], Value: []byte(records[i+1])}})
	}
	return run.View(masks)
}

func TestAVolumeIsComparedOnlyIfItTellsMoreThanItsClaim(t *testing.T) {
	g := NewWithT(t)
	bound := func(digit int, driver, policy string) View {
		uid := fmt.Sprintf("00000000-0000-0000-0000-00000000000%d", digit)
		return viewOf(NewMasks(nil),
			"persistentvolumeclaims/lab-1/data", fmt.Sprintf(`{"kind":"PersistentVolumeClaim","metadata":{"uid":%q},"spec":{"volumeName":"pvc-%[1]s"}}`, uid),
			"persistentvolumes//pvc-"+uid, fmt.Sprintf(
				`{"kind":"PersistentVolume","spec":{"claimRef":{"uid":%q},"csi":{"driver":%q},"persistentVolumeReclaimPolicy":%q}}`, uid, driver, policy))
	}
	g.Expect(bound(1, model.VolumeDriver, "Delete").Items).To(HaveLen(1))
	g.Expect(bound(1, "disks.example.com", "Delete").Items).To(HaveLen(2))
	retained := bound(1, model.VolumeDriver, "Retain")
	g.Expect(retained.Items).To(HaveLen(2))
	g.Expect(retained.Churn).To(HaveLen(1))
	g.Expect(bound(2, model.VolumeDriver, "Retain").Items).To(Equal(retained.Items))
}

func TestOnlyAJobThatTheClockStartedIsLeftOut(t *testing.T) {
	for annotation, items := range map[string]int{"batch.kubernetes.io/cronjob-scheduled-timestamp": 0, "cronjob.kubernetes.io/instantiate": 2} {
		view := viewOf(NewMasks(nil),
			"pods/lab-1/a", `{"kind":"Pod","metadata":{"uid":"p","labels":{"batch.kubernetes.io/controller-uid":"j"}}}`,
			"jobs.batch/lab-1/a", fmt.Sprintf(`{"kind":"Job","metadata":{"uid":"j","annotations":{%q:"now"}}}`, annotation))
		NewWithT(t).Expect(view).To(And(HaveField("Items", HaveLen(items)), HaveField("Churn", HaveLen(items))), annotation)
	}
}

func TestRestartsAreComparedOnlyInOlderHistories(t *testing.T) {
	const pod = `{"kind":"Pod","status":{"containerStatuses":[{"name":"a","image":"b","restartCount":1,"lastState":{"terminated":{"exitCode":0}}}]}}`
	g, masks := NewWithT(t), NewMasks(nil)
	g.Expect(viewOf(masks, "pods/lab-1/a", pod).Items[0].Fields).To(ConsistOf(HaveField("Path", HaveSuffix(".image")), HaveField("Path", HaveSuffix(".name"))))
	masks.ClusterTraces = false
	g.Expect(viewOf(masks, "pods/lab-1/a", pod).Items[0].Fields).To(HaveLen(4))
}
