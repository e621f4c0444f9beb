package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

// The order of the runs may depend on how earlier ones went. No verdict depends on the order.

// tier is a part of the order. Each goes ahead of all that follow.
type tier int

const (
	failedBefore tier = iota
	// opening has a plan for each workload and each pattern that has had none judged.
	opening
	// learning is where the references of further workloads go.
	learning
	touched
	usual
	// untouched held in an earlier search, and nothing that it reached has changed since.
	untouched
	lowStake
	// unlikely waits for a call that comes only by chance.
	unlikely
)

// worth is what can be told of a plan before it has run.
type worth struct {
	pattern, sort string
	tier          tier
	// price is its effort over its stake.
	price float64
	// moment names the call that its only fault waits for, or is "".
	moment string
	// isRepeat tells that a call like that one comes earlier in the step.
	isRepeat bool
	// step is where it strikes, and deletes tells that this is a deletion.
	step    patternStep
	deletes bool
}

// patternStep is equal for the plans of one pattern in one step.
type patternStep struct {
	pattern, workload string
	number            int
}

func (w *workload) worthOf(c *candidate) worth {
	v := worth{pattern: c.Patterns(), sort: sortOf(c.Candidate), tier: w.j.policy.Since.tierOf(c), price: pattern.Effort(c.Plan), moment: momentOf(c)}
	v.isRepeat = v.moment != "" && c.Faults[0].Call.Occurrence > 1
	v.step = patternStep{pattern: v.pattern, workload: c.Workload}
	v.step.number, v.deletes = pattern.StepOf(c.Plan)
	switch stake := pattern.StakeOf(c.Plan, w.config()); {
	case stake == pattern.Usual:
		v.price *= 2
	case stake == pattern.Low && v.tier != failedBefore:
		v.tier = lowStake
	}
	if v.moment != "" && v.tier != failedBefore && isChance(c.Faults[0], w.own.lessons[references].base) {
		v.tier = unlikely
	}
	return v
}

// sortOf is equal for plans that do the same to calls or items of one kind, or to one field.
// A fault on no one call or item is told apart by the step that it meets. A program's start
// makes many calls in one loop, of migrations or of informers, so those are all one sort.
func sortOf(c pattern.Candidate) string {
	if len(c.Faults) == 0 {
		return c.Situation.Name + c.Situation.Variant + cmp.Or(c.Edit, &pattern.Edit{}).Field
	}
	f, step := c.Faults[len(c.Faults)-1], 0
	if f.Call == nil && f.Object == nil {
		step = f.Step
	}
	call, object := cmp.Or(f.Call, &plan.Trigger{}), cmp.Or(f.Object, &plan.Target{})
	if f.Step == 0 {
		call = &plan.Trigger{Store: call.Store}
	}
	return fmt.Sprint(c.Patterns(), f.Variant, f.Actor, f.Store, f.Kind, step, call.Store, call.Verb, call.Kind, call.Subresource, object.Kind)
}

// slot is a plan of this shard's, as the present call has found it.
type slot struct {
	*candidate
	entry *Entry
	// lacks are the runs for it that wait for their turn.
	lacks []*ledger.Request

	// place is its tier by now. Within that, the plan that is due first runs first.
	place tier
	due   float64
	// visit counts the plans of its pattern in its step, up to itself.
	visit int
}

// take judges a plan, and keeps the runs that it lacks for their turn.
func (w *workload) take(c *candidate) *Entry {
	j, first := w.j, len(w.j.lacks)
	s := &slot{candidate: c, entry: c.judge(), place: c.worth.tier}
	asked := slices.Clone(j.lacks[first:])
	j.lacks = j.lacks[:first]
	for _, r := range asked {
		if r.Turn == ledger.InTurn {
			s.lacks = append(s.lacks, r)
		} else {
			j.lacks = append(j.lacks, r)
		}
	}
	w.entries, w.slots = append(w.entries, s.entry), append(w.slots, s)
	return s.entry
}

