package pattern

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// deleteOrder has no reference: cleans-up judges how the deletions end.
var deleteOrder = Pattern{
	Name: "delete-order",
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			objects, _ := plan.Applied(p.through(r)) // Without them, nothing is known to refer to anything.
			next, exists, _ := p.next(r)
			for _, o := range objects {
				target := plan.TargetOf(o)
				// The last moment at which it exists is the one with the most to clean up.
				if target.Name == "" || exists && (next.step().Delete == nil || !next.step().Delete.Same(target)) {
					continue
				}
				for _, other := range objects {
					if first := plan.TargetOf(other); !first.Same(target) && refersTo(o, first.Name) {
						steps := p.through(r, plan.Step{Place: other.Place, Delete: &first}, plan.Step{Place: o.Place, Delete: &target})
						p.addOn(steps, plan.Fault{Step: r.Last() + 1, Object: &first, Edit: target.String()})
					}
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return during(f) + fmt.Sprintf("the user deletes %s ahead of %s, which refers to it", f.Object, f.Edit)
	},
	Expect: func([]plan.Step) []plan.Step { return nil },
}

func refersTo(o manifests.Object, name string) bool {
	return name != "" && slices.ContainsFunc(plan.Leaves(o.Object["spec"]), func(leaf plan.Leaf) bool { return leaf.Value == name })
}
