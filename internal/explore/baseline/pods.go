package baseline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// podsOf returns the serving pods that a round has started. Of those whose names
// differ only by an index, the first stands for all.
func podsOf(run Run, within check.Stretch, stable state.Namer) []plan.Target {
	older := map[string]bool{}
	for _, pod := range check.ServingPods(run.History.Events[:within.From]) {
		older[pod.Metadata.UID] = true
	}
	var pods []plan.Target
	for _, pod := range slices.DeleteFunc(check.ServingPods(run.History.Events[:within.To]), func(o model.Object) bool { return older[o.Metadata.UID] }) {
		pods = append(pods, TargetOf(pod, run.Setting.Namespace, stable))
	}
	role := func(pod plan.Target) string { return pod.Namespace + "/" + strings.TrimRight(pod.Name, "0123456789") }
	slices.SortFunc(pods, func(a, b plan.Target) int {
		return cmp.Or(strings.Compare(role(a), role(b)), strings.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(pods, func(a, b plan.Target) bool { return role(a) == role(b) })
}
