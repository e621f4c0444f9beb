package pattern

import (
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/vary"
)

// restore brings the subject back from a backup, with a new UID and no status.
var restore = Generator{
	Name: "restore", NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		var children []baseline.Child
		for _, r := range p.rounds()[:s.index] {
			children = append(children, r.Children...)
		}
		holdsData := slices.ContainsFunc(children, func(child baseline.Child) bool { return child.Kind == "Secret" || child.Kind == "ConfigMap" })
		for _, order := range plan.RestoreOrders {
			if order == plan.OwnerFirst && !holdsData || order == plan.ChildrenStay && len(children) == 0 {
				p.prune(1, "the object has no child that a restore would bring back")
				continue
			}
			step := plan.Step{Place: s.subject.Place, Restore: &plan.Restore{Target: *s.target(), Order: order}}
			p.generate(p.through(s.round, step), plan.Situation{Step: s.Last() + 1, Object: s.target(), Edit: string(order)})
		}
	}),
	Describe: func(s plan.Situation) string {
		return inStep(s, "%s is restored from a backup, with a new UID and no status (%s)", s.Object, s.Edit)
	},
	Oracle: func(plan.Situation) check.Oracle {
		return check.Oracle{Check: check.EndsAlike{}.Name(), Restores: true}
	},
	Expect: func(s plan.Situation, steps []plan.Step) []plan.Step {
		if len(steps) != s.Step || s.Step == 1 {
			return nil
		}
		return steps[:s.Step-1]
	},
}

// The variants say when a timer falls due. The first is longer than the second to which Kubernetes rounds its times.
// The other outlasts the events of a slow start, each of which would make up for a timer that was never set.
const dueSoon, dueLater = "soon", "later"

var dueAfter = map[string]time.Duration{dueSoon: 2 * time.Second, dueLater: 10 * time.Second}

// timers shortens a field that is a duration, a time to live or a schedule.
//
//   - soon: To 2 s.
//   - later: To 10 s.
var timers = Generator{
	Name: "timers", Variants: []string{dueSoon, dueLater}, NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		const mostTimers = 3
		for _, variant := range []string{dueSoon, dueLater} {
			edits := vary.Timers(s.subject.Unstructured, p.Config.CRD(*s.target()), dueAfter[variant])
			for _, edit := range edits[:min(len(edits), mostTimers)] {
				hurried, err := plan.Object([]plan.Step{s.apply(s.subject), plan.MergeStep(s.step(), *s.target(), edit.Patch)}, *s.target())
				if steps := s.anew(hurried); err == nil {
					p.generate(steps, plan.Situation{Variant: variant, Step: len(steps), Object: s.target(), Edit: edit.Text})
				}
			}
		}
	}),
	Describe: func(s plan.Situation) string {
		return inStep(s, "the user applies %s with a short time (%s), and no further event comes", s.Object, s.Edit)
	},
	Oracle: func(s plan.Situation) check.Oracle {
		return check.Oracle{Check: check.MissesNothing{}.Name(), RestartsAfter: dueAfter[s.Variant] + dueAfter[dueSoon]}
	},
	Expect: uncompared,
}

// overlappedRequests runs two adjacent requests `together`. The references take them in both orders.
var overlappedRequests = Generator{
	Name: "overlap",
	Workloads: func(p *Proposals) {
		isRequest := func(r round) bool {
			return (r.step().Exec != nil || r.step().HTTP != nil) && slices.ContainsFunc(r.Writes, func(write baseline.Call) bool { return write.BlocksStep })
		}
		for _, r := range p.rounds() {
			if next, exists, mayOverlap := p.next(r); exists && mayOverlap && isRequest(r) && isRequest(next) && len(next.step().Needs(r.Steps)) == 0 {
				both := plan.Step{Place: r.step().Place, Together: []plan.Step{r.step(), next.step()}}
				p.generate(append(slices.Clone(p.Whole.Steps[:r.First-1]), both), plan.Situation{Step: r.First})
			}
		}
	},
	Describe: func(s plan.Situation) string { return inStep(s, "two requests that followed each other come together") },
}
