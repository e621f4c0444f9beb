package pattern

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/toxics"
)

// podDelays are by variant.
var podDelays = map[string]struct {
	hold   kubelet.Hold
	inject func(*history.Recorder, func() (release func())) *toxics.Fault
	text   string
}{
	"":             {kubelet.HoldPending, toxics.DelayPods, "the new pods are slow to turn Ready"},
	podUnready:     {kubelet.HoldUnready, toxics.DelayPods, "the new pods run, and are slow to pass their probes"},
	podTerminating: {kubelet.HoldTerminating, toxics.DelayTermination, "the deleted pods are slow to end"},
}

// slowPods keeps a step's new pods Pending until the operator is quiet.
//
//   - unready: They run, and are not Ready.
//   - terminating: Deleted pods stay Terminating.
var slowPods = Pattern{
	Name:     "slow-pods",
	Variants: []string{podUnready, podTerminating},
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			before, after := p.Base.Reference.Steps[r.index-1], p.Base.Reference.Steps[r.index]
			if r.StartsPods {
				p.add(plan.Fault{Step: r.First})
			}
			if next, _, mayOverlap := p.next(r); r.StartsPods && mayOverlap && next.step().Patch != nil {
				p.addOverlapping(r, next, plan.Fault{})
			}
			if r.StartsPods && hasProbes(after) {
				p.add(plan.Fault{Step: r.First, Variant: podUnready})
			}
			if podsDeleted(after) > podsDeleted(before) {
				p.add(plan.Fault{Step: r.First, Variant: podTerminating})
			}
		}
	},
	Describe: func(f plan.Fault) string {
		if f.Through > 0 {
			return during(f) + fmt.Sprintf("%s, and the user takes step %d meanwhile", podDelays[f.Variant].text, f.Through)
		}
		return during(f) + podDelays[f.Variant].text
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		if s.Cluster == nil || s.Cluster.Pods() == nil {
			return trial.Armed{}, trial.Inapplicable("the pods are real, and cannot be held back")
		}
		how := podDelays[f.Variant]
		delay := how.inject(s.Recorder, func() func() { return s.Cluster.Pods().Hold(how.hold) })
		return trial.Armed{Overlap: func(ctx context.Context) error { return overlap(ctx, s) }, Heal: func(ctx context.Context) error {
			s.RestartClocks()
			err := s.AwaitAtMost(ctx, s.Times.Timeout/2, func(status settle.Status) bool { return status.Unchanged >= s.Times.Patience })
			if err != nil {
				return err
			}
			s.NoteUnready()
			defer s.RestartClocks()
			return delay.Heal(ctx)
		}}, nil
	},
}

func isPod(id state.Identity) bool {
	return id.Store == history.Kubernetes && id.Group == "" && id.Kind == "Pod"
}

// hasProbes reports whether a pod of the states can be slow to turn Ready once it runs.
func hasProbes(views []state.View) bool {
	isProbe := func(f state.Field) bool {
		return strings.Contains(f.Path, "].readinessProbe.") || strings.Contains(f.Path, "].startupProbe.")
	}
	return slices.ContainsFunc(views, func(view state.View) bool {
		return slices.ContainsFunc(view.Items, func(item state.Item) bool { return isPod(item.Identity) && slices.ContainsFunc(item.Fields, isProbe) })
	})
}

// podsDeleted is how many every run has lost since it began.
func podsDeleted(views []state.View) int {
	counts := make([]int, max(1, len(views)))
	for i, view := range views {
		for _, churn := range view.Churn {
			if isPod(churn.Identity) {
				counts[i] += churn.Deleted
			}
		}
	}
	return slices.Min(counts)
}
