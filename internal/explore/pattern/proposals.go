package pattern

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// Candidate is a plan with its place in the results.
type Candidate struct {
	plan.Plan
	ID string
	// Order is its place among all the plans of its workload, in any shard.
	Order int
	// Invalid says why the fault would change what the steps mean.
	Invalid string
	// Edit is set for a plan that varies a field.
	Edit *Edit
	// Likeness is set for a fault on a generated workload. It is equal for those that meet the same writes in the same way.
	Likeness string
	// Sample, if set, is the steps with only a few of many alike objects. The plan is tried on those, and IsSampled then.
	Sample    []plan.Step
	IsSampled bool

	// standsBeforeLast tells that it is one of several representatives, of which a later one is the last.
	standsBeforeLast bool
}

// IsOnGenerated reports whether it is a fault on a generated workload.
func (c Candidate) IsOnGenerated() bool { return c.Likeness != "" }

// Edit is one field of an object, and how many the object has.
type Edit struct {
	Object plan.Target
	Field  string
	Fields int
}

// Proposals gathers the plans of one workload.
type Proposals struct {
	Config *config.Config
	// Whole is the workload as a plan with no fault, and Base is its baseline.
	Whole plan.Plan
	Base  *baseline.Baseline
	// Accepted has the API server's answers to the edits of each vary step, by its number. Without them, all count as valid.
	Accepted map[int][]bool

	Candidates []Candidate
	// Pruned counts the plans that cannot differ, by reason.
	Pruned map[string]int

	// pattern names the pattern or the generator that is proposing.
	pattern   string
	isForeign bool
}

// Propose lists the plans with one fault, and then the generated workloads.
func (p *Proposals) Propose(picked Selection) {
	p.Pruned = map[string]int{}
	for _, pattern := range picked.Patterns {
		p.number(pattern.Name, func(first int) {
			pattern.Plans(p)
			kept := representatives(p.Candidates[first:])
			p.prune(len(p.Candidates)-first-len(kept), "it differs from other plans only by an index in a name")
			// Numbers must not depend on timing, or shards would disagree.
			slices.SortStableFunc(kept, func(a, b Candidate) int {
				x, y := a.Faults[0], b.Faults[0]
				return cmp.Or(cmp.Compare(x.Step, y.Step), cmp.Compare(x.Variant, y.Variant), cmp.Compare(pattern.Describe(x), pattern.Describe(y)))
			})
			p.Candidates = append(p.Candidates[:first], kept...)
		})
	}
	p.takeSamples()
	for _, generator := range picked.Generators {
		p.isForeign = generator.IsForeign
		p.number(generator.Name, func(int) { generator.Workloads(p) })
	}
}

// number gives their ids to the candidates that propose adds, from the index first on.
func (p *Proposals) number(name string, propose func(first int)) {
	first := len(p.Candidates)
	p.pattern = name
	propose(first)
	for i := range p.Candidates[first:] {
		c := &p.Candidates[first+i]
		c.Order, c.ID = first+i, fmt.Sprintf("%s/%s/%d", p.Whole.Workload, name, i+1)
	}
}

// add proposes a fault on the workload's own steps.
func (p *Proposals) add(f plan.Fault) { p.addOn(p.Whole.Steps, f) }

// addOn proposes it on other steps.
func (p *Proposals) addOn(steps []plan.Step, f plan.Fault) {
	f.Pattern = p.pattern
	if f.Actor == traffic.Operator {
		f.Actor = ""
	}
	proposed := p.Whole
	proposed.Faults, proposed.Steps = []plan.Fault{f}, steps
	proposed.Partial = p.Whole.Partial || len(steps) != len(p.Whole.Steps) || &steps[0] != &p.Whole.Steps[0]
	p.Candidates = append(p.Candidates, Candidate{Plan: proposed})
}

func (p *Proposals) prune(count int, reason string) {
	if count > 0 {
		p.Pruned[reason] += count
	}
}

// round is one of the workload's, with what the actors do in it.
type round struct {
	plan.Round
	baseline.Trace
	index int
}

func (r round) step() plan.Step { return r.Steps[0] }

func (p *Proposals) round(i int) round { return round{p.Base.Rounds[i], p.Base.Traces[i], i} }

// rounds returns those that have a step.
func (p *Proposals) rounds() []round {
	var rounds []round
	for i := 1; i < len(p.Base.Rounds); i++ {
		rounds = append(rounds, p.round(i))
	}
	return rounds
}

// withStart returns them all.
func (p *Proposals) withStart() []round { return append([]round{p.round(0)}, p.rounds()...) }

// through returns the steps up to the end of a round, and then further ones.
func (p *Proposals) through(r round, further ...plan.Step) []plan.Step {
	return append(slices.Clip(p.Whole.Steps[:r.Last()]), further...)
}

func onCall(r round, call baseline.Call) plan.Fault {
	f := plan.Fault{Actor: call.Actor, Step: r.First, Call: &call.Trigger}
	if r.index == 0 {
		f.Step = 0
	}
	return f
}

// onWrites proposes one fault for each write that changed something.
func onWrites(variant string) func(*Proposals) {
	return func(p *Proposals) {
		for _, r := range p.withStart() {
			if r.index > 0 {
				p.prune(r.Idle, "the write changed nothing")
			}
			for _, write := range r.Writes {
				if f := onCall(r, write); r.index > 0 || variant == "" || variant == terminated && p.actor(write.Actor).Once {
					f.Variant = variant
					p.add(f)
				}
			}
		}
	}
}

func (p *Proposals) actor(name string) config.Actor {
	actors := p.Config.Actors()
	return actors[max(0, slices.IndexFunc(actors, func(actor config.Actor) bool { return actor.Name == name }))]
}