// inOrder returns all the runs that are lacking: those that wait for no lane, and then the rest by their tiers.
func (j *Judge) inOrder(slots []*slot) []*ledger.Request {
	waiting := j.schedule(slots)
	split, _ := slices.BinarySearchFunc(waiting, learning, func(s *slot, t tier) int { return cmp.Compare(s.place, t) })
	all := slices.Concat(lacksOf(waiting[:split]), j.lacks, lacksOf(waiting[split:]))
	// A run may have become urgent after a plan has asked for it.
	slices.SortStableFunc(all, func(a, b *ledger.Request) int { return compareTruths(b.Turn.IsUrgent(), a.Turn.IsUrgent()) })
	return all
}

func lacksOf(slots []*slot) (all []*ledger.Request) {
	for _, s := range slots {
		for _, r := range s.lacks {
			r.IsNeeded, all = s.place <= opening, append(all, r)
		}
	}
	return all
}

// newsDiscount is the share of its price that a plan costs if its run did something new.
const newsDiscount = 0.25

// schedule returns the plans that lack a run, in order. The patterns take turns by what
// each has spent, and each goes round the steps, deletions first. A plan is dearer for each
// of its sort that goes before it, unless that one has made the actors do something new.
func (j *Judge) schedule(slots []*slot) []*slot {
	var waiting []*slot
	spent, repeats, visits, missed := map[string]float64{}, map[string]int{}, map[patternStep]int{}, missedMoments(slots)
	for _, s := range slots {
		switch {
		case s.entry.IsPending():
			if missed(s) && s.place != failedBefore {
				s.place = unlikely
			}
			waiting = append(waiting, s)
			continue
		case s.entry.Record == nil:
			continue
		case j.news.has(s.entry.Record):
			spent[s.worth.pattern] += newsDiscount * s.worth.price
		default:
			spent[s.worth.pattern] += s.worth.price
			repeats[s.worth.sort]++
		}
		visits[s.worth.step]++
	}
	slices.SortStableFunc(waiting, func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.place, b.place), compareTruths(a.worth.isRepeat, b.worth.isRepeat), a.nth-b.nth)
	})
	byDue := func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.due, b.due), a.visit-b.visit, compareTruths(b.worth.deletes, a.worth.deletes))
	}
	for _, s := range waiting {
		repeats[s.worth.sort]++
		s.due = s.worth.price * float64(repeats[s.worth.sort])
	}
	slices.SortStableFunc(waiting, byDue)
	for _, s := range waiting {
		visits[s.worth.step]++
		s.visit = visits[s.worth.step]
	}
	slices.SortStableFunc(waiting, byDue)
	for _, s := range waiting {
		spent[s.worth.pattern] += s.due
		s.due = spent[s.worth.pattern]
	}
	slices.SortStableFunc(waiting, byDue)
	open(waiting, shownBy(slots))
	slices.SortStableFunc(waiting, func(a, b *slot) int { return cmp.Compare(a.place, b.place) })
	return waiting
}

// open moves up the first plan of each workload and pattern that has not been shown.
func open(waiting []*slot, shown shown) {
	for _, s := range waiting {
		if s.isFirstOrder() && shown.add(s) {
			s.place = min(s.place, opening)
		}
	}
}

// bySize returns the indexes of the workloads, with the quickest to learn first.
func bySize(workloads []*workload) []int {
	indexes := make([]int, len(workloads))
	for i := range indexes {
		indexes[i] = i
	}
	size := func(w *workload) []int {
		objects := 0
		for _, step := range w.whole.Steps {
			objects += len(step.Targets())
		}
		return []int{plan.Orders(w.whole.Steps)*len(w.whole.Steps) + objects/objectsInAStep, objects}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return slices.Compare(size(workloads[a]), size(workloads[b])) })
	return indexes
}

// objectsInAStep take about as long as one more step does.
const objectsInAStep = 10
