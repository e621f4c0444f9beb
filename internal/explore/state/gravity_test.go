package state

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestGravityGoesByWhatIsAtStake(t *testing.T) {
	object := func(group, kind string) Identity {
		return Identity{Store: history.Kubernetes, Group: group, Kind: kind}
	}
	for d, want := range map[Difference]Gravity{
		{Identity: object("", "PersistentVolumeClaim"), Damage: Missing}:                       GravityData,
		{Identity: object("", "PersistentVolumeClaim"), Damage: Changed, Path: "status.phase"}: GravityStatus,
		{Identity: object("", "Secret"), Damage: ExtraDeletes}:                                 GravityData,
		{Identity: object("example.com", "Secret"), Damage: Extra}:                             GravityObject,
		{Identity: object("apps", "StatefulSet"), Damage: Changed, Path: "spec.replicas"}:      GravityWorkload,
		{Identity: object("example.com", "Widget"), Damage: Changed, Path: "statusPage"}:       GravityObject,
		{Identity: Identity{Store: history.Postgres}, Damage: Changed, Path: "status"}:         GravityData,
	} {
		NewWithT(t).Expect(d.Gravity()).To(Equal(want), "%s", d)
	}
}

func TestTheGravestDifferenceComesFirst(t *testing.T) {
	w := newWorld(1)
	for _, kind := range []string{"ConfigMap", "Pod", "Secret"} {
		w.put(kind, "a", "", "")
	}
	empty, view := Reference{Masks: NewMasks(nil), Steps: [][]View{{{}}}}, w.View(NewMasks(nil))
	for _, differences := range [][]Difference{empty.StateDiff(0, view), empty.ChurnDiff(0, view)} {
		NewWithT(t).Expect(differences).To(HaveExactElements(HaveField("Kind", "Secret"), HaveField("Kind", "Pod"), HaveField("Kind", "ConfigMap")))
	}
}
