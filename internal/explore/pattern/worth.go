package pattern

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// What is guessed here decides only which plans run first.

// Effort is about how long a plan takes, in runs of one that waits for nothing.
func Effort(p plan.Plan) float64 {
	effort := 1.0
	if s := p.Situation; s != nil {
		effort = 3 // Its steps need references of their own.
		if s.Name == timers.Name {
			effort = 10
		}
	}
	for _, f := range p.Faults {
		effort = max(effort, effortOf(f))
	}
	return effort
}

func effortOf(f plan.Fault) float64 {
	switch f.Pattern {
	case outage.Name:
		if f.Variant == pastLease || f.Variant == pausedPastLease {
			return 10
		}
		return 3
	case upgrade.Name, memberFailure.Name, etcdFailure.Name, postgresFailure.Name, apiServerFailure.Name:
		return 6
	case failover.Name, partition.Name, slowPasses.Name, latency.Name:
		return 3
	case slowPods.Name, podDisruption.Name, timeTravel.Name, coalesce.Name:
		return 1.5
	}
	return 1
}

// Stake is how much harm a mistake can do where a plan strikes.
type Stake int

// The stakes.
const (
	// Low is bookkeeping, which is made again if it is lost.
	Low Stake = iota
	Usual
	// High is a deletion, a claim, a Secret, a workload, one of the user's own kinds, or a write outside Kubernetes.
	// What strikes a whole program, link or step meets all of those.
	High
)

var (
	lowKinds  = []string{"ControllerRevision", "Event", "Lease", "Endpoints", "EndpointSlice", "ServiceMonitor", "PodMonitor"}
	highKinds = []string{"PersistentVolumeClaim", "PersistentVolume", "Secret", "Pod", "StatefulSet", "Deployment", "DaemonSet", "Job", "CronJob"}
)

// StakeOf returns that of the last fault of a plan, or else of its situation.
func StakeOf(p plan.Plan, c *config.Config) Stake {
	f := lastBlow(p)
	call, object := cmp.Or(f.Call, &plan.Trigger{}), cmp.Or(f.Object, &plan.Target{})
	kind := cmp.Or(call.Kind, f.Kind, object.Kind)
	isKind := func(name string) bool { return isResourceOf(kind, name) }
	_, inDeletion := StepOf(p)
	switch {
	case f.Call != nil && call.Store != history.Kubernetes && !call.Any, f.Call == nil && kind == "":
		return High
	case slices.ContainsFunc(lowKinds, isKind):
		return Low
	case strings.HasPrefix(call.Verb, "delete"), inDeletion, slices.ContainsFunc(highKinds, isKind), isOwnKind(kind, c):
		return High
	}
	return Usual
}

// StepOf returns the number of the step that the same fault or situation meets, and whether that deletes something.
func StepOf(p plan.Plan) (number int, deletes bool) {
	number = lastBlow(p).Step
	return number, number > 0 && number <= len(p.Steps) && p.Steps[number-1].Delete != nil
}

func lastBlow(p plan.Plan) plan.Fault {
	switch {
	case len(p.Faults) > 0:
		return p.Faults[len(p.Faults)-1]
	case p.Situation != nil:
		return plan.Fault{Step: p.Situation.Step, Object: p.Situation.Object}
	}
	return plan.Fault{}
}

// isResourceOf reports whether a word, such as "statefulsets.apps" or "StatefulSet", names a kind with a regular plural.
func isResourceOf(word, kind string) bool {
	resource, _, _ := strings.Cut(word, ".")
	return word == kind || resource == strings.TrimSuffix(strings.ToLower(kind), "s")+"s"
}

func isOwnKind(word string, c *config.Config) bool {
	return slices.ContainsFunc(c.Manifests, func(o manifests.Object) bool {
		if !o.IsCRD() {
			return false
		}
		stored, _ := o.Stored()
		return word == stored.Kind || word == o.GetName()
	})
}
