package plan

import (
	"slices"
	"strings"
)

// maxOrders bounds the other orders of one stretch of steps.
const maxOrders = 3

// Reordered returns the steps as an operator may see them that hears of the steps from
// first to last in another order. Only peers trade places: objects of one kind, of which
// neither names the other. An operator must not mind in which order any others come.
func Reordered(steps []Step, first, last int) (orders [][]Step) {
	var single []Step
	for _, step := range steps[first-1 : last] {
		for _, o := range step.Apply {
			single = append(single, Step{Place: step.Place, Apply: Objects{o}})
		}
		if step.Patch != nil || step.Delete != nil {
			single = append(single, step)
		} else if step.Apply == nil {
			return nil
		}
	}
	for late := range single {
		early := slices.IndexFunc(single[:late], func(s Step) bool { return arePeers(s, single[late]) })
		if early < 0 || len(orders) == maxOrders || slices.ContainsFunc(single[early:late], func(s Step) bool { return needs(single[late], s) }) {
			continue
		}
		moved := slices.Concat(single[:early], single[late:late+1], single[early:late], single[late+1:])
		orders = append(orders, slices.Concat(steps[:first-1], moved, steps[last:]))
	}
	return orders
}

func arePeers(a, b Step) bool {
	x, y := a.Targets()[0], b.Targets()[0]
	return x.APIVersion == y.APIVersion && x.Kind == y.Kind && !needs(a, b) && !needs(b, a)
}

// needs reports whether a step is about the other's object, or names it.
func needs(step, other Step) bool {
	target := other.Targets()[0]
	return step.Targets()[0].Same(target) || step.Names(target)
}

// Names reports whether the step puts an object into the target, as its namespace, or gives one the target's name as a value.
func (s Step) Names(target Target) bool {
	isInside := slices.ContainsFunc(s.Targets(), func(own Target) bool { return own.Namespace == target.Name })
	return target.Name != "" && (isInside || slices.ContainsFunc(s.Values(), func(leaf Leaf) bool {
		text, _ := leaf.Value.(string)
		return text == target.Name || strings.HasSuffix(text, "/"+target.Name)
	}))
}

// Values returns those that a step gives its objects, but for their kinds and names.
func (s Step) Values() (leaves []Leaf) {
	for _, branch := range s.Branches() {
		for _, o := range branch.Apply {
			leaves = append(leaves, slices.DeleteFunc(Leaves(o.Object), func(leaf Leaf) bool {
				return len(leaf.Path) == 1 || leaf.Path[0] == "metadata" && len(leaf.Path) == 2
			})...)
		}
		if p := branch.Patch; p != nil && p.Merge != nil {
			leaves = append(leaves, Leaves(p.Merge.Value)...)
		} else if p != nil {
			leaves = append(leaves, Leaves(p.JSON.Value)...)
		}
	}
	return leaves
}
