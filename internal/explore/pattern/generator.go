package pattern

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// generators lists them, in the order of the results.
func generators() []Generator {
	return []Generator{
		deleteOrder,
		pathIndependence,
		varyFields,
		secondInstance,
		oddMetadata,
		referents,
		restore,
		otherWriters,
		badEdit,
		namespaceDeletion,
		timers,
		overlappedRequests,
	}
}

// Generator makes up workloads from the user's, and gives the relation by which each is judged.
type Generator struct {
	Name string
	// Variants are those that its situations may have, besides none.
	Variants []string
	// Workloads proposes them for one of the user's.
	Workloads func(*Proposals)
	// Describe tells a situation in a sentence, with no full stop.
	Describe func(plan.Situation) string
	// NeedsObject tells that a situation must name one.
	NeedsObject bool
	// Oracle, if set, says how the run is judged.
	Oracle func(plan.Situation) check.Oracle
	// Expect, if set, is as in [Bound]. Otherwise the steps are compared with their own references.
	Expect func(plan.Situation, []plan.Step) []plan.Step
	// IsForeign tells that no invariant of the user's is meant for its workloads. Neither is a database's data.
	IsForeign bool
}

func validateSituation(s *plan.Situation, steps []plan.Step) error {
	g := findGenerator(s.Name)
	switch rounds := plan.Rounds(steps); {
	case g == nil:
		return fmt.Errorf("unknown situation %q; %s", s.Name, yamlfile.Suggest(s.Name, Selection{Generators: generators()}.Names()))
	case s.Variant != "" && !slices.Contains(g.Variants, s.Variant):
		return fmt.Errorf("%s has no variant %q; it has %q", g.Name, s.Variant, g.Variants)
	case g.NeedsObject && s.Object == nil:
		return fmt.Errorf("%s needs an object", g.Name)
	case rounds[plan.RoundOf(rounds, s.Step)].First != s.Step || plan.RoundOf(rounds, s.Step) == 0:
		return fmt.Errorf("%s cannot begin in step %d", g.Name, s.Step)
	}
	s.Name = g.Name
	return nil
}

// generate proposes a workload.
func (p *Proposals) generate(steps []plan.Step, s plan.Situation) {
	s.Name = p.pattern
	generated := plan.Plan{Workload: p.Whole.Workload, Steps: steps, Situation: &s, Partial: true, Foreign: p.isForeign}
	p.Candidates = append(p.Candidates, Candidate{Plan: generated})
}

// scene is the workload once its first steps have set it up.
type scene struct {
	// round is the last of those steps.
	round
	// subject is the object that it is about, and others are the rest.
	subject manifests.Object
	others  plan.Objects
}

func (s scene) target() *plan.Target { return new(plan.TargetOf(s.subject)) }

// apply returns a step that stands where the scene's last does.
func (s scene) apply(objects ...manifests.Object) plan.Step {
	return plan.ApplyStep(s.step(), objects...)
}

// anew returns steps that apply the other objects, and then the given ones.
func (s scene) anew(last ...manifests.Object) []plan.Step {
	if len(s.others) == 0 {
		return []plan.Step{s.apply(last...)}
	}
	return []plan.Step{s.apply(s.others...), s.apply(last...)}
}

// scene reports false unless the workload begins by applying something that the actors act on.
// The subject is an object that they read and that no other depends on: the last custom one, or else the last.
func (p *Proposals) scene() (s scene, exists bool) {
	for _, r := range p.rounds() {
		if r.step().Apply == nil {
			break
		}
		s.round, exists = r, exists || len(r.Seen) > 0
	}
	if !exists {
		return s, false
	}
	objects, _ := plan.Applied(p.through(s.round)) // Only a patch can fail.
	var referred plan.Objects
	for _, o := range objects {
		for _, other := range p.Base.Referents(o, objects) {
			// A Service or an autoscaler that names a custom object is there for its sake.
			if p.isCustom(o) || !p.isCustom(other) {
				referred = append(referred, other)
			}
		}
	}
	at := -1
	for i, o := range objects {
		isTop := o.GetName() != "" && o.GetKind() != "Namespace" && !slices.Contains(referred, o) && p.Base.IsRead(plan.TargetOf(o))
		if isTop && (at < 0 || p.isCustom(o) || !p.isCustom(objects[at])) {
			at = i
		}
	}
	if at < 0 {
		return s, false
	}
	s.subject, s.others = objects[at], slices.Delete(slices.Clone(objects), at, at+1)
	return s, true
}

// inScene is for a generator that needs one.
func inScene(propose func(*Proposals, scene)) func(*Proposals) {
	return func(p *Proposals) {
		if s, exists := p.scene(); exists {
			propose(p, s)
		}
	}
}

func (p *Proposals) isCustom(o manifests.Object) bool { return p.Config.CRD(plan.TargetOf(o)) != nil }

// changed returns a copy of an object.
func changed(o manifests.Object, change func(manifests.Object)) manifests.Object {
	o.Unstructured = o.DeepCopy()
	change(o)
	return o
}

func uncompared(plan.Situation, []plan.Step) []plan.Step { return nil }

func judgedBy(kind check.Check) func(plan.Situation) check.Oracle {
	return func(plan.Situation) check.Oracle { return check.Oracle{Check: kind.Name()} }
}

func inStep(s plan.Situation, format string, args ...any) string {
	return fmt.Sprintf("In step %d, ", s.Step) + fmt.Sprintf(format, args...)
}
